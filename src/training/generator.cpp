#include "training/generator.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "training/leaks.hpp"
#include "training/patterns.hpp"

namespace oomcast::training {
namespace {

/// In seconds: oomcast's own pace, and those of the usual loggers and of Prometheus.
constexpr std::array<double, 12> usual_intervals{1, 1, 2, 5, 10, 15, 15, 30, 30, 30, 30, 60};
/// This bounds the time that a trace takes to make.
constexpr double most_generated_samples = 10'000;

std::vector<Seconds> sampling_times(Random& random) {
  const Seconds interval = random.chance(0.8) ? Seconds(usual_intervals.at(random.below(usual_intervals.size())))
                                              : random.spread<Seconds>(5s, 120s);
  const Seconds duration = std::min(random.spread<Seconds>(35min, 20h), most_generated_samples * interval);
  const double jitter = random.chance(0.7) ? 0 : random.spread(0.01, 0.5);
  Seconds gap_start = random.chance(0.05) ? duration * random.share() : duration;
  std::vector<Seconds> times;
  for (Seconds time{}; time < duration; time += interval * (1 + jitter * random.between(-1.0, 1.0))) {
    times.push_back(time);
    if (time < gap_start) continue;
    time += random.spread<Seconds>(1min, 1h);
    gap_start = duration;
  }
  return times;
}

/// A GPU is idle while the job loads, and warms up when it is busy.
void add_activity(Trace& trace, Random& random) {
  const auto idle_until = random.spread<Seconds>(10s, 10min);
  const double busy = random.between(20.0, 110.0);
  const double unevenness = random.spread(1.0, 60.0);
  const double cold = random.between(20.0, 50.0);
  const double heating = random.between(0.1, 0.5);
  const bool has_utilization = random.chance(0.9);
  const bool has_temperature = random.chance(0.8);
  double temperature = cold;
  Seconds last{};
  for (Sample& sample : trace.samples) {
    const double utilization =
        sample.time < idle_until ? 0 : std::clamp(busy + unevenness * random.between(-1.0, 1.0), 0.0, 100.0);
    temperature += std::min(1.0, (sample.time - std::exchange(last, sample.time)) / 1min) *
                   (cold + heating * utilization - temperature);
    if (has_utilization) sample.activity.utilization_percent = static_cast<float>(utilization);
    if (has_temperature) sample.activity.temperature_c = static_cast<float>(temperature);
  }
}

/// The limit is what the neighbours leave, and they never leave too little.
void add_neighbours(Trace& trace, std::span<const Seconds> times, Random& random) {
  const auto taken = neighbours_usage(times, random);
  const double size = random.spread(0.002, 1.0);
  for (std::size_t i = 0; i < taken.size(); ++i) {
    auto& limit = trace.samples[i].limit;
    if (limit) *limit += *limit * size * (1 - taken[i]);
  }
}

}  // namespace

Trace healthy_trace(Random& random) {
  const auto times = sampling_times(random);
  Trace trace{.kind = random.chance(0.4) ? Kind::gpu : Kind::host};
  const Bytes size = random.spread(300_MiB, 100_GiB);
  const auto usage = healthy_usage(times, trace.kind, random);
  const Bytes grain = trace.kind == Kind::gpu ? 2_MiB : 4_KiB;
  trace.samples.resize(times.size());
  for (std::size_t i = 0; i < times.size(); ++i) {
    trace.samples[i].time = times[i];
    trace.samples[i].used = grain * std::ceil(size * usage[i] / grain);
  }
  set_limit(trace, random);
  if (random.chance(0.2)) add_neighbours(trace, times, random);
  if (trace.kind == Kind::gpu && random.chance(0.4)) add_activity(trace, random);
  return trace;
}

Trace leaking_trace(Seconds least_time, Random& random) {
  while (true) {
    if (auto trace = with_leak(healthy_trace(random), least_time, random)) return std::move(*trace);
  }
}

}  // namespace oomcast::training
