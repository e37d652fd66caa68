#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

namespace oomcast::training {

/// SplitMix64 with its own distributions, because a seed must give the same model everywhere and the standard library's
/// distributions differ between versions. For the same reason, never draw twice within one expression.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// A new generator that is independent of this one, and of the branches with other numbers.
  [[nodiscard]] Random branch(std::uint64_t number) const {
    return Random(Random(Random(state_).next() ^ number).next());
  }

  std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30U)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27U)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31U);
  }

  std::size_t below(std::size_t count) { return next() % count; }

  /// Uniform, above 0 and below 1.
  double share() { return (static_cast<double>(next() >> 12U) + 0.5) * 0x1p-52; }

  bool chance(double probability) { return share() < probability; }

  template <typename Value>
  Value between(Value low, Value high) {
    return low + (high - low) * share();
  }

  /// Each doubling is as likely as the next.
  template <typename Value>
  Value log_uniform(Value low, Value high) {
    return low * std::pow(high / low, share());
  }

  double exponential() { return -std::log(share()); }

  double normal() {
    const double radius = std::sqrt(2 * exponential());
    return radius * std::cos(2 * std::numbers::pi * share());
  }

 private:
  std::uint64_t state_;
};

}  // namespace oomcast::training
