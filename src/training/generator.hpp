// Generates healthy traces, and adds limits and leaks to generated or real traces.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "training/trace.hpp"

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

/// Replaces the limit by one above the trace's peak, most often by 10 to 60%.
void set_limit(Trace& trace, Random& random);

/// Adds a leak to a healthy trace that has a limit, and ends the trace where it reaches that limit. The leak is steady,
/// per epoch, in bursts or changing in rate, and takes about `least_time` or more. Empty if the trace is too short.
std::optional<Trace> with_leak(Trace trace, Seconds least_time, Random& random);

/// A healthy job with a limit, from half an hour to a day long, sampled every 1 to 120 s.
Trace healthy_trace(Random& random);

/// A job like `healthy_trace`, with a leak that takes about `least_time` or more.
Trace leaking_trace(Seconds least_time, Random& random);

}  // namespace oomcast::training
