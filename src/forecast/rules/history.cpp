#include "forecast/rules/history.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/statistics.hpp"
#include "forecast/thresholds.hpp"

namespace oomcast::forecast {
namespace {

constexpr double state_version = 1;
constexpr std::size_t numbers_per_bucket = 6;
constexpr double most_samples = 1e15;

/// A rise and the fall that follows it.
struct Swing {
  Bytes fall;
  Bytes tooth;  ///< The part of the fall that undid a gradual rise.
  Seconds rise_time{};
};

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

Fluctuation fluctuation_of(std::span<const Bucket> buckets) {
  std::array<Swing, History::depth / 2> found;
  std::size_t count = 0;
  const auto gain = [&](std::size_t i) { return buckets[i].mean - buckets[i - 1].mean; };

  for (std::size_t i = 1; i < buckets.size();) {
    const Seconds begun = buckets[i - 1].start;
    Bytes rise;
    Bytes largest;
    Bytes second_largest;
    for (; i < buckets.size() && gain(i) >= Bytes(); ++i) {
      rise += gain(i);
      second_largest = std::max(second_largest, std::min(largest, gain(i)));
      largest = std::max(largest, gain(i));
    }
    const Seconds rise_time = buckets[i - 1].end - begun;
    Bytes fall;
    for (; i < buckets.size() && gain(i) < Bytes(); ++i) fall -= gain(i);
    if (fall == Bytes()) break;
    // A step can span two buckets, so the two largest gains do not count as gradual.
    found.at(count++) = {fall, std::min(fall, rise - largest - second_largest), rise_time};
  }
  if (count == 0) return {};
  const auto swings = std::span(found).first(count);
  const Swing usual = quantile_of(swings, threshold::sawtooth_quantile, &Swing::tooth);
  return {.tooth = usual.tooth,
          .tooth_time = usual.rise_time,
          .noise = count >= threshold::frequent_falls ? median_of(swings, &Swing::fall).fall : Bytes()};
}

}  // namespace oomcast::forecast
