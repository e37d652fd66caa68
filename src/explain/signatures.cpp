#include "explain/signatures.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "explain/patterns.hpp"
#include "logs/text_file.hpp"

namespace oomcast::explain {
namespace {

/// A larger file is probably a log that was passed by mistake.
constexpr std::size_t largest_table = 1U << 18U;
constexpr std::string_view size_pattern = R"((\d[\d,]*\.?\d*(?:e\+?\d+)? ?(?:[KMGTPE]i?B?\b|bytes?|B\b)?))";

/// One table of a TOML file. Its errors name the file and the line.
class TableEntry {
 public:
  TableEntry(const toml::node& node, const std::string& file, std::initializer_list<std::string_view> keys)
      : node_(&node), file_(&file) {
    if (!node.is_table()) throw error(node, "a table is expected here, as below [[signature]]");
    for (const auto& [key, value] : *node.as_table()) {
      if (std::ranges::count(keys, key.str()) == 0) {
        throw error(value,
                    fmt::format("unknown key {}; the keys here are {}", excerpt(key.str()), fmt::join(keys, ", ")));
      }
    }
  }

  void require(std::string_view key) const {
    if (texts(key).empty()) throw error(*node_, fmt::format("this entry needs a `{}`", key));
  }

  /// The value of `key`, which may be a string or a list of strings.
  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const {
    std::vector<std::string> found;
    for (const toml::node* const item : items(key)) {
      found.push_back(item->value_or(std::string()));
      if (found.back().empty()) throw error(*item, fmt::format("`{}` must be text in quotes, and not empty", key));
    }
    return found;
  }

  /// The value of `key`, joined into one line.
  [[nodiscard]] std::string text(std::string_view key) const {
    return printable(fmt::to_string(fmt::join(words(fmt::to_string(fmt::join(texts(key), " "))), " ")));
  }

  /// A single pattern that matches wherever any of the patterns under `key` does.
  [[nodiscard]] std::string pattern(std::string_view key) const {
    const auto choices = texts(key);
    std::string any =
        choices.empty() ? "" : replaced(fmt::format("(?:{})", fmt::join(choices, ")|(?:")), "{size}", size_pattern);
    if (const auto reason = any.empty() ? std::nullopt : pattern_error(any))
      throw error(*items(key).front(), fmt::format("the pattern of `{}` {}", key, printable(*reason)));
    return any;
  }

  template <typename Enum>
  [[nodiscard]] Enum choice(std::string_view key, Enum fallback) const {
    const std::string name = text(key);
    if (const auto chosen = name.empty() ? fallback : from_name<Enum>(name)) return *chosen;
    throw error(*items(key).front(), fmt::format("`{}` must be one of {}", key, fmt::join(names<Enum>, ", ")));
  }

  [[nodiscard]] ProblemText problem_text() const { return {text("summary"), text("advice"), texts("follows")}; }

  /// The value of `key`, or each element if it is a list.
  [[nodiscard]] std::vector<const toml::node*> items(std::string_view key) const {
    const toml::node* const value = node_->as_table()->get(key);
    std::vector<const toml::node*> all;
    if (value == nullptr) return all;
    if (!value->is_array()) return {value};
    for (const toml::node& item : *value->as_array()) all.push_back(&item);
    return all;
  }

  [[nodiscard]] UserError error(const toml::node& at, std::string_view what) const {
    return UserError(fmt::format("{} line {}: {}", *file_, at.source().begin.line, what));
  }

 private:
  const toml::node* node_;
  const std::string* file_;
};

toml::table parse_table(std::string_view text, const std::string& file) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw UserError(fmt::format("{} line {}: {}; fix the TOML there (patterns go in 'single quotes')", file,
                                error.source().begin.line, printable(error.description())));
  }
}

Signature signature_of(const TableEntry& entry) {
  entry.require("kind");
  entry.require("match");
  return {.kind = entry.text("kind"),
          .match = entry.pattern("match"),
          .unless = entry.pattern("unless"),
          .after = entry.pattern("after"),
          .unless_log = entry.pattern("unless_log"),
          .ended_by = entry.pattern("ended_by"),
          .weight = entry.choice("weight", Weight::cause),
          .lasts = entry.choice("lasts", Lasts::until_progress),
          .text = entry.problem_text()};
}

void add_file(Signatures& signatures, const std::filesystem::path& path) {
  logs::Input input = logs::Input::open(path);
  const std::string_view text = input.peek(largest_table + 1);
  if (text.size() > largest_table) {
    throw UserError(
        fmt::format("{} is over 256 KiB, too large for a table of signatures; check the path", input.name()));
  }
  signatures.add(text, input.name());
}

}  // namespace

void Signatures::add(std::string_view toml, const std::string& file) {
  const toml::table table = parse_table(toml, file);
  const TableEntry top(table, file, {"signature", "kind", "marker", "figure"});
  for (const toml::node* const node : top.items("kind")) {
    const TableEntry entry(*node, file, {"name", "summary", "advice", "follows"});
    for (const char* const key : {"name", "summary", "advice"}) entry.require(key);
    kinds.try_emplace(entry.text("name"), entry.problem_text());
  }
  for (const toml::node* const node : top.items("signature")) {
    rows.push_back(signature_of(TableEntry(*node, file,
                                           {"kind", "match", "unless", "after", "unless_log", "ended_by", "weight",
                                            "lasts", "summary", "advice", "follows"})));
  }
  for (const toml::node* const node : top.items("marker")) {
    const TableEntry entry(*node, file, {"name", "match", "unless"});
    for (const char* const key : {"name", "match"}) entry.require(key);
    markers.push_back({entry.choice("name", Marker::progress), entry.pattern("match"), entry.pattern("unless")});
  }
  for (const toml::node* const node : top.items("figure")) {
    const TableEntry entry(*node, file, {"name", "match"});
    entry.require("name");
    if (entry.pattern("match").empty()) entry.require("match");
    for (const std::string& match : entry.texts("match")) {
      if (!contains(match, "{size}"))
        throw entry.error(*node, "each pattern of a figure needs {size} where the size appears");
      figures.push_back({entry.choice("name", Figure::requested),
                         replaced(match, "{size}", "(?P<size>" + std::string(size_pattern) + ")")});
    }
  }
}

std::vector<FigureRule> built_in_figures() {
  Signatures signatures;
  for (const auto& [name, text] : built_in_tables()) {
    if (contains(text, "[[figure]]")) signatures.add(text, std::string(name));
  }
  return std::move(signatures.figures);
}

Signatures load_signatures(const std::vector<std::filesystem::path>& files) {
  Signatures signatures;
  for (const auto& file : files) add_file(signatures, file);
  for (const auto& [name, text] : built_in_tables()) signatures.add(text, std::string(name));
  for (const Signature& row : signatures.rows) {
    const bool has_own_text = !row.text.summary.empty() && !row.text.advice.empty();
    if (row.kind != harmless_kind && !has_own_text && !signatures.kinds.contains(row.kind)) {
      throw UserError(fmt::format(
          "the kind {} in your signatures is new; give its signature a `summary` and an `advice`", excerpt(row.kind)));
    }
  }
  return signatures;
}

}  // namespace oomcast::explain
