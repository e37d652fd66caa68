#include "base/masker/masker.hpp"

#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/masker/scanner.hpp"
#include "base/masker/tables.hpp"
#include "base/text.hpp"

namespace oomcast::masking {
namespace {

/// Limits the work that a job can cause by setting many secret variables.
constexpr std::size_t most_values = 1024;
/// A shorter value is masked only as a whole word, since it could be part of another word by chance.
constexpr std::size_t shortest_within_word = 8;
/// A prefix or suffix of a random value is masked from this length on, since the job or the kernel may have cut the
/// value.
constexpr std::size_t shortest_random_end = 12;
/// The same limit for a value that is not random, and so is more likely to appear by chance.
constexpr std::size_t shortest_end = 24;

void find_whole(std::string_view text, std::string_view value, std::vector<std::string_view>& found) {
  for (std::size_t at = text.find(value); at != std::string_view::npos; at = text.find(value, at + 1)) {
    const std::size_t end = at + value.size();
    const bool is_in_word =
        (at > 0 && is_alphanumeric(text[at - 1])) || (end < text.size() && is_alphanumeric(text[end]));
    if (value.size() >= shortest_within_word || !is_in_word) found.push_back(text.substr(at, value.size()));
  }
}

void find_ends(std::string_view text, std::string_view value, std::vector<std::string_view>& found) {
  const std::size_t length = is_random(value) ? shortest_random_end : shortest_end;
  // URLs are skipped, because many of them share a prefix.
  if (value.size() <= length || contains(value, "://")) return;
  const std::string_view head = value.substr(0, length);
  for (std::size_t at = text.find(head); at != std::string_view::npos; at = text.find(head, at + 1)) {
    const std::string_view rest = text.substr(at);
    found.emplace_back(rest.begin(), std::ranges::mismatch(rest, value).in1);
  }
  const std::string_view tail = value.substr(value.size() - length);
  for (std::size_t at = text.find(tail); at != std::string_view::npos; at = text.find(tail, at + 1)) {
    const std::string_view front = text.substr(0, at + tail.size());
    found.emplace_back(std::ranges::mismatch(front | std::views::reverse, value | std::views::reverse).in1.base(),
                       front.end());
  }
}

std::string joined_for_search(std::span<const std::string> arguments) {
  std::string line;
  for (const std::string& argument : arguments)
    line += argument_quote + replaced(argument, {"\0", 1}, "?") + argument_quote + ' ';
  return line;
}

}  // namespace
}  // namespace oomcast::masking

namespace oomcast {

const Masker& Masker::of_this_process() {
  static const Masker own = [] {
    Masker masker;
    for (char* const* entry = environ; entry != nullptr && *entry != nullptr; ++entry) masker.add_entry(*entry);
    return masker;
  }();
  return own;
}

void Masker::add_secret(std::string_view value) {
  if (value.empty() || std::ranges::count(values_, value) > 0) return;
  // Drop from the middle: the first values date from the job's start, and the last ones are in use now.
  if (values_.size() == masking::most_values) values_.erase(values_.begin() + masking::most_values / 2);
  values_.emplace_back(value);
  ++count_;
}

void Masker::add_all(const Masker& other) {
  for (const std::string& value : other.values_) add_secret(value);
}

Masker Masker::added_after(std::size_t count) const {
  Masker newer;
  for (const std::string& value : std::span(values_).last(std::min(count_ - count, values_.size())))
    newer.add_secret(value);
  return newer;
}

bool Masker::may_occur_in(std::string_view bytes) const {
  return std::ranges::any_of(values_, [&](std::string_view value) {
    const std::size_t length = std::min(value.size(), masking::shortest_random_end);
    return contains(bytes, value.substr(0, length)) || contains(bytes, value.substr(value.size() - length));
  });
}

void Masker::add_spellings(std::string_view value) {
  add_secret(value);
  const std::string encoded = percent_encoded(value);
  add_secret(encoded);
  add_secret(replaced(encoded, "%2F", "/"));
  add_secret(percent_decoded(value));
  add_secret(replaced(replaced(value, "\\", "\\\\"), "\"", "\\\""));
  add_secret(replaced(replaced(value, "\\", "\\\\"), "'", "\\'"));
  // A list of keys, `user:password`, `Bearer TOKEN` and a key of several lines are also used in parts.
  for (const std::string_view part : words(value, " \t\r\n,:;\"")) {
    if (!part.starts_with("//") && part.size() >= masking::shortest_within_word - 1 && !masking::is_plain_words(part))
      add_secret(part);
  }
}

void Masker::add_variable(std::string_view name, std::string_view value) {
  value = trim(value);
  if (masking::is_secret_variable(name, value)) add_spellings(value);
  // A URL, a connection string or a list of options may hold a secret under any name.
  for (const std::string_view login : masking::find_secrets(value, masking::Syntax::text)) {
    const std::string_view password = login.substr(login.find(':') + 1);
    if (masking::is_distinct(password)) add_spellings(password);
  }
}

void Masker::add_entry(std::string_view entry) {
  const std::size_t equals = entry.find('=');
  if (equals != std::string_view::npos) add_variable(entry.substr(0, equals), entry.substr(equals + 1));
}

void Masker::add_environment(const std::map<std::string, std::string, std::less<>>& environment) {
  for (const auto& [name, value] : environment) add_variable(name, value);
}

void Masker::add_command(std::span<const std::string> arguments) {
  const std::string line = masking::joined_for_search(arguments);
  for (const std::string_view secret : masking::find_secrets(line, masking::Syntax::text)) {
    if (masking::is_distinct(secret)) add_spellings(secret);
  }
}

std::string Masker::text(std::string_view text) const {
  return hide(text, masking::find_secrets(text, masking::Syntax::text), false);
}

std::string Masker::code(std::string_view code) const {
  return hide(code, masking::find_secrets(code, masking::Syntax::code), true);
}

std::vector<std::string> Masker::arguments(std::span<const std::string> arguments) const {
  const std::string line = text(masking::joined_for_search(arguments));
  std::vector<std::string> masked;
  for (std::size_t open = 0; open < line.size();) {
    const std::size_t close = std::min(line.find(masking::argument_quote, open + 1), line.size());
    masked.push_back(line.substr(open + 1, close - open - 1));
    open = close + 2;
  }
  return masked;
}

/// Replaces `secrets`, which are views into `text` and may overlap, and every known value.
std::string Masker::hide(std::string_view text, std::vector<std::string_view> secrets, bool keeps_lines) const {
  for (const std::string& value : values_) {
    masking::find_whole(text, value, secrets);
    if (text.size() >= masking::shortest_random_end) masking::find_ends(text, value, secrets);
  }
  std::ranges::sort(secrets, {}, [](std::string_view secret) { return secret.data(); });
  std::string masked;
  std::size_t done = 0;
  for (const std::string_view secret : secrets) {
    const auto start = static_cast<std::size_t>(secret.data() - text.data());
    const std::size_t end = start + secret.size();
    if (end <= done) continue;
    if (start > done || done == 0) masked.append(text.substr(done, start - done)).append(masking::mask);
    for (std::size_t at = std::max(start, done); keeps_lines && at < end; ++at) {
      if (text[at] == '\n') masked.append("\n").append(at + 1 < end ? masking::mask : "");
    }
    done = end;
  }
  return masked.append(text.substr(done));
}

}  // namespace oomcast
