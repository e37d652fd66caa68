#include "forecast/rules/history.hpp"

#include <algorithm>
#include <cmath>

namespace oomcast::forecast {
namespace {

constexpr double state_version = 1;
constexpr std::size_t numbers_per_bucket = 6;
constexpr double most_samples = 1e15;

}  // namespace

std::size_t History::add(const Sample& sample) {
  ++samples_;
  Bucket bucket{sample.time, sample.time, sample.used, sample.used, sample.highest(), sample.limit.value_or(Bytes())};
  for (std::size_t scale = 0;; ++scale) {
    if (scale == scales_.size()) scales_.emplace_back().reserve(depth);
    auto& buckets = scales_[scale];
    if (buckets.size() == depth) buckets.erase(buckets.begin());
    buckets.push_back(bucket);

    const bool completes_pair = (samples_ >> scale) % 2 == 0;
    if (!completes_pair || scale + 1 == max_scales) return scale + 1;
    bucket = buckets[buckets.size() - 2];
    bucket.extend(buckets.back());
    bucket.mean = (bucket.mean + buckets.back().mean) / 2;
  }
}

std::vector<double> History::save() const {
  std::vector<double> state{state_version, static_cast<double>(samples_)};
  for (const auto& buckets : scales_) {
    for (const Bucket& b : buckets) {
      state.insert(state.end(),
                   {b.start.count(), b.end.count(), b.low.count(), b.mean.count(), b.high.count(), b.limit.count()});
    }
  }
  return state;
}

std::optional<History> History::restore(std::span<const double> state) {
  if (!std::ranges::all_of(state, [](double number) { return std::isfinite(number); })) return std::nullopt;
  if (state.size() < 2 || state[0] != state_version || state[1] < 0 || state[1] > most_samples) return std::nullopt;

  History history;
  history.samples_ = static_cast<std::uint64_t>(state[1]);
  state = state.subspan(2);
  // The number of samples fixes the number of buckets at each scale.
  for (std::size_t scale = 0; scale < max_scales && (history.samples_ >> scale) > 0; ++scale) {
    const std::size_t count = std::min<std::size_t>(depth, history.samples_ >> scale);
    if (state.size() < count * numbers_per_bucket) return std::nullopt;
    auto& buckets = history.scales_.emplace_back();
    for (; buckets.size() < count; state = state.subspan(numbers_per_bucket)) {
      buckets.push_back(
          {Seconds(state[0]), Seconds(state[1]), Bytes(state[2]), Bytes(state[3]), Bytes(state[4]), Bytes(state[5])});
    }
  }
  return state.empty() ? std::optional(std::move(history)) : std::nullopt;
}

}  // namespace oomcast::forecast
