#include "explain/patterns.hpp"

#include <re2/filtered_re2.h>
#include <re2/re2.h>
#include <re2/set.h>

#include "base/error.hpp"

namespace oomcast::explain {
namespace {

/// How far back `after` looks. This covers the innermost frames of a traceback, even if several ranks write at once.
constexpr std::int64_t lines_of_context = 24;
/// A shorter word appears in most lines of prose, so it would not filter any pattern out.
constexpr int shortest_word = 5;
/// These three limits bound the memory that a user's patterns or an unusual log can take.
constexpr std::int64_t pattern_memory = 1U << 20U;
constexpr std::int64_t automaton_memory = 40U << 20U;
constexpr std::size_t most_word_sets = 4096;

RE2::Options pattern_options(std::int64_t memory = pattern_memory) {
  RE2::Options options;
  options.set_encoding(RE2::Options::EncodingLatin1);
  options.set_case_sensitive(false);
  options.set_log_errors(false);
  options.set_max_mem(memory);
  return options;
}

re2::StringPiece piece_of(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

std::optional<std::string> pattern_error(const std::string& pattern) {
  const RE2 compiled(pattern, pattern_options());
  if (!compiled.ok()) return "is not valid (" + compiled.error().substr(0, 120) + "); see RE2's syntax";
  if (RE2::PartialMatch("", compiled)) return "matches an empty line; make it require some text";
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

std::size_t match_position(const std::string& pattern, std::string_view text) {
  re2::StringPiece found;
  const bool matches =
      RE2(pattern, pattern_options()).Match(piece_of(text), 0, text.size(), RE2::UNANCHORED, &found, 1);
  return matches ? static_cast<std::size_t>(found.data() - text.data()) : 0;
}

/// Tries many patterns on a line at once.
///
/// A single automaton for all the patterns would have more states than fit in memory, and on prose it would spend its
/// time building them. So the automaton only looks for the words that each pattern requires, and a pattern is tried
/// only if its words were found.
class Classifier::PatternSet {
 public:
  /// Returns the pattern's id. Equal patterns share an id, and the empty pattern never matches.
  std::size_t add(const std::string& pattern) {
    const auto [place, is_new] = ids_.try_emplace(pattern, ids_.size());
    int id = 0;
    if (is_new && filter_.Add(pattern.empty() ? "no line has \\n" : pattern, pattern_options(), &id) != RE2::NoError)
      throw UserError("a signature's pattern is not valid; see RE2's syntax");
    return place->second;
  }

  /// Call this after the last `add`.
  void compile() {
    if (ids_.empty()) add("");
    std::vector<std::string> words;
    filter_.Compile(&words);
    word_count_ = static_cast<int>(words.size());
    filter_.AllPotentials({}, &wordless_);
    for (const std::string& word : words) automaton_.Add(RE2::QuoteMeta(word), nullptr);
    for (const int id : wordless_) automaton_.Add(filter_.GetRE2(id).pattern(), nullptr);
    if (!automaton_.Compile())
      throw UserError("the signatures are too many or too long to be tried at once; use fewer");
  }

  /// The ids of the patterns that match, in any order. The result is valid until the next call.
  const std::vector<int>& match(std::string_view line) {
    matched_.clear();
    if (!automaton_.Match(piece_of(line), &words_)) return matched_;
    std::ranges::sort(words_);
    for (; !words_.empty() && words_.back() >= word_count_; words_.pop_back())
      matched_.push_back(wordless_[static_cast<std::size_t>(words_.back() - word_count_)]);
    for (const int id : candidates_for_words()) {
      if (RE2::PartialMatch(piece_of(line), filter_.GetRE2(id))) matched_.push_back(id);
    }
    return matched_;
  }

  [[nodiscard]] std::size_t size() const { return ids_.size(); }

 private:
  const std::vector<int>& candidates_for_words() {
    if (candidates_.size() == most_word_sets) candidates_.clear();
    const auto [place, is_new] = candidates_.try_emplace(words_);
    if (is_new) {
      filter_.AllPotentials(words_, &place->second);
      std::erase_if(place->second, [&](int id) { return std::ranges::binary_search(wordless_, id); });
    }
    return place->second;
  }

  re2::FilteredRE2 filter_{shortest_word};
  RE2::Set automaton_{pattern_options(automaton_memory), RE2::UNANCHORED};
  std::map<std::string, std::size_t> ids_;
  int word_count_ = 0;
  std::vector<int> wordless_;  ///< Patterns that require no word. The automaton holds them whole, after the words.
  std::map<std::vector<int>, std::vector<int>> candidates_;  ///< A cache, since most lines have the same few words.
  std::vector<int> words_;
  std::vector<int> matched_;
};

Classifier::Classifier(const Signatures& signatures)
    : signatures_(&signatures), patterns_(std::make_unique<PatternSet>()) {
  for (const Signature& row : signatures.rows) {
    rows_.push_back({patterns_->add(row.match), patterns_->add(row.unless), patterns_->add(row.after),
                     patterns_->add(row.unless_log), patterns_->add(row.ended_by)});
  }
  for (const MarkerRule& rule : signatures.markers)
    markers_.push_back({patterns_->add(rule.match), patterns_->add(rule.unless)});
  patterns_->compile();
  last_seen_.resize(patterns_->size());
  rows_by_pattern_.resize(patterns_->size());
  for (const Signature& row : signatures.rows) rows_by_pattern_[ids_of(row).match].push_back(&row);
}

Classifier::~Classifier() = default;

LineMatch Classifier::read(std::string_view line) {
  ++lines_;
  LineMatch match;
  const auto& matched = patterns_->match(line);
  if (matched.empty()) return match;
  for (const int pattern : matched) last_seen_[static_cast<std::size_t>(pattern)] = lines_;
  for (const int pattern : matched) {
    for (const Signature* const row : rows_by_pattern_[static_cast<std::size_t>(pattern)]) {
      if ((match.row == nullptr || row < match.row) && applies(*row)) match.row = row;
    }
  }
  if (match.row != nullptr && match.row->kind == harmless_kind) return {};
  for (std::size_t i = 0; i < markers_.size(); ++i) {
    if (is_here(markers_[i].match) && !is_here(markers_[i].unless))
      match.markers.set(static_cast<std::size_t>(signatures_->markers[i].marker));
  }
  return match;
}

bool Classifier::applies(const Signature& row) const {
  const PatternIds& ids = ids_of(row);
  const std::int64_t context = last_seen_[ids.after];
  return !is_here(ids.unless) && (row.after.empty() || (context > 0 && lines_ - context <= lines_of_context));
}

}  // namespace oomcast::explain
