#include "ingest/table/subjects.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "ingest/text/encoding.hpp"

namespace oomcast::ingest {
namespace {

constexpr std::size_t most_unnamed_gpus = 16;
/// nvidia-smi stamps each GPU's row as it gets to it. Rows closer than this share of the period are one round.
constexpr double round_share = 0.25;

std::map<std::string_view, std::size_t> tally_of(const std::vector<std::string_view>& cells) {
  std::map<std::string_view, std::size_t> counts;
  for (const std::string_view cell : cells) ++counts[cell];
  return counts;
}

/// `index` may number the rows, and `gpu` may say how busy it is. A column tells subjects apart if they take turns.
bool tells_apart(const Meaning& meaning, const std::vector<std::string_view>& cells) {
  const auto counts = tally_of(cells);
  const bool repeats = 2 * counts.size() <= cells.size();
  if (meaning.is_exact) return repeats || cells.size() <= most_unnamed_gpus;
  if (meaning.role == Role::subject) return repeats;
  std::size_t changes = 0;
  for (std::size_t i = 1; i < cells.size(); ++i) changes += cells[i] != cells[i - 1] ? 1U : 0U;
  const bool are_even =
      std::ranges::all_of(counts, [&](const auto& count) { return 2 * count.second * counts.size() > cells.size(); });
  return repeats && counts.size() > 1 && counts.size() <= most_unnamed_gpus && are_even &&
         (10 * changes >= 9 * (cells.size() - 1) || changes + 1 == counts.size());
}

/// With n GPUs, every nth gap is the period and the others are far shorter.
std::size_t gpus_by_rhythm(const std::vector<Seconds>& times) {
  constexpr std::size_t most_rows = 96;
  const std::size_t rows = std::min(times.size(), most_rows);
  for (std::size_t count = 2; count <= most_unnamed_gpus && count < rows; ++count) {
    Seconds shortest_between = Seconds::max();
    Seconds longest_within{};
    for (std::size_t i = 1; i < rows; ++i) {
      const Seconds gap = std::chrono::abs(times[i] - times[i - 1]);
      if (i % count == 0) {
        shortest_between = std::min(shortest_between, gap);
      } else {
        longest_within = std::max(longest_within, gap);
      }
    }
    // A spreadsheet that drops the seconds also makes rounds, a minute apart.
    if (longest_within == 0s && shortest_between == 1min) return 1;
    if (longest_within < std::min<Seconds>(round_share * shortest_between, 1s)) return count;
  }
  return 1;
}

/// A loop that calls nvidia-smi has a header or a date before each round.
std::size_t gpus_by_breaks(const std::vector<bool>& follows_break) {
  const auto second = std::find(follows_break.begin() + (follows_break.empty() ? 0 : 1), follows_break.end(), true);
  const auto count = static_cast<std::size_t>(second - follows_break.begin());
  if (count > most_unnamed_gpus || follows_break.size() < 3 * count) return 1;
  for (std::size_t i = 0; i < follows_break.size(); ++i) {
    if (follows_break[i] != (i % count == 0)) return 1;
  }
  return std::max<std::size_t>(count, 1);
}

/// Of `3`, `cuda:3` or `GPU 3`.
std::optional<int> gpu_number_in(std::string_view cell) {
  constexpr std::size_t longest = 8;
  if (cell.size() > longest) return std::nullopt;
  if (cell.ends_with(".0") || cell.ends_with(",0")) cell.remove_suffix(2);
  return to_number<std::uint8_t>(cell.substr(std::min(cell.find_first_of("0123456789"), cell.size())));
}

}  // namespace

Subjects::Subjects(const Panel& panel, const Excerpt& excerpt, const std::vector<Seconds>& times, Feed& feed)
    : feed_(&feed) {
  for (std::size_t i = 0; i < panel.columns().size(); ++i) {
    const auto& [name, meaning] = panel.columns()[i];
    if (meaning.role == Role::model && panel.has_gpu()) model_column_ = i;
    if (meaning.role != Role::gpu && meaning.role != Role::subject) continue;
    const auto cells = excerpt.cells_of(i);
    if (cells.empty() || !tells_apart(meaning, cells)) continue;
    if (meaning.role == Role::gpu && panel.has_gpu()) {
      if (!gpu_column_ || gpu_number_in(cells.front())) gpu_column_ = i;
    } else {
      const bool needs_mention = tally_of(cells).size() > 1 || (meaning.is_exact && panel.has_gpu());
      keys_.push_back({i, lowercase(name), needs_mention ? "" : std::string(cells.front())});
    }
  }
  const bool has_keys = std::ranges::any_of(keys_, &std::string::empty, &Key::usual);
  if (!gpu_column_ && !has_keys && panel.has_gpu()) count_unnamed_gpus(excerpt, times);
}

void Subjects::count_unnamed_gpus(const Excerpt& excerpt, const std::vector<Seconds>& times) {
  unnamed_gpus_ = gpus_by_breaks(excerpt.follows_break);
  rounds_follow_breaks_ = unnamed_gpus_ > 1;
  if (!rounds_follow_breaks_) unnamed_gpus_ = gpus_by_rhythm(times);
  if (unnamed_gpus_ > 1) {
    feed_->remarks().note(fmt::format(
        "the log has no index column; its rows come {0} at a time and were read as {0} GPUs", unnamed_gpus_));
  } else if (times.empty()) {
    feed_->remarks().note("the log has neither an index nor a timestamp column and was read as one GPU");
  }
}

Subjects::Subject& Subjects::of(const Cells& cells, bool follows_break) {
  if (follows_break && rounds_follow_breaks_) turn_ = 0;
  const std::size_t turn = turn_++ % unnamed_gpus_;
  key_.assign(1, static_cast<char>(turn));
  if (gpu_column_) key_ += cells[*gpu_column_];
  for (const Key& key : keys_) key_.append(1, '\n').append(cells[key.column]);
  if (const auto known = subjects_.find(key_); known != subjects_.end()) return known->second;
  if (subjects_.size() >= Feed::most_series) throw feed_->too_many_series();
  return subjects_.emplace(key_, describe(cells, turn)).first->second;
}

Subjects::Subject Subjects::describe(const Cells& cells, std::size_t turn) {
  const auto text_in = [&](std::size_t column) { return shortened(printable(as_utf8(cells[column])), 120); };
  Subject subject;
  RowSubject& about = subject.dials.subject;
  about.gpu = gpu_column_ ? gpu_number_in(cells[*gpu_column_]) : static_cast<int>(turn);
  if (gpu_column_ && !about.gpu) {
    about.labels["id"] = text_in(*gpu_column_);
    about.gpu = gpu_numbers_.try_emplace(about.labels["id"], static_cast<int>(gpu_numbers_.size())).first->second;
  }
  if (model_column_ && !cells[*model_column_].empty()) about.labels["model"] = text_in(*model_column_);
  for (const auto& [column, name, usual] : keys_) {
    const std::string value = text_in(column);
    const bool is_metric = name == "series" || name == "metric";
    const Role role = is_metric ? meaning_of(value).role : Role::usage;
    if (role != Role::usage && role != Role::unknown && role != Role::subject) subject.is_memory = false;
    if (cells[column] == usual) continue;
    const bool needs_name = to_number<double>(value).has_value();
    about.qualifier += fmt::format("{}{}{}", about.qualifier.empty() ? "" : ", ", needs_name ? name + " " : "", value);
  }
  if (!subject.is_memory)
    feed_->remarks().note(
        fmt::format("the rows of {} are not memory usage, and were left out", excerpt(about.qualifier)));
  return subject;
}

}  // namespace oomcast::ingest
