#include "training/leaks.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace oomcast::training {
namespace {

constexpr Seconds slowest_leak = 10h;

/// How much has leaked, given the leak's age. Both are near 1 when the limit is met. It is called in order of time.
using LeakCurve = std::function<double(double)>;

LeakCurve per_epoch(Random& random) {
  const double epochs = random.spread(6.0, 50.0);
  const double offset = random.chance(0.5) ? 0 : random.share();
  return [=](double age) { return std::floor(age * epochs + offset) / epochs; };
}

LeakCurve in_bursts(Random& random) {
  const double count = random.spread(12.0, 120.0);
  const double unevenness = random.share();
  return [=, &random, next = random.exponential() / count, total = 0.0](double age) mutable {
    while (next <= age) {
      total += (1 + unevenness * random.between(-1.0, 1.0)) / count;
      next += random.exponential() / count;
    }
    return total;
  };
}

/// Training leaks and validation does not, or the pace of the steps varies.
LeakCurve uneven(Random& random) {
  const double points = random.spread(5.0, 60.0);
  const double unevenness = random.share();
  return [=, &random, last = 0.0, next = 0.0, pace = 1.0, total = 0.0](double age) mutable {
    if (age >= next) {
      pace = std::max(0.0, 1 + unevenness * random.between(-1.3, 1.3));
      next = age + random.exponential() / points;
    }
    return total += pace * (age - std::exchange(last, age));
  };
}

LeakCurve any_leak(Random& random) {
  const double choice = random.share();
  if (choice < 0.22) return per_epoch(random);
  if (choice < 0.44) return in_bursts(random);
  if (choice < 0.52) return uneven(random);
  double power = 1;
  if (choice < 0.72) power = random.between(1.1, 2.2);
  if (choice > 0.98) power = random.between(0.75, 1.0);
  return [=](double age) { return std::pow(age, power); };
}

}  // namespace

void set_limit(Trace& trace, Random& random) {
  const Bytes peak = std::ranges::max_element(trace.samples, {}, &Sample::highest)->highest();
  const double margin = random.chance(0.75) ? 0.3 * std::exp(0.6 * random.normal()) : random.spread(0.005, 20.0);
  for (Sample& sample : trace.samples) sample.limit = peak * (1 + margin);
}

std::optional<Trace> with_leak(Trace trace, Seconds least_time, Random& random) {
  const auto limit = trace.samples.back().limit;
  if (!limit || trace.end() < least_time) return std::nullopt;
  const Seconds duration = random.spread(least_time, std::min(slowest_leak, trace.end()));
  const Seconds onset = random.chance(0.45) ? 0s : (trace.end() - duration) * random.share();
  const Bytes room = *limit - median_usage(trace.samples);
  const LeakCurve leaked = any_leak(random);
  for (auto sample = trace.samples.begin(); sample != trace.samples.end(); ++sample) {
    if (sample->time <= onset) continue;
    const Bytes added = room * leaked((sample->time - onset) / duration);
    sample->used += added;
    if (const auto peak = sample->peak) sample->peak = *peak + added;
    if (const auto now = sample->limit; now && sample->highest() >= *now) {
      sample->used = std::min(sample->used, *now);
      trace.samples.erase(sample + 1, trace.samples.end());
      trace.onset = onset;
      return trace;
    }
  }
  return std::nullopt;
}

}  // namespace oomcast::training
