#include "doctor/packaging.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "base/names.hpp"
#include "base/text.hpp"

namespace oomcast::doctor {
namespace {

using Number = Version::Number;

constexpr std::string_view version_separators = "._-";

std::optional<Number> take_number(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  const auto number = to_number<Number>(digits);
  if (number) text.remove_prefix(digits.size());
  return number;
}

/// Takes a number that follows one of `separators`.
std::optional<Number> take_number_after(std::string_view& text, std::string_view separators) {
  if (text.find_first_of(separators) != 0) return std::nullopt;
  std::string_view rest = text.substr(1);
  const auto number = take_number(rest);
  if (number) text = rest;
  return number;
}

/// Takes a suffix such as `rc1` or `.post2`. Where one spelling begins another, the longer must come first.
std::optional<Number> take_suffix(std::string_view& text, std::span<const std::string_view> spellings) {
  const std::string_view rest = text.substr(text.find_first_of(version_separators) == 0 ? 1 : 0);
  for (const std::string_view spelling : spellings) {
    if (!rest.starts_with(spelling)) continue;
    text = rest.substr(spelling.size());
    if (const auto number = take_number_after(text, version_separators)) return number;
    return take_number(text).value_or(0);
  }
  return std::nullopt;
}

std::optional<std::pair<char, Number>> take_prerelease(std::string_view& text) {
  if (const auto number = take_suffix(text, name_list("alpha", "a"))) return std::pair('a', *number);
  if (const auto number = take_suffix(text, name_list("beta", "b"))) return std::pair('b', *number);
  if (const auto number = take_suffix(text, name_list("rc", "c", "preview", "pre"))) return std::pair('c', *number);
  return std::nullopt;
}

/// Orders the versions of one release: dev, a, b, rc, the release itself, post.
auto stage_of(const Version& version) {
  const bool is_only_dev = version.dev && !version.post;
  return std::tuple(version.pre.value_or(std::pair<char, Number>(is_only_dev ? ' ' : 'z', 0)),
                    version.post.value_or(-1), version.dev.value_or(std::numeric_limits<Number>::max()));
}

bool share_numbers(const Version& a, const Version& b, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    if (a.part(i) != b.part(i)) return false;
  }
  return a.epoch == b.epoch;
}

/// Removes the next token from `text`: a bracket, an operator, a name or a quoted string. Empty if there is none.
std::string_view take_marker_token(std::string_view& text) {
  text = trim(text);
  std::size_t length = 0;
  if (text.find_first_of("()") == 0) {
    length = 1;
  } else if (text.find_first_of("'\"") == 0) {
    length = text.find(text.front(), 1) + 1;
  } else {
    length = text.find_first_not_of(text.find_first_of("<>=!~") == 0 ? "<>=!~" : "abcdefghijklmnopqrstuvwxyz_.");
  }
  const std::string_view token = text.substr(0, length);
  text.remove_prefix(token.size());
  return token;
}

std::optional<std::string> marker_operand(std::string_view token, const MarkerValues& values) {
  if (token.find_first_of("'\"") == 0) return std::string(token.substr(1, token.size() - 2));
  const auto found = values.find(token);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

/// Takes the rest of the comparison that begins with `first`.
std::optional<bool> take_comparison(std::string_view first, std::string_view& text, const MarkerValues& values) {
  const std::string sign(take_marker_token(text));
  if (sign == "not" && take_marker_token(text) != "in") return std::nullopt;
  const auto left = marker_operand(first, values);
  const auto right = marker_operand(take_marker_token(text), values);
  if (!left || !right || sign.empty()) return std::nullopt;
  if (sign == "in" || sign == "not") return contains(*right, *left) == (sign == "in");
  const auto version = Version::parse(*left);
  const auto range = VersionRange::parse(sign + *right);
  if (version && range) return range->admits(*version);
  if (sign == "==" || sign == "!=") return (left == right) == (sign == "==");
  return std::nullopt;
}

/// The value so far of the expression inside one pair of brackets, which is an `or` of `and`s.
struct MarkerGroup {
  bool earlier_alternative = false;
  bool this_alternative = true;

  [[nodiscard]] bool holds() const { return earlier_alternative || this_alternative; }
};

std::optional<Requirement> applying_requirement(std::string_view text, const MarkerValues& values) {
  const std::size_t semicolon = text.find(';');
  if (semicolon != std::string_view::npos && marker_holds(text.substr(semicolon + 1), values) != true)
    return std::nullopt;
  return parse_requirement(text.substr(0, semicolon));
}

std::vector<std::string> leading_strings(std::string_view text) {
  text = trim(text);
  const bool is_list = text.starts_with('[');
  std::vector<std::string> strings;
  while (is_list || strings.empty()) {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of("[, \n")));
    if (text.find_first_of("'\"") != 0) break;
    const std::size_t end = text.find(text.front(), 1);
    if (end == std::string_view::npos) break;
    strings.emplace_back(text.substr(1, end - 1));
    text.remove_prefix(end + 1);
  }
  return strings;
}

}  // namespace

std::optional<Version> Version::parse(std::string_view written) {
  const std::string lowered = lowercase(trim(written));
  std::string_view rest = lowered;
  Version version{.text = std::string(trim(written))};
  if (rest.starts_with('v')) rest.remove_prefix(1);
  auto number = take_number(rest);
  if (!number) return std::nullopt;
  if (const auto first = take_number_after(rest, "!")) {
    version.epoch = *number;
    number = first;
  }
  for (; number; number = take_number_after(rest, ".")) version.release.push_back(*number);
  version.pre = take_prerelease(rest);
  version.post = take_number_after(rest, "-");
  if (!version.post) version.post = take_suffix(rest, name_list("post", "rev", "r"));
  version.dev = take_suffix(rest, name_list("dev"));
  if (rest.empty()) return version;
  if (rest.size() < 2 || rest.front() != '+') return std::nullopt;
  version.local = rest.substr(1);
  if (version.local.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") != std::string::npos)
    return std::nullopt;
  return version;
}

Version Version::of(std::vector<Number> numbers) {
  std::string written = fmt::format("{}", fmt::join(numbers, "."));
  return {.text = std::move(written), .release = std::move(numbers)};
}

std::strong_ordering operator<=>(const Version& a, const Version& b) {
  if (a.epoch != b.epoch) return a.epoch <=> b.epoch;
  for (std::size_t i = 0; i < std::max(a.release.size(), b.release.size()); ++i) {
    if (a.part(i) != b.part(i)) return a.part(i) <=> b.part(i);
  }
  return stage_of(a) <=> stage_of(b);
}

std::optional<VersionRange> VersionRange::parse(std::string_view written) {
  static constexpr auto signs = name_list("===", "==", "!=", "~=", "<=", ">=", "<", ">");
  VersionRange range;
  for (const std::string_view piece : words(trim(written), ",")) {
    std::string_view rest = trim(piece);
    const auto* const sign = std::ranges::find_if(signs, [&](std::string_view each) { return rest.starts_with(each); });
    if (sign == signs.end()) return std::nullopt;
    rest = trim(rest.substr(sign->size()));
    const bool is_prefix = rest.ends_with(".*");
    const auto version = Version::parse(rest.substr(0, rest.size() - (is_prefix ? 2 : 0)));
    if (!version || (*sign == "~=" && version->release.size() < 2)) return std::nullopt;
    range.clauses_.push_back({*sign, *version, is_prefix});
    range.text_ += fmt::format("{}{}{}", range.text_.empty() ? "" : ",", *sign, rest);
  }
  return range;
}

bool VersionRange::Clause::admits(const Version& candidate) const {
  const bool is_equal = is_prefix ? share_numbers(candidate, version, version.release.size())
                                  : candidate == version && (version.local.empty() || version.local == candidate.local);
  const bool is_same_release =
      share_numbers(candidate, version, std::max(candidate.release.size(), version.release.size()));
  if (sign == "!=") return !is_equal;
  if (sign == "<=") return candidate <= version;
  if (sign == ">=") return candidate >= version;
  if (sign == "~=") return candidate >= version && share_numbers(candidate, version, version.release.size() - 1);
  // `<2` excludes the pre-releases of 2, and `>2` excludes its post-releases.
  if (sign == "<") return candidate < version && (!is_same_release || version.pre || version.post || version.dev);
  if (sign == ">") return candidate > version && (!is_same_release || version.pre || version.post || version.dev);
  return is_equal;
}

bool VersionRange::admits(const Version& version) const {
  return std::ranges::all_of(clauses_, [&](const Clause& clause) { return clause.admits(version); });
}

std::optional<Version> VersionRange::pin() const {
  if (clauses_.size() != 1 || !clauses_[0].sign.starts_with("==") || clauses_[0].is_prefix) return std::nullopt;
  return clauses_[0].version;
}

std::optional<bool> marker_holds(std::string_view marker, const MarkerValues& values) {
  std::vector<MarkerGroup> open(1);
  while (true) {
    std::string_view token = take_marker_token(marker);
    for (; token == "("; token = take_marker_token(marker)) open.emplace_back();
    const auto holds = take_comparison(token, marker, values);
    if (!holds) return std::nullopt;
    open.back().this_alternative &= *holds;
    for (token = take_marker_token(marker); token == ")" && open.size() > 1; token = take_marker_token(marker)) {
      const bool inner = open.back().holds();
      open.pop_back();
      open.back().this_alternative &= inner;
    }
    if (token.empty() && marker.empty() && open.size() == 1) return open.back().holds();
    if (token != "and" && token != "or") return std::nullopt;
    if (token == "or") open.back() = {.earlier_alternative = open.back().holds()};
  }
}

std::optional<Requirement> parse_requirement(std::string_view text) {
  text = trim(text);
  const std::string_view name = text.substr(0, text.find_first_of(" \t[(<>=!~@"));
  text = trim(text.substr(name.size()));
  if (text.starts_with('[')) text = trim(text.substr(text.find(']') + 1));
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  const auto range = VersionRange::parse(text);
  if (name.empty() || !range) return std::nullopt;
  return Requirement{package_name(name), *range};
}

std::string package_name(std::string_view written) {
  std::string name;
  for (const std::string_view piece : words(written, "-_.")) name += (name.empty() ? "" : "-") + lowercase(piece);
  return name;
}

std::optional<Metadata> parse_metadata(std::string_view text, const MarkerValues& values) {
  // The description follows an empty line, and may quote anything.
  text = text.substr(0, std::min(text.find("\n\n"), text.find("\n\r\n")));
  Metadata metadata;
  std::optional<Version> version;
  for (const std::string_view line : words(text, "\n")) {
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string key = lowercase(line.substr(0, colon));
    const std::string_view value = trim(line.substr(colon + 1));
    if (key == "name") metadata.name = package_name(value);
    if (key == "version") version = Version::parse(value);
    if (key != "requires-dist") continue;
    if (auto requirement = applying_requirement(value, values)) metadata.requirements.push_back(*requirement);
  }
  if (metadata.name.empty() || !version) return std::nullopt;
  metadata.version = *version;
  return metadata;
}

std::vector<std::string> recorded_files(std::string_view record, std::string_view suffix) {
  std::vector<std::string> paths;
  for (std::string_view line : words(record, "\r\n")) {
    const std::string_view path = next_word(line, line.starts_with('"') ? "\"" : ",");
    if (path.ends_with(suffix)) paths.emplace_back(path);
  }
  return paths;
}

std::vector<std::string> python_strings(std::string_view source, std::string_view key) {
  for (const std::string_view line : words(source, "\n")) {
    std::string_view rest = line;
    if (next_word(rest, " :=") == key && contains(rest, "=")) return leading_strings(rest.substr(rest.find('=') + 1));
  }
  for (const std::string& opening : {fmt::format("('{}',", key), fmt::format("'{}':", key)}) {
    if (contains(source, opening)) return leading_strings(source.substr(source.find(opening) + opening.size()));
  }
  return {};
}

std::optional<Version> python_version(std::string_view source, std::string_view key) {
  const auto values = python_strings(source, key);
  return values.empty() ? std::nullopt : Version::parse(values.front());
}

std::optional<GpuCode> GpuCode::parse(std::string_view name) {
  const bool ptx = name.starts_with("compute_");
  if (!ptx && !name.starts_with("sm_")) return std::nullopt;
  name.remove_prefix(name.find('_') + 1);
  const bool exact = name.ends_with('a');
  if (exact || name.ends_with('f')) name.remove_suffix(1);
  const auto number = to_number<unsigned>(name);
  if (!number) return std::nullopt;
  return GpuCode{Version::of({*number / 10, *number % 10}), ptx, exact};
}

std::vector<std::string> find_gpu_code_list(std::string_view constants) {
  std::set<std::vector<std::string_view>> lists;
  while (!constants.empty()) {
    const std::string_view text = next_word(constants, std::string_view("\0", 1));
    if (!text.starts_with("sm_") && !text.starts_with("compute_")) continue;
    const auto list = words(text, " ");
    if (std::ranges::all_of(list, [](std::string_view name) { return GpuCode::parse(name).has_value(); }))
      lists.insert(list);
  }
  // If there are several candidates, one with a single name is some other constant.
  if (lists.size() > 1) std::erase_if(lists, [](const auto& list) { return list.size() == 1; });
  if (lists.size() != 1) return {};
  return {lists.begin()->begin(), lists.begin()->end()};
}

std::optional<GeneratedCode> GeneratedCode::parse(std::string_view source) {
  constexpr std::string_view guard = "ValidateProtobufRuntimeVersion(";
  if (contains(source, guard)) {
    // Its arguments are a domain and the three numbers.
    source.remove_prefix(source.find(guard));
    const auto arguments = words(source.substr(0, source.find(')')), ",");
    if (arguments.size() < 4) return std::nullopt;
    return GeneratedCode{.minimum_runtime = Version::parse(
                             fmt::format("{}.{}.{}", trim(arguments[1]), trim(arguments[2]), trim(arguments[3])))};
  }
  if (contains(source, "import builder as _builder")) return GeneratedCode{.minimum_runtime = Version::of({3, 20})};
  if (contains(source, "AddSerializedFile(")) return GeneratedCode{};
  if (contains(source, "_descriptor.FieldDescriptor(")) return GeneratedCode{.is_legacy = true};
  return std::nullopt;
}

std::optional<bool> is_built_for_numpy_1(std::string_view constants) {
  // `import_array` is compiled into each extension. Only NumPy 2's knows the module's new name.
  if (!contains(constants, "module compiled against ABI version")) return std::nullopt;
  return !contains(constants, "numpy._core._multiarray_umath");
}

}  // namespace oomcast::doctor
