#include "explain/pattern_set.hpp"

#include <re2/filtered_re2.h>
#include <re2/set.h>

#include <algorithm>

#include "base/error.hpp"
#include "explain/pattern_options.hpp"

namespace oomcast::explain {
namespace {

/// Shorter words are in most lines of prose, and then rule nothing out.
constexpr int shortest_word = 5;
constexpr std::int64_t automaton_memory = 40U << 20U;
constexpr std::size_t most_word_sets = 4096;

RE2::Options automaton_options() {
  RE2::Options options = pattern_options();
  options.set_max_mem(automaton_memory);
  return options;
}

}  // namespace

struct PatternSet::Engine {
  re2::FilteredRE2 filter{shortest_word};
  RE2::Set automaton{automaton_options(), RE2::UNANCHORED};
};

PatternSet::PatternSet() : engine_(std::make_unique<Engine>()) {}
PatternSet::~PatternSet() = default;

std::size_t PatternSet::add(const std::string& pattern) {
  const auto [place, is_new] = numbers_.try_emplace(pattern, numbers_.size());
  int number = 0;
  if (is_new &&
      engine_->filter.Add(pattern.empty() ? "no line has \\n" : pattern, pattern_options(), &number) != RE2::NoError)
    throw UserError("a signature's pattern is not valid; see RE2's syntax");
  return place->second;
}

void PatternSet::compile() {
  if (numbers_.empty()) add("");
  auto& [filter, automaton] = *engine_;
  std::vector<std::string> words;
  filter.Compile(&words);
  word_count_ = static_cast<int>(words.size());
  filter.AllPotentials({}, &wordless_);
  for (const std::string& word : words) automaton.Add(RE2::QuoteMeta(word), nullptr);
  for (const int number : wordless_) automaton.Add(filter.GetRE2(number).pattern(), nullptr);
  if (!automaton.Compile()) throw UserError("the signatures are too many or too long to be tried at once; use fewer");
}

const std::vector<int>& PatternSet::match(std::string_view line) {
  matched_.clear();
  if (!engine_->automaton.Match(piece_of(line), &words_)) return matched_;
  std::ranges::sort(words_);
  for (; !words_.empty() && words_.back() >= word_count_; words_.pop_back())
    matched_.push_back(wordless_[static_cast<std::size_t>(words_.back() - word_count_)]);
  for (const int number : candidates_for_words()) {
    if (RE2::PartialMatch(piece_of(line), engine_->filter.GetRE2(number))) matched_.push_back(number);
  }
  return matched_;
}

const std::vector<int>& PatternSet::candidates_for_words() {
  if (candidates_.size() == most_word_sets) candidates_.clear();
  const auto [place, is_new] = candidates_.try_emplace(words_);
  if (is_new) {
    engine_->filter.AllPotentials(words_, &place->second);
    std::erase_if(place->second, [&](int number) { return std::ranges::binary_search(wordless_, number); });
  }
  return place->second;
}

}  // namespace oomcast::explain
