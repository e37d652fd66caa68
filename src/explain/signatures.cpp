#include "explain/signatures.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "explain/built_in.hpp"
#include "explain/patterns.hpp"
#include "logs/text_file.hpp"

namespace oomcast::explain {
namespace {

constexpr std::size_t largest_table = 1U << 18U;
constexpr std::string_view size_pattern = R"((\d[\d,]*\.?\d*(?:e\+?\d+)? ?(?:[KMGTPE]i?B?\b|bytes?|B\b)?))";

/// One table of a TOML file, with errors that name the line.
class Entry {
 public:
  Entry(const toml::node& node, const std::string& file, std::initializer_list<std::string_view> keys)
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

  /// A string, or a list of them.
  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const {
    std::vector<std::string> found;
    for (const toml::node* const item : items(key)) {
      found.push_back(item->value_or(std::string()));
      if (found.back().empty()) throw error(*item, fmt::format("`{}` must be text in quotes, and not empty", key));
    }
    return found;
  }

  /// On one line.
  [[nodiscard]] std::string text(std::string_view key) const {
    return printable(fmt::to_string(fmt::join(words(fmt::to_string(fmt::join(texts(key), " "))), " ")));
  }

  /// One that matches where any of a list does.
  [[nodiscard]] std::string pattern(std::string_view key) const {
    const auto choices = texts(key);
    std::string any =
        choices.empty() ? "" : replaced(fmt::format("(?:{})", fmt::join(choices, ")|(?:")), "{size}", size_pattern);
    if (const auto flaw = any.empty() ? std::nullopt : flaw_in_pattern(any))
      throw error(*items(key).front(), fmt::format("the pattern of `{}` {}", key, printable(*flaw)));
    return any;
  }

  template <typename Enum>
  [[nodiscard]] Enum choice(std::string_view key, Enum usual) const {
    const std::string name = text(key);
    if (const auto chosen = name.empty() ? usual : from_name<Enum>(name)) return *chosen;
    throw error(*items(key).front(), fmt::format("`{}` must be one of {}", key, fmt::join(names<Enum>, ", ")));
  }

  [[nodiscard]] Wording wording() const { return {text("summary"), text("advice"), texts("follows")}; }

  /// The value of `key`, or each element if it is a list.
  [[nodiscard]] std::vector<const toml::node*> items(std::string_view key) const {
    const toml::node* const value = node_->as_table()->get(key);
    std::vector<const toml::node*> all;
    if (value != nullptr && !value->is_array()) return {value};
    if (value == nullptr) return all;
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
    throw UserError(fmt::format("{} line {}: {}; mend the TOML there (patterns go in 'single quotes')", file,
                                error.source().begin.line, printable(error.description())));
  }
}

Signature signature_of(const Entry& entry) {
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
          .wording = entry.wording()};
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
  const Entry top(table, file, {"signature", "kind", "marker", "figure"});
  for (const toml::node* const node : top.items("kind")) {
    const Entry entry(*node, file, {"name", "summary", "advice", "follows"});
    for (const char* const key : {"name", "summary", "advice"}) entry.require(key);
    kinds.try_emplace(entry.text("name"), entry.wording());
  }
  for (const toml::node* const node : top.items("signature")) {
    rows.push_back(signature_of(Entry(*node, file,
                                      {"kind", "match", "unless", "after", "unless_log", "ended_by", "weight", "lasts",
                                       "summary", "advice", "follows"})));
  }
  for (const toml::node* const node : top.items("marker")) {
    const Entry entry(*node, file, {"name", "match", "unless"});
    for (const char* const key : {"name", "match"}) entry.require(key);
    markers.push_back({entry.choice("name", Marker::progress), entry.pattern("match"), entry.pattern("unless")});
  }
  for (const toml::node* const node : top.items("figure")) {
    const Entry entry(*node, file, {"name", "match"});
    entry.require("name");
    if (entry.pattern("match").empty()) entry.require("match");
    for (const std::string& match : entry.texts("match")) {
      if (!contains(match, "{size}"))
        throw entry.error(*node, "each pattern of a figure needs {size} where the size stands");
      figures.push_back({entry.choice("name", Figure::requested),
                         replaced(match, "{size}", "(?P<size>" + std::string(size_pattern) + ")")});
    }
  }
}

Signatures load_signatures(const std::vector<std::filesystem::path>& files) {
  Signatures signatures;
  for (const auto& file : files) add_file(signatures, file);
  for (const auto& [name, text] : built_in_tables()) signatures.add(text, std::string(name));
  for (const Signature& row : signatures.rows) {
    const bool speaks_for_itself = !row.wording.summary.empty() && !row.wording.advice.empty();
    if (row.kind != harmless_kind && !speaks_for_itself && !signatures.kinds.contains(row.kind)) {
      throw UserError(fmt::format(
          "the kind {} in your signatures is new; give its signature a `summary` and an `advice`", excerpt(row.kind)));
    }
  }
  return signatures;
}

}  // namespace oomcast::explain
