#include "fleet/rank_trends.hpp"

#include <algorithm>

#include "fleet/knowledge.hpp"

namespace oomcast::fleet {
namespace {

constexpr double least_points = 8;

}  // namespace

void RankTrends::observe(Seconds time, const std::map<int, Bytes>& by_rank) {
  std::erase_if(lines_, [&](const auto& entry) { return !by_rank.contains(entry.first); });
  for (const auto& [rank, size] : by_rank) {
    Line& line = lines_[rank];
    const double later = time.count() - line.mean_time;
    line.mean_time += later / ++line.count;
    line.mean_size += (size.count() - line.mean_size) / line.count;
    line.variation += later * (time.count() - line.mean_time);
    line.covariation += later * (size.count() - line.mean_size);
  }
}

std::optional<RankTrends::Odd> RankTrends::odd_one(BytesPerSecond growth) const {
  std::vector<int> ranks;
  std::vector<BytesPerSecond> rates;
  for (const auto& [rank, line] : lines_) {
    if (line.count < least_points || line.variation <= 0) continue;
    ranks.push_back(rank);
    rates.emplace_back(line.covariation / line.variation);
  }
  const auto fastest = std::ranges::max_element(rates);
  if (fastest == rates.end() || *fastest < growth / 2) return std::nullopt;
  const int rank = *(ranks.begin() + (fastest - rates.begin()));
  const BytesPerSecond rate = *fastest;
  rates.erase(fastest);
  const int steady = count_steady(rate, rates);
  return steady > 0 ? std::optional(Odd{rank, steady}) : std::nullopt;
}

}  // namespace oomcast::fleet
