#include "training/patterns.hpp"

#include <algorithm>
#include <array>

namespace oomcast::training {
namespace {

/// A stretch of a trace, to which a pattern adds itself.
struct Canvas {
  std::span<const Seconds> times;
  std::span<double> usage;
  Random& random;  // NOLINT(cppcoreguidelines-avoid-const-or-ref-data-members)

  [[nodiscard]] Seconds length() const { return times.back() - times.front(); }
  [[nodiscard]] Seconds spread(Seconds low, Seconds high) const { return random.spread(low, high); }

  /// Adds `curve(age)`, which is called in order of time.
  template <typename Curve>
  void add(Curve curve) const {
    for (std::size_t i = 0; i < times.size(); ++i) usage[i] += curve(times[i] - times.front());
  }
};

double progress(Seconds age, Seconds duration) { return std::clamp(age / duration, 0.0, 1.0); }

/// Calls `shape(share of the cycle)` for cycles of about `period`, and scales each cycle by its own factor.
template <typename Shape>
void add_cycles(const Canvas& canvas, Seconds period, double height, Shape shape) {
  Random& random = canvas.random;
  const double unevenness = random.chance(0.6) ? 0.01 : random.between(0.05, 0.5);
  Seconds start = random.chance(0.5) ? 0s : -period * random.share();
  Seconds length = period;
  double factor = 1;
  canvas.add([&](Seconds age) {
    while (age >= start + length) {
      start += length;
      length = period * std::exp(unevenness * random.normal());
      factor = 1 + unevenness * random.between(-1.0, 1.0);
    }
    return height * factor * shape((age - start) / length);
  });
}

/// An allocator or a cache that fills ever more slowly.
void warm_up(const Canvas& canvas) {
  const double height = canvas.random.spread(0.005, 0.5);
  const Seconds pace = canvas.spread(1min, 40min);
  const bool lingers = canvas.random.chance(0.4);
  canvas.add(
      [&](Seconds age) { return height * (lingers ? std::log1p(4 * age / pace) / 5 : -std::expm1(-age / pace)); });
}

/// A data set that is read into memory, or a replay buffer: a straight ramp that stops without notice.
void filling_cache(const Canvas& canvas) {
  Random& random = canvas.random;
  const double height = random.spread(0.02, 1.5);
  const Seconds duration = random.chance(0.85) ? canvas.spread(1min, 30min) : canvas.spread(30min, 5h);
  const Seconds start = random.chance(0.5) ? 0s : canvas.length() * random.share();
  const Seconds held = random.chance(0.6) ? canvas.length() : canvas.spread(1min, 3h);
  const double bend = random.chance(0.5) ? 1 : random.spread(0.5, 1.5);
  const double steps = random.chance(0.7) ? 1e6 : std::floor(random.spread(2.0, 12.0));
  canvas.add([&](Seconds age) {
    const double done = std::floor(progress(age - start, duration) * steps) / steps;
    return age > start + duration + held ? 0 : height * std::pow(done, bend);
  });
}

/// A caching allocator grows at each batch that is the largest so far, and such batches come ever more seldom.
void allocator_steps(const Canvas& canvas) {
  Random& random = canvas.random;
  const double usual = random.spread(0.002, 0.15);
  const double slowing = random.spread(0.3, 3.0);
  Seconds next = canvas.spread(10s, 1h);
  double level = 0;
  canvas.add([&](Seconds age) {
    for (; next <= age; next *= 1 + slowing * random.exponential()) level += usual * random.exponential();
    return level;
  });
}

/// Stages of a job, or other programs that count in the same figure, come and go.
void level_shifts(const Canvas& canvas) {
  Random& random = canvas.random;
  const double range = random.spread(0.01, 1.0);
  const Seconds wait = canvas.spread(4min, 6h);
  const Seconds slowest = random.chance(0.5) ? 2s : canvas.spread(30s, 20min);
  const double homing = random.share();
  Seconds start{};
  Seconds duration = 1s;
  Seconds next = wait * random.exponential();
  double from = 0;
  double to = 0;
  canvas.add([&](Seconds age) {
    if (age >= next) {
      from = to;
      to = from != 0 && random.chance(homing) ? 0 : range * random.between(-0.4, 1.0);
      start = next;
      duration = slowest * random.share();
      next += duration + wait * random.exponential();
    }
    return from + (to - from) * progress(age - start, duration);
  });
}

/// Validation takes more memory than training, or less.
void validation(const Canvas& canvas) {
  Random& random = canvas.random;
  const double size = random.spread(0.003, 0.6);
  const double height = random.chance(0.7) ? size : -size;
  const double share = random.between(0.03, 0.6);
  add_cycles(canvas, canvas.spread(40s, 2h), height, [=](double done) { return done > 1 - share ? 1.0 : 0.0; });
}

/// Checkpoints are short spikes, and workers that restart are short dips.
void spikes(const Canvas& canvas) {
  Random& random = canvas.random;
  const double size = random.spread(0.005, 0.7);
  const double height = random.chance(0.65) ? size : -size;
  const Seconds wait = canvas.spread(1min, 3h);
  const Seconds length = canvas.spread(5s, 3min);
  Seconds start = wait * random.exponential();
  double factor = 1;
  canvas.add([&](Seconds age) {
    while (age > start + length) {
      start += length + wait * random.exponential();
      factor = random.between(0.2, 1.0);
    }
    return age >= start ? height * factor : 0;
  });
}

/// What grows during an epoch is freed at its end.
void sawtooth(const Canvas& canvas) {
  Random& random = canvas.random;
  const double height = random.spread(0.005, 2.0);
  const double bend = random.chance(0.5) ? 1 : random.spread(0.25, 1.3);
  const double rising = random.chance(0.6) ? 1 : random.between(0.1, 1.0);
  add_cycles(canvas, random.chance(0.8) ? canvas.spread(20s, 30min) : canvas.spread(30min, 3h), height,
             [=](double done) { return done < rising ? std::pow(done / rising, bend) : (1 - done) / (1 - rising); });
}

/// Rollouts are gathered and then learned from. The first few stay, as buffers or in the allocator, so that the job
/// grows for several rounds before it shows a sawtooth.
void rollouts(const Canvas& canvas) {
  Random& random = canvas.random;
  const double height = random.spread(0.2, 3.0);
  const double kept = random.between(0.6, 1.0);
  const auto rounds_kept = static_cast<double>(1 + random.below(2));
  const double update = random.spread(0.05, 0.6);
  const Seconds period = canvas.spread(4min, 30min);
  const Seconds update_time = canvas.spread(20s, 90s);
  canvas.add([&](Seconds age) {
    const double round = std::floor(age / period);
    const Seconds since = age - round * period;
    return height *
           (kept * std::min(round, rounds_kept) + since / period + (since > period - update_time ? update : 0));
  });
}

/// Batches of different sizes.
void noise(const Canvas& canvas) {
  Random& random = canvas.random;
  const double size = random.spread(0.0003, 0.25);
  const bool two_levels = random.chance(0.2);
  const double bias = random.share();
  canvas.add([&](Seconds) {
    const double first = random.share();
    if (two_levels) return first < bias ? size : 0;
    return size * first * random.share() * 2;
  });
}

/// Noise with a memory, which can look like growth for a while.
void wander(const Canvas& canvas) {
  Random& random = canvas.random;
  const double size = random.spread(0.002, 0.15);
  const Seconds memory = canvas.spread(1min, 3h);
  const Seconds smoothing = memory * random.spread(0.003, 0.5);
  Seconds last{};
  double target = 0;
  double level = 0;
  canvas.add([&](Seconds age) {
    const double passed = progress(age - last, memory);
    target += size * std::sqrt(6 * passed) * random.between(-1.0, 1.0) - passed * target;
    level += progress(age - last, smoothing) * (target - level);
    last = age;
    return level;
  });
}

/// Fragmentation and logs add a little, and swapping takes some away. The job ends before it matters.
void drift(const Canvas& canvas) {
  Random& random = canvas.random;
  const double size = random.spread(0.003, 0.25);
  const double height = random.chance(0.65) ? size : -size;
  const Seconds duration = std::max<Seconds>(canvas.length(), 2h);
  canvas.add([&](Seconds age) { return height * (age / duration); });
}

struct Pattern {
  void (*add)(const Canvas&);
  double on_host;  ///< How likely a job is to show it.
  double on_gpu;
};

constexpr std::array patterns{
    Pattern{warm_up, 0.3, 0.08},      Pattern{filling_cache, 0.2, 0.12}, Pattern{allocator_steps, 0.2, 0.3},
    Pattern{level_shifts, 0.45, 0.3}, Pattern{level_shifts, 0.15, 0.1},  Pattern{validation, 0.25, 0.15},
    Pattern{spikes, 0.3, 0.15},       Pattern{sawtooth, 0.35, 0.06},     Pattern{rollouts, 0.1, 0.02},
    Pattern{noise, 0.55, 0.2},        Pattern{wander, 0.35, 0.08},       Pattern{drift, 0.3, 0.03}};

/// The job is not all there until it has loaded, in one to four stages.
void load(std::span<const Seconds> times, std::span<double> usage, Random& random) {
  const double present = random.chance(0.5) ? random.share() : random.spread(0.01, 0.5);
  const Seconds duration = random.chance(0.9) ? random.spread<Seconds>(10s, 5min) : random.spread<Seconds>(5min, 25min);
  const double overshoot = random.chance(0.2) ? random.spread(0.02, 0.6) : 0;
  const Seconds overshoot_end = duration + random.spread<Seconds>(20s, 30min);
  std::vector<std::pair<Seconds, Seconds>> stages(1 + random.below(4));
  for (auto& [start, length] : stages) {
    length = duration * random.spread(0.03, 1.0);
    start = (duration - length) * random.share();
  }
  for (std::size_t i = 0; i < times.size() && times[i] < overshoot_end; ++i) {
    double done = 0;
    for (const auto& [start, length] : stages) done += progress(times[i] - start, length);
    usage[i] *= present + (1 + overshoot - present) * done / static_cast<double>(stages.size());
  }
}

}  // namespace

std::vector<double> healthy_usage(std::span<const Seconds> times, Kind kind, Random& random) {
  std::vector<double> usage(times.size(), 1);
  const double restlessness = random.between(0.2, 1.8);
  for (const Pattern& pattern : patterns) {
    if (!random.chance(restlessness * (kind == Kind::host ? pattern.on_host : pattern.on_gpu))) continue;
    // Some patterns belong to one stage of the job.
    const std::size_t first = random.chance(0.2) ? random.below(times.size()) : 0;
    const std::size_t count = random.chance(0.15) ? 1 + random.below(times.size() - first) : times.size() - first;
    pattern.add({times.subspan(first, count), std::span(usage).subspan(first, count), random});
  }
  for (double& used : usage) used = std::max(used, 0.02);
  if (random.chance(0.7)) load(times, usage, random);
  return usage;
}

std::vector<double> neighbours_usage(std::span<const Seconds> times, Random& random) {
  std::vector<double> usage(times.size());
  for (const auto add : {level_shifts, wander, spikes, sawtooth, noise}) {
    if (random.chance(0.5)) add({times, usage, random});
  }
  const auto [least, most] = std::ranges::minmax(usage);
  for (double& used : usage) used = most > least ? (used - least) / (most - least) : 0;
  return usage;
}

}  // namespace oomcast::training
