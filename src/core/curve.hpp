// A figure over time, in bounded memory, for drawing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/units.hpp"

namespace oomcast {

/// Neighbouring samples, reduced to their envelope.
struct Stretch {
  Seconds time{};  ///< Of the highest sample, and of the latest of those.
  Bytes low;
  Bytes high;
  Bytes limit;             ///< At the last sample; zero if unknown.
  std::int64_t step = -1;  ///< At the highest sample; negative if steps are not counted.

  void absorb(const Stretch& later);
};

/// Keeps each sample until it is full. From then on, time is cut into slots of one width, which doubles whenever they
/// are too many, and each slot keeps its lowest and its highest value. So no sample is above the curve, and every
/// `high` is a real sample at its real time.
class Curve {
 public:
  explicit Curve(std::size_t capacity) : capacity_(std::max<std::size_t>(capacity, least_capacity)) {}

  /// A sample that is older than the last is merged into the last.
  void add(const Stretch& sample);

  /// The same curve in no more than so many stretches.
  [[nodiscard]] Curve thinned(std::size_t capacity) const;

  /// Oldest first.
  [[nodiscard]] std::span<const Stretch> stretches() const { return stretches_; }

  /// These three are for a curve that has had a sample.
  [[nodiscard]] const Stretch& last_sample() const { return last_; }
  [[nodiscard]] Seconds start() const { return start_; }
  [[nodiscard]] Bytes peak() const { return peak_; }

 private:
  static constexpr std::size_t least_capacity = 2;

  [[nodiscard]] bool share_slot(const Stretch& earlier, const Stretch& later) const;
  void fit();

  std::size_t capacity_;
  std::vector<Stretch> stretches_;
  Stretch last_;
  Seconds start_{};
  Seconds width_{};  ///< Zero until it has been full.
  Bytes peak_;
};

/// The highest value in each of `count` equal parts of the curve's time. A part without a stretch repeats the one
/// before it. Empty if the curve is.
std::vector<Bytes> highs_of(const Curve& curve, std::size_t count);

/// The slope of the troughs between two times, as the median over pairs of them, so that spikes and a single step count
/// for little. Empty if there are too few stretches.
std::optional<BytesPerSecond> slope_of(const Curve& curve, Seconds from, Seconds until);

/// That of the curve's second half, which leaves out the start-up.
inline std::optional<BytesPerSecond> late_slope_of(const Curve& curve) {
  const Seconds end = curve.last_sample().time;
  return slope_of(curve, (curve.start() + end) / 2, end);
}

}  // namespace oomcast
