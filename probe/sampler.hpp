#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

#include "probe/tables/hash.hpp"

namespace oomcast::probe {

/// The natural logarithm, to six digits. The probe may not load libm.
inline double natural_log(double x) {
  const auto bits = std::bit_cast<std::uint64_t>(x);
  const auto exponent = static_cast<std::int64_t>(bits >> 52) - 1023;
  const auto mantissa = std::bit_cast<double>((bits & ((1ULL << 52) - 1)) | (1023ULL << 52));
  const double z = (mantissa - 1) / (mantissa + 1);
  double series = 0;
  for (int power = 13; power > 0; power -= 2) series = series * z * z + 1.0 / power;
  return static_cast<double>(exponent) * std::numbers::ln2 + 2 * z * series;
}

/// 1 - exp(-x), to six digits: the chance that a stretch of `x` mean intervals holds a sample.
inline double chance_within(double x) {
  constexpr int halvings = 10;
  if (x > 20) return 1;
  const double small = x / (1 << halvings);
  double chance = small * (1 - small / 2 * (1 - small / 3));
  for (int i = 0; i < halvings; ++i) chance *= 2 - chance;
  return chance;
}

/// Picks allocations by a Poisson process over the bytes that one thread allocates.
///
/// The gaps between points are exponential, so no pattern of sizes can keep in step with them. An allocation of s bytes
/// is picked with probability p = 1 - exp(-s / interval) and then counts 1 / p times, which makes every sum over
/// samples unbiased. A zeroed sampler is valid.
class Sampler {
 public:
  /// The fast path. If this returns false, `multiplier` must be called next.
  bool passes(std::uint64_t bytes) { return !__builtin_sub_overflow(countdown_, bytes, &countdown_); }

  /// How many allocations this one stands for; 0 if it is not picked after all. `interval` applies from here on.
  double multiplier(std::uint64_t bytes, std::uint64_t interval) {
    if (interval_ == 0) {
      draw(interval);
      if (passes(bytes)) return 0;
    }
    const double chance = chance_within(static_cast<double>(bytes) / static_cast<double>(interval_));
    draw(interval);
    return 1 / chance;
  }

  /// Forgets the gap that was drawn, and goes on with other random numbers.
  void seed(std::uint64_t seed) { *this = Sampler(seed); }
  [[nodiscard]] bool is_seeded() const { return random_ != 0; }

  /// Changes whenever an allocation is counted.
  [[nodiscard]] std::uint64_t countdown() const { return countdown_; }

  /// Uniform in (0, 1].
  double uniform() { return static_cast<double>((mix(0, ++random_) >> 11) + 1) * 0x1p-53; }

  Sampler() = default;

 private:
  explicit Sampler(std::uint64_t seed) : random_(mix(1, seed)) {}

  void draw(std::uint64_t interval) {
    interval_ = interval;
    const double gap = -natural_log(uniform()) * static_cast<double>(interval);
    countdown_ = gap > 0 ? static_cast<std::uint64_t>(gap) : 0;
  }

  std::uint64_t countdown_ = 0;
  std::uint64_t interval_ = 0;
  std::uint64_t random_ = 0;
};

}  // namespace oomcast::probe
