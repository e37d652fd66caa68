#include "logs/table/rounds.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace oomcast::logs {
namespace {

/// nvidia-smi stamps each GPU's row as it gets to it. Rows closer than both of these are one round.
constexpr double round_share_of_period = 0.4;
constexpr Seconds longest_within_round = 1.5s;

/// A loop that calls nvidia-smi has a header or a date before each round.
std::size_t gpus_by_breaks(const std::vector<bool>& follows_break) {
  const auto second = std::find(follows_break.begin() + (follows_break.empty() ? 0 : 1), follows_break.end(), true);
  const auto count = static_cast<std::size_t>(second - follows_break.begin());
  if (count > Rounds::most_gpus || follows_break.size() < 3 * count) return 1;
  for (std::size_t i = 0; i < follows_break.size(); ++i) {
    if (follows_break[i] != (i % count == 0)) return 1;
  }
  return std::max<std::size_t>(count, 1);
}

}  // namespace

Rounds::Rounds(const std::vector<Seconds>& times, const std::vector<bool>& follows_break,
               std::optional<std::size_t> gpus)
    : size_(gpus_by_breaks(follows_break)), follow_breaks_(size_ > 1) {
  if (!follow_breaks_) learn_rhythm(times);
  if (gpus && gpus != size_) {
    *this = Rounds();
    size_ = *gpus;
  }
}

void Rounds::learn_rhythm(const std::vector<Seconds>& times) {
  std::vector<Seconds> gaps;
  for (std::size_t i = 1; i < times.size(); ++i) gaps.push_back(std::chrono::abs(times[i] - times[i - 1]));
  if (gaps.size() < 2) return;
  std::vector<Seconds> sorted = gaps;
  std::ranges::sort(sorted, std::greater());
  // Even with the most GPUs, this many gaps are between rounds. Longer ones may be between runs.
  const Seconds period = sorted[sorted.size() / (most_gpus + 4)];
  // A spreadsheet that drops the seconds also makes rounds, a minute apart.
  if (std::ranges::all_of(gaps, [](Seconds gap) { return gap == 0s || gap == 1min; })) return;
  const Seconds pause = std::min(round_share_of_period * period, longest_within_round);

  std::vector<std::size_t> sizes{1};
  for (const Seconds gap : gaps) {
    if (gap >= pause) sizes.push_back(0);
    ++sizes.back();
  }
  std::map<std::size_t, std::size_t> rows_by_size;
  for (const std::size_t size : sizes) rows_by_size[size] += size;
  // Rows that stand alone may be from a run on one GPU.
  const std::size_t in_company = times.size() - std::exchange(rows_by_size[1], 0);
  const auto [size, rows] = *std::ranges::max_element(rows_by_size, {}, [](const auto& each) { return each.second; });
  if (size > most_gpus || 10 * rows < 6 * in_company || 4 * rows < times.size()) return;
  size_ = size;
  pause_ = pause;
  if (sizes.size() > 1 && sizes[0] < size && sizes[1] == size) first_turn_ = size - sizes[0];
}

std::size_t Rounds::turn(Cursor& cursor, std::optional<Seconds> time, const RowContext& context) const {
  if (size_ == 1) return 0;
  const auto last = std::exchange(cursor.last, time.value_or(0s));
  const bool has_paused = pause_ && time && last && std::chrono::abs(*time - *last) >= *pause_;
  if (!last) cursor.next = first_turn_;
  if (context.lost_rows > 0) {
    cursor.next += context.lost_rows;
  } else if (has_paused || context.follows_header || (follow_breaks_ && context.follows_break)) {
    cursor.next = 0;
  }
  return cursor.next++ % size_;
}

}  // namespace oomcast::logs
