#include "forecast/habits.hpp"

#include <algorithm>
#include <array>

#include "forecast/thresholds.hpp"

namespace oomcast::forecast {
namespace {

Bytes quantile(std::span<Bytes> values, double share) {
  const auto chosen = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, chosen);
  return *chosen;
}

}  // namespace

Bytes usual_fall(std::span<const Bucket> buckets) {
  std::array<Bytes, History::depth> falls;
  std::array<Bytes, History::depth> teeth;
  std::size_t count = 0;
  const auto gain = [&](std::size_t i) { return buckets[i].mean - buckets[i - 1].mean; };

  for (std::size_t i = 1; i < buckets.size();) {
    Bytes rise;
    Bytes largest;
    Bytes second_largest;
    for (; i < buckets.size() && gain(i) >= Bytes(); ++i) {
      rise += gain(i);
      second_largest = std::max(second_largest, std::min(largest, gain(i)));
      largest = std::max(largest, gain(i));
    }
    Bytes fall;
    for (; i < buckets.size() && gain(i) < Bytes(); ++i) fall -= gain(i);
    if (fall == Bytes()) break;
    falls.at(count) = fall;
    // A step can straddle two buckets, so two gains are left out of what counts as gradual.
    teeth.at(count++) = std::min(fall, rise - largest - second_largest);
  }
  if (count == 0) return {};
  const Bytes noise = count >= threshold::habitual_falls ? quantile(std::span(falls).first(count), 0.5) : Bytes();
  return std::max(noise, quantile(std::span(teeth).first(count), threshold::sawtooth_quantile));
}

}  // namespace oomcast::forecast
