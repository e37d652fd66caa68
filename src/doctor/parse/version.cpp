#include "doctor/parse/version.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <span>
#include <tuple>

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
  // `<2` keeps out the candidates for 2, and `>2` the amendments to it.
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

}  // namespace oomcast::doctor
