// The probe uses only integer arithmetic. Floating point would set the inexact flag, on which the job may trap.
#pragma once

#include <bit>
#include <cstdint>

#include "probe/tables/hash.hpp"

namespace oomcast::probe {

__extension__ using Wide = unsigned __int128;

/// `value * numerator / denominator`, with no overflow on the way.
constexpr std::uint64_t scaled(std::uint64_t value, std::uint64_t numerator, std::uint64_t denominator) {
  const Wide result = Wide{value} * numerator / denominator;
  return result < UINT64_MAX ? static_cast<std::uint64_t>(result) : UINT64_MAX;
}

/// The number 1 in fixed point.
inline constexpr std::uint64_t certain = 1ULL << 62U;

/// -ln(u / 2^64) * mean, to five digits. For a uniform `u` that is not 0, this is exponential with that mean.
constexpr std::uint64_t exponential(std::uint64_t u, std::uint64_t mean) {
  constexpr int fraction_bits = 20;
  constexpr std::uint64_t ln2 = 726'817;
  // Squaring the mantissa doubles its logarithm, which moves the next bit of that in front of the point.
  const int zeros = std::countl_zero(u);
  std::uint64_t mantissa = u << zeros >> 32;
  std::uint64_t fraction = 0;
  for (int i = 0; i < fraction_bits; ++i) {
    mantissa *= mantissa;
    const std::uint64_t bit = mantissa >> 63;
    fraction = fraction << 1 | bit;
    mantissa >>= 31 + bit;
  }
  const std::uint64_t minus_log2 = (static_cast<std::uint64_t>(zeros + 1) << fraction_bits) - fraction;
  return static_cast<std::uint64_t>(Wide{minus_log2 * ln2} * mean >> 2 * fraction_bits);
}

/// 1 - exp(-bytes / mean) as a part of `certain`, to six digits: the chance that so many bytes hold a sample.
constexpr std::uint64_t chance_within(std::uint64_t bytes, std::uint64_t mean) {
  constexpr int halvings = 10;
  if (bytes > 20 * mean) return certain;
  const auto times = [](std::uint64_t a, std::uint64_t b) { return static_cast<std::uint64_t>(Wide{a} * b / certain); };
  const std::uint64_t x = scaled(certain >> halvings, bytes, mean);
  std::uint64_t chance = times(x, certain - times(x / 2, certain - x / 3));
  for (int i = 0; i < halvings; ++i) chance = times(chance, 2 * certain - chance);
  return chance;
}

/// Picks allocations by a Poisson process over the bytes that one thread allocates.
///
/// The gaps between points are exponential, so no pattern of sizes can avoid them. An allocation of s bytes is picked
/// with probability p = 1 - exp(-s / interval) and then counts 1 / p times, which makes every sum over samples
/// unbiased. A zeroed sampler is valid.
class Sampler {
 public:
  /// The fast path. If this returns false, `weigh` must be called next.
  bool passes(std::uint64_t counted) { return !__builtin_sub_overflow(countdown_, counted, &countdown_); }

  /// How many bytes an allocation of `size` stands for; 0 if it is not picked after all. `interval` applies from here
  /// on.
  std::uint64_t weigh(std::uint64_t size, std::uint64_t counted, std::uint64_t interval) {
    if (interval_ == 0) {
      draw(interval);
      if (passes(counted)) return 0;
    }
    const std::uint64_t chance = chance_within(counted, interval_);
    draw(interval);
    return scaled(size, certain, chance);
  }

  /// `weight` if it is at least `least`. Otherwise `least` or 0, by chance, and on average `weight`.
  std::uint64_t at_least(std::uint64_t least, std::uint64_t weight) {
    if (weight >= least) return weight;
    return next_random() % least < weight ? least : 0;
  }

  /// Discards the current gap, and starts a new sequence of random numbers.
  void seed(std::uint64_t seed) {
    *this = {};
    random_ = mix(1, seed) | 1U;
  }
  [[nodiscard]] bool is_seeded() const { return random_ != 0; }

  /// Changes whenever an allocation is counted.
  [[nodiscard]] std::uint64_t countdown() const { return countdown_; }

 private:
  std::uint64_t next_random() { return mix(0, ++random_); }

  void draw(std::uint64_t interval) {
    interval_ = interval;
    countdown_ = exponential(next_random() | 1U, interval);
  }

  std::uint64_t countdown_ = 0;
  std::uint64_t interval_ = 0;
  std::uint64_t random_ = 0;
};

}  // namespace oomcast::probe
