#include "training/generator.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

namespace oomcast::training {
namespace {

// What healthy jobs do with their memory.

/// The part of a trace to which a pattern is added.
struct TraceSection {
  std::span<const Seconds> times;
  std::span<double> usage;
  Random& random;  // NOLINT(cppcoreguidelines-avoid-const-or-ref-data-members)

  [[nodiscard]] Seconds length() const { return times.back() - times.front(); }
  [[nodiscard]] Seconds random_time(Seconds low, Seconds high) const { return random.log_uniform(low, high); }

  /// Adds `curve(age)`, which is called in order of time.
  template <typename Curve>
  void add(Curve curve) const {
    for (std::size_t i = 0; i < times.size(); ++i) usage[i] += curve(times[i] - times.front());
  }
};

double progress(Seconds age, Seconds duration) { return std::clamp(age / duration, 0.0, 1.0); }

/// Calls `shape(share of the cycle)` for cycles of about `period`, and scales each cycle by its own factor.
template <typename Shape>
void add_cycles(const TraceSection& section, Seconds period, double height, Shape shape) {
  Random& random = section.random;
  const double unevenness = random.chance(0.6) ? 0.01 : random.between(0.05, 0.5);
  Seconds start = random.chance(0.5) ? 0s : -period * random.share();
  Seconds length = period;
  double factor = 1;
  section.add([&](Seconds age) {
    while (age >= start + length) {
      start += length;
      length = period * std::exp(unevenness * random.normal());
      factor = 1 + unevenness * random.between(-1.0, 1.0);
    }
    return height * factor * shape((age - start) / length);
  });
}

/// An allocator or a cache that fills more and more slowly.
void warm_up(const TraceSection& section) {
  const double height = section.random.log_uniform(0.005, 0.5);
  const Seconds pace = section.random_time(1min, 40min);
  const bool is_logarithmic = section.random.chance(0.4);
  section.add([&](Seconds age) {
    return height * (is_logarithmic ? std::log1p(4 * age / pace) / 5 : -std::expm1(-age / pace));
  });
}

/// A data set that is read into memory, or a replay buffer: a straight ramp that stops without notice.
void filling_cache(const TraceSection& section) {
  Random& random = section.random;
  const double height = random.log_uniform(0.02, 1.5);
  const Seconds duration = random.chance(0.85) ? section.random_time(1min, 30min) : section.random_time(30min, 5h);
  const Seconds start = random.chance(0.5) ? 0s : section.length() * random.share();
  const Seconds held = random.chance(0.6) ? section.length() : section.random_time(1min, 3h);
  const double bend = random.chance(0.5) ? 1 : random.log_uniform(0.5, 1.5);
  const double steps = random.chance(0.7) ? 1e6 : std::floor(random.log_uniform(2.0, 12.0));
  section.add([&](Seconds age) {
    const double done = std::floor(progress(age - start, duration) * steps) / steps;
    return age > start + duration + held ? 0 : height * std::pow(done, bend);
  });
}

/// A caching allocator grows at each batch that is the largest so far, and such batches become rarer.
void allocator_steps(const TraceSection& section) {
  Random& random = section.random;
  const double usual = random.log_uniform(0.002, 0.15);
  const double slowing = random.log_uniform(0.3, 3.0);
  Seconds next = section.random_time(10s, 1h);
  double level = 0;
  section.add([&](Seconds age) {
    for (; next <= age; next *= 1 + slowing * random.exponential()) level += usual * random.exponential();
    return level;
  });
}

/// Stages of a job, or other programs that count in the same figure, come and go.
void level_shifts(const TraceSection& section) {
  Random& random = section.random;
  const double range = random.log_uniform(0.01, 1.0);
  const Seconds wait = section.random_time(4min, 6h);
  const Seconds slowest = random.chance(0.5) ? 2s : section.random_time(30s, 20min);
  const double return_chance = random.share();
  Seconds start{};
  Seconds duration = 1s;
  Seconds next = wait * random.exponential();
  double from = 0;
  double to = 0;
  section.add([&](Seconds age) {
    if (age >= next) {
      from = to;
      to = from != 0 && random.chance(return_chance) ? 0 : range * random.between(-0.4, 1.0);
      start = next;
      duration = slowest * random.share();
      next += duration + wait * random.exponential();
    }
    return from + (to - from) * progress(age - start, duration);
  });
}

/// Validation takes more memory than training, or less.
void validation(const TraceSection& section) {
  Random& random = section.random;
  const double size = random.log_uniform(0.003, 0.6);
  const double height = random.chance(0.7) ? size : -size;
  const double share = random.between(0.03, 0.6);
  add_cycles(section, section.random_time(40s, 2h), height, [=](double done) { return done > 1 - share ? 1.0 : 0.0; });
}

/// Checkpoints are short spikes, and workers that restart are short dips.
void spikes(const TraceSection& section) {
  Random& random = section.random;
  const double size = random.log_uniform(0.005, 0.7);
  const double height = random.chance(0.65) ? size : -size;
  const Seconds wait = section.random_time(1min, 3h);
  const Seconds length = section.random_time(5s, 3min);
  Seconds start = wait * random.exponential();
  double factor = 1;
  section.add([&](Seconds age) {
    while (age > start + length) {
      start += length + wait * random.exponential();
      factor = random.between(0.2, 1.0);
    }
    return age >= start ? height * factor : 0;
  });
}

/// What grows during an epoch is freed at its end.
void sawtooth(const TraceSection& section) {
  Random& random = section.random;
  const double height = random.log_uniform(0.005, 2.0);
  const double bend = random.chance(0.5) ? 1 : random.log_uniform(0.25, 1.3);
  const double rising = random.chance(0.6) ? 1 : random.between(0.1, 1.0);
  add_cycles(section, random.chance(0.8) ? section.random_time(20s, 30min) : section.random_time(30min, 3h), height,
             [=](double done) { return done < rising ? std::pow(done / rising, bend) : (1 - done) / (1 - rising); });
}

/// Reinforcement learning gathers rollouts and then trains on them. The first few stay, as buffers or in the allocator,
/// so the job grows for several rounds before it shows a sawtooth.
void rollouts(const TraceSection& section) {
  Random& random = section.random;
  const double height = random.log_uniform(0.2, 3.0);
  const double kept = random.between(0.6, 1.0);
  const auto rounds_kept = static_cast<double>(1 + random.below(2));
  const double update = random.log_uniform(0.05, 0.6);
  const Seconds period = section.random_time(4min, 30min);
  const Seconds update_time = section.random_time(20s, 90s);
  section.add([&](Seconds age) {
    const double round = std::floor(age / period);
    const Seconds since = age - round * period;
    return height *
           (kept * std::min(round, rounds_kept) + since / period + (since > period - update_time ? update : 0));
  });
}

/// Batches of different sizes.
void noise(const TraceSection& section) {
  Random& random = section.random;
  const double size = random.log_uniform(0.0003, 0.25);
  const bool two_levels = random.chance(0.2);
  const double bias = random.share();
  section.add([&](Seconds) {
    const double first = random.share();
    if (two_levels) return first < bias ? size : 0;
    return size * first * random.share() * 2;
  });
}

/// Correlated noise, which can look like growth for a while.
void wander(const TraceSection& section) {
  Random& random = section.random;
  const double size = random.log_uniform(0.002, 0.15);
  const Seconds memory = section.random_time(1min, 3h);
  const Seconds smoothing = memory * random.log_uniform(0.003, 0.5);
  Seconds last{};
  double target = 0;
  double level = 0;
  section.add([&](Seconds age) {
    const double passed = progress(age - last, memory);
    target += size * std::sqrt(6 * passed) * random.between(-1.0, 1.0) - passed * target;
    level += progress(age - last, smoothing) * (target - level);
    last = age;
    return level;
  });
}

/// Fragmentation and logs add a little, and swapping takes some away. The job ends before it matters.
void drift(const TraceSection& section) {
  Random& random = section.random;
  const double size = random.log_uniform(0.003, 0.25);
  const double height = random.chance(0.65) ? size : -size;
  const Seconds duration = std::max<Seconds>(section.length(), 2h);
  section.add([&](Seconds age) { return height * (age / duration); });
}

struct Pattern {
  void (*add)(const TraceSection&);
  double on_host;  ///< How likely a job is to show it.
  double on_gpu;
};

constexpr std::array patterns{
    Pattern{warm_up, 0.3, 0.08},      Pattern{filling_cache, 0.2, 0.12}, Pattern{allocator_steps, 0.2, 0.3},
    Pattern{level_shifts, 0.45, 0.3}, Pattern{level_shifts, 0.15, 0.1},  Pattern{validation, 0.25, 0.15},
    Pattern{spikes, 0.3, 0.15},       Pattern{sawtooth, 0.35, 0.06},     Pattern{rollouts, 0.1, 0.02},
    Pattern{noise, 0.55, 0.2},        Pattern{wander, 0.35, 0.08},       Pattern{drift, 0.3, 0.03}};

/// The job reaches its full size by loading, in one to four stages.
void load(std::span<const Seconds> times, std::span<double> usage, Random& random) {
  const double present = random.chance(0.5) ? random.share() : random.log_uniform(0.01, 0.5);
  const Seconds duration =
      random.chance(0.9) ? random.log_uniform<Seconds>(10s, 5min) : random.log_uniform<Seconds>(5min, 25min);
  const double overshoot = random.chance(0.2) ? random.log_uniform(0.02, 0.6) : 0;
  const Seconds overshoot_end = duration + random.log_uniform<Seconds>(20s, 30min);
  std::vector<std::pair<Seconds, Seconds>> stages(1 + random.below(4));
  for (auto& [start, length] : stages) {
    length = duration * random.log_uniform(0.03, 1.0);
    start = (duration - length) * random.share();
  }
  for (std::size_t i = 0; i < times.size() && times[i] < overshoot_end; ++i) {
    double done = 0;
    for (const auto& [start, length] : stages) done += progress(times[i] - start, length);
    usage[i] *= present + (1 + overshoot - present) * done / static_cast<double>(stages.size());
  }
}

/// The usage of a healthy job at `times`, as a multiple of its usual size.
std::vector<double> healthy_usage(std::span<const Seconds> times, Kind kind, Random& random) {
  std::vector<double> usage(times.size(), 1);
  const double variability = random.between(0.2, 1.8);
  for (const Pattern& pattern : patterns) {
    if (!random.chance(variability * (kind == Kind::host ? pattern.on_host : pattern.on_gpu))) continue;
    // Some patterns belong to one stage of the job.
    const std::size_t first = random.chance(0.2) ? random.below(times.size()) : 0;
    const std::size_t count = random.chance(0.15) ? 1 + random.below(times.size() - first) : times.size() - first;
    pattern.add({times.subspan(first, count), std::span(usage).subspan(first, count), random});
  }
  for (double& used : usage) used = std::max(used, 0.02);
  if (random.chance(0.7)) load(times, usage, random);
  return usage;
}

/// What other jobs on the machine use at `times`, from 0 to 1.
std::vector<double> neighbour_usage(std::span<const Seconds> times, Random& random) {
  std::vector<double> usage(times.size());
  for (const auto add : {level_shifts, wander, spikes, sawtooth, noise}) {
    if (random.chance(0.5)) add({times, usage, random});
  }
  const auto [least, most] = std::ranges::minmax(usage);
  for (double& used : usage) used = most > least ? (used - least) / (most - least) : 0;
  return usage;
}

// Leaks.

constexpr Seconds slowest_leak = 10h;

/// How much has leaked at a given age of the leak. Both are near 1 when the limit is reached. The function must be
/// called in order of time.
using LeakCurve = std::function<double(double)>;

LeakCurve per_epoch(Random& random) {
  const double epochs = random.log_uniform(6.0, 50.0);
  const double offset = random.chance(0.5) ? 0 : random.share();
  return [=](double age) { return std::floor(age * epochs + offset) / epochs; };
}

LeakCurve in_bursts(Random& random) {
  const double count = random.log_uniform(12.0, 120.0);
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
  const double points = random.log_uniform(5.0, 60.0);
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

// Sampling, GPU activity and limits.

/// In seconds: oomcast's own interval, and those of common loggers and of Prometheus.
constexpr std::array<double, 12> usual_intervals{1, 1, 2, 5, 10, 15, 15, 30, 30, 30, 30, 60};
/// This bounds the time that a trace takes to make.
constexpr double most_generated_samples = 10'000;

std::vector<Seconds> sampling_times(Random& random) {
  const Seconds interval = random.chance(0.8) ? Seconds(usual_intervals.at(random.below(usual_intervals.size())))
                                              : random.log_uniform<Seconds>(5s, 120s);
  const Seconds duration = std::min(random.log_uniform<Seconds>(35min, 20h), most_generated_samples * interval);
  const double jitter = random.chance(0.7) ? 0 : random.log_uniform(0.01, 0.5);
  Seconds gap_start = random.chance(0.05) ? duration * random.share() : duration;
  std::vector<Seconds> times;
  for (Seconds time{}; time < duration; time += interval * (1 + jitter * random.between(-1.0, 1.0))) {
    times.push_back(time);
    if (time < gap_start) continue;
    time += random.log_uniform<Seconds>(1min, 1h);
    gap_start = duration;
  }
  return times;
}

/// A GPU is idle while the job loads, and warms up when it is busy.
void add_activity(Trace& trace, Random& random) {
  const auto idle_until = random.log_uniform<Seconds>(10s, 10min);
  const double busy = random.between(20.0, 110.0);
  const double unevenness = random.log_uniform(1.0, 60.0);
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

/// Other jobs make the limit vary, but never bring it below the trace's own limit.
void add_neighbours(Trace& trace, std::span<const Seconds> times, Random& random) {
  const auto taken = neighbour_usage(times, random);
  const double size = random.log_uniform(0.002, 1.0);
  for (std::size_t i = 0; i < taken.size(); ++i) {
    auto& limit = trace.samples[i].limit;
    if (limit) *limit += *limit * size * (1 - taken[i]);
  }
}

}  // namespace

void set_limit(Trace& trace, Random& random) {
  const Bytes peak = std::ranges::max_element(trace.samples, {}, &Sample::highest)->highest();
  const double margin = random.chance(0.75) ? 0.3 * std::exp(0.6 * random.normal()) : random.log_uniform(0.005, 20.0);
  for (Sample& sample : trace.samples) sample.limit = peak * (1 + margin);
}

std::optional<Trace> with_leak(Trace trace, Seconds least_time, Random& random) {
  const auto limit = trace.samples.back().limit;
  if (!limit || trace.end() < least_time) return std::nullopt;
  const Seconds duration = random.log_uniform(least_time, std::min(slowest_leak, trace.end()));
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

Trace healthy_trace(Random& random) {
  const auto times = sampling_times(random);
  Trace trace{.kind = random.chance(0.4) ? Kind::gpu : Kind::host};
  const Bytes size = random.log_uniform(300_MiB, 100_GiB);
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
