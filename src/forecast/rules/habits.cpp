#include "forecast/rules/habits.hpp"

#include <algorithm>
#include <array>

#include "forecast/thresholds.hpp"

namespace oomcast::forecast {
namespace {

/// A rise and the fall that follows it.
struct Swing {
  Bytes fall;
  Bytes tooth;  ///< As much of the fall as undid a gradual rise.
  Seconds rise_time{};
};

const Swing& quantile(std::span<Swing> swings, double share, Bytes Swing::* by) {
  const auto chosen = swings.begin() + std::lround(share * static_cast<double>(swings.size() - 1));
  std::ranges::nth_element(swings, chosen, {}, by);
  return *chosen;
}

}  // namespace

Habits find_habits(std::span<const Bucket> buckets) {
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
    // A step can straddle two buckets, so two gains are left out of what counts as gradual.
    found.at(count++) = {fall, std::min(fall, rise - largest - second_largest), rise_time};
  }
  if (count == 0) return {};
  const auto swings = std::span(found).first(count);
  const Swing usual = quantile(swings, threshold::sawtooth_quantile, &Swing::tooth);
  return {.tooth = usual.tooth,
          .tooth_time = usual.rise_time,
          .noise = count >= threshold::habitual_falls ? quantile(swings, 0.5, &Swing::fall).fall : Bytes()};
}

}  // namespace oomcast::forecast
