#include "diagnose/advice_rules.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <map>
#include <stdexcept>

#include "base/text.hpp"

asm(".pushsection .rodata\n"
    "oomcast_advice: .incbin \"" OOMCAST_ADVICE_FILE
    "\"\n.byte 0\n"
    ".popsection\n");

// NOLINTNEXTLINE(modernize-avoid-c-arrays)
extern "C" __attribute__((visibility("hidden"))) const char oomcast_advice[];

namespace oomcast::diagnose {
namespace {

/// The start of the file names of PyTorch, NumPy, Pillow, Arrow, pandas and TensorFlow's eager tensors.
constexpr std::array object_libraries =
    name_list("libc10", "libtorch", "_multiarray_umath", "_imaging", "libarrow", "hashtable", "_pywrap_tfe");

/// Whether one frame of the fastest stack has `path` in its library's or file's path, and `function` in its name.
bool has_frame(const Finding& finding, std::string_view path, std::string_view function) {
  if (path.empty() && function.empty()) return true;
  return !finding.stacks.empty() && std::ranges::any_of(finding.stacks.front().frames, [&](const Frame& frame) {
    return contains(frame.is_native() ? frame.module : frame.file, path) && contains(frame.function, function);
  });
}

using AdviceCondition = bool (*)(const Finding&, Circumstances);

/// The meaning of `if` in the table. Empty for an unknown name.
std::optional<AdviceCondition> condition_named(std::string_view name) {
  static const std::map<std::string_view, AdviceCondition> conditions{
      {"", [](const Finding&, Circumstances) { return true; }},
      {"without-probe", [](const Finding&, Circumstances job) { return !job.is_probed; }},
      {"in-dev-shm", [](const Finding&, Circumstances job) { return job.dev_shm_grows; }},
      {"without-python", [](const Finding& finding, Circumstances) { return !finding.place; }},
      {"on-gpu", [](const Finding& finding, Circumstances) { return finding.resource != host_memory; }},
      {"with-generator", [](const Finding& finding, Circumstances) { return finding.generator.has_value(); }},
      {"in-tensorflow", [](const Finding& finding, Circumstances) { return finding.framework == Source::tensorflow; }},
      {"in-jax", [](const Finding& finding, Circumstances) { return finding.framework == Source::jax; }},
  };
  const auto found = conditions.find(name);
  return found != conditions.end() ? std::optional(found->second) : std::nullopt;
}

struct AdviceRule {
  AdviceId advice;
  Cause cause;
  std::string path;
  std::string function;
  AdviceCondition condition;
};

/// The unit tests read the whole table, so a mistake in it never reaches a user.
template <typename Value>
Value required_in_table(std::optional<Value> value, std::string_view what) {
  if (!value) throw std::logic_error(fmt::format("advice.toml: {} is missing or unknown", what));
  return *std::move(value);
}

void require_known_keys(toml::node_view<const toml::node> row, std::initializer_list<std::string_view> known) {
  for (const auto& [key, value] : *row.as_table()) {
    if (std::ranges::count(known, key.str()) == 0)
      throw std::logic_error(fmt::format("advice.toml: {} is an unknown key", key.str()));
  }
}

class AdviceTable {
 public:
  static const AdviceTable& get() {
    static const AdviceTable table;
    return table;
  }

  [[nodiscard]] std::string text_of(Cause cause, Language language) const {
    const auto text = file_["causes"][name_of(cause)][name_of(language)];
    return required_in_table(text.value<std::string>(), name_of(cause));
  }

  [[nodiscard]] std::string text_of(AdviceId id, Language language) const {
    return required_in_table(row_of(id)[name_of(language)].value<std::string>(), name_of(id));
  }

  [[nodiscard]] const std::vector<AdviceRule>& fixes() const { return fixes_; }
  [[nodiscard]] const std::vector<AdviceRule>& workarounds() const { return workarounds_; }

 private:
  /// The enumerators of `AdviceId` are generated in the order of the rows, from the lines that start with `id = `.
  [[nodiscard]] toml::node_view<const toml::node> row_of(AdviceId id) const {
    const auto row = file_["advice"][static_cast<std::size_t>(id)];
    return required_in_table(row["id"].value_or(std::string()) == name_of(id) ? std::optional(row) : std::nullopt,
                             name_of(id));
  }

  [[nodiscard]] std::vector<AdviceRule> read_rules(std::string_view key) const {
    std::vector<AdviceRule> rules;
    for (std::size_t row = 0; row < names<AdviceId>.size(); ++row) {
      const auto id = static_cast<AdviceId>(row);
      require_known_keys(row_of(id), {"id", "en", "zh", "fixes", "works_around"});
      const auto matches = row_of(id)[key];
      for (std::size_t i = 0; matches[i]; ++i) {
        require_known_keys(matches[i], {"cause", "path", "function", "if"});
        const auto text = [&](std::string_view name) { return matches[i][name].value_or(std::string()); };
        rules.push_back({id, required_in_table(from_name<Cause>(text("cause")), text("cause")), text("path"),
                         text("function"), required_in_table(condition_named(text("if")), text("if"))});
      }
    }
    return rules;
  }

  toml::table file_ = toml::parse(std::string_view(&oomcast_advice[0]));
  std::vector<AdviceRule> fixes_ = read_rules("fixes");
  std::vector<AdviceRule> workarounds_ = read_rules("works_around");
};

}  // namespace

bool serves_python_objects(std::string_view library) {
  return std::ranges::any_of(object_libraries, [&](std::string_view start) { return library.starts_with(start); });
}

bool runs_in_input_pipeline(const Finding& finding) { return has_frame(finding, "tensorflow/python/data/ops", ""); }

void refine_cause(Finding& finding) {
  if (finding.cause != Cause::native_leak && finding.cause != Cause::python_retention) return;
  if (has_frame(finding, "", "dnnl::impl::")) {
    finding.cause = Cause::native_leak;
  } else if (has_frame(finding, "", "tensorflow::Tensor::Tensor")) {
    finding.cause = Cause::python_retention;
  }
}

std::vector<Advice> advice_for(const Finding& finding, Circumstances circumstances) {
  const auto matches = [&](const AdviceRule& rule) {
    return rule.cause == finding.cause && rule.condition(finding, circumstances) &&
           has_frame(finding, rule.path, rule.function);
  };
  const AdviceTable& table = AdviceTable::get();
  std::vector<Advice> advice;
  for (const auto* const rules : {&table.fixes(), &table.workarounds()}) {
    if (const auto rule = std::ranges::find_if(*rules, matches); rule != rules->end())
      advice.push_back({rule->advice, {finding.library}});
  }
  return advice;
}

std::string describe(const Advice& advice, Translator translator) {
  const auto argument = [&](std::size_t i) {
    const bool is_given = i < advice.arguments.size() && !advice.arguments[i].empty();
    return is_given ? advice.arguments[i] : translator.say("Native code", "原生代码");
  };
  const std::string text = AdviceTable::get().text_of(advice.id, translator.language);
  return fmt::format(fmt::runtime(text), argument(0), argument(1));
}

std::string cause_phrase(Cause cause, Translator translator) {
  return AdviceTable::get().text_of(cause, translator.language);
}

}  // namespace oomcast::diagnose
