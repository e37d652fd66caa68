#include "explain/patterns.hpp"

#include <re2/re2.h>
#include <re2/set.h>

#include "core/error.hpp"

namespace oomcast::explain {
namespace {

/// For the states that the automaton keeps. With less, it works them out again more often.
constexpr std::int64_t automaton_memory = 48U << 20U;

RE2::Options pattern_options() {
  RE2::Options options;
  options.set_encoding(RE2::Options::EncodingLatin1);
  options.set_case_sensitive(false);
  options.set_log_errors(false);
  return options;
}

re2::StringPiece piece_of(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

std::optional<std::string> flaw_in_pattern(const std::string& pattern) {
  const RE2 compiled(pattern, pattern_options());
  if (!compiled.ok()) return "is not valid (" + compiled.error().substr(0, 120) + "); see RE2's syntax";
  if (RE2::PartialMatch("", compiled)) return "matches an empty line; make it ask for some text";
  return std::nullopt;
}

std::vector<std::string_view> captures(const std::string& pattern, const std::string& group, std::string_view text) {
  const RE2 compiled(pattern, pattern_options());
  std::vector<std::string_view> found;
  const auto number = compiled.NamedCapturingGroups().find(group);
  if (number == compiled.NamedCapturingGroups().end()) return found;
  std::vector<re2::StringPiece> groups(static_cast<std::size_t>(number->second) + 1);
  for (std::size_t from = 0; from < text.size() && compiled.Match(piece_of(text), from, text.size(), RE2::UNANCHORED,
                                                                  groups.data(), number->second + 1);) {
    found.emplace_back(groups.back().data(), groups.back().size());
    from =
        static_cast<std::size_t>(groups.front().data() - text.data()) + std::max<std::size_t>(groups.front().size(), 1);
  }
  return found;
}

std::size_t place_of_match(const std::string& pattern, std::string_view text) {
  re2::StringPiece found;
  const bool matches =
      RE2(pattern, pattern_options()).Match(piece_of(text), 0, text.size(), RE2::UNANCHORED, &found, 1);
  return matches ? static_cast<std::size_t>(found.data() - text.data()) : 0;
}

struct PatternSet::Automaton {
  RE2::Set set;
};

PatternSet::PatternSet() {
  RE2::Options options = pattern_options();
  options.set_max_mem(automaton_memory);
  automaton_ = std::make_unique<Automaton>(Automaton{RE2::Set(options, RE2::UNANCHORED)});
}

PatternSet::~PatternSet() = default;

std::size_t PatternSet::add(const std::string& pattern) {
  const auto [place, is_new] = numbers_.try_emplace(pattern, numbers_.size());
  if (is_new && automaton_->set.Add(pattern.empty() ? "\\n" : pattern, nullptr) < 0)
    throw UserError("a signature's pattern is not valid; see RE2's syntax");
  return place->second;
}

void PatternSet::compile() {
  if (!automaton_->set.Compile())
    throw UserError("the signatures are too many or too long to be tried at once; use fewer");
}

const std::vector<int>& PatternSet::match(std::string_view line) {
  automaton_->set.Match(piece_of(line), &matched_);
  return matched_;
}

}  // namespace oomcast::explain
