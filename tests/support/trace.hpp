#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <random>
#include <vector>

#include "forecast/tracker.hpp"
#include "support/printers.hpp"
#include "support/series.hpp"

namespace oomcast::test {

/// A memory trace, described piece by piece: `Trace(2_GiB).flat(10min).ramp(7_GiB, 20min)`.
class Trace {
 public:
  explicit Trace(Bytes start, Seconds interval = 10s) : interval_(interval), level_(start) {}

  /// Adds `gain(time since the piece began)` to the present level.
  Trace& curve(Seconds duration, const std::function<Bytes(Seconds)>& gain) {
    for (long i = 0; i < std::lround(duration / interval_); ++i, now_ += interval_) {
      samples_.push_back(
          {.time = now_, .used = level_ + gain(static_cast<double>(i) * interval_), .source = Source::procfs});
    }
    level_ += gain(duration);
    return *this;
  }

  Trace& ramp(Bytes to, Seconds duration) {
    return curve(duration, [rise = to - level_, duration](Seconds age) { return rise * (age / duration); });
  }

  Trace& flat(Seconds duration) { return ramp(level_, duration); }

  Trace& step(Bytes to) {
    level_ = to;
    return *this;
  }

  Trace& gap(Seconds duration) {
    now_ += duration;
    return *this;
  }

  /// Adds `extra(time)` to all the samples so far.
  Trace& plus(const std::function<Bytes(Seconds)>& extra) {
    for (Sample& sample : samples_) sample.used += extra(sample.time);
    return *this;
  }

  Trace& noise(Bytes most, unsigned seed) {
    std::mt19937 random(seed);
    return plus([&](Seconds) { return most * (static_cast<double>(random()) / std::mt19937::max()); });
  }

  /// The job takes a training step in each sample from `start` until `end`.
  Trace& training(Seconds start, Seconds end = Seconds::max()) {
    for (Sample& sample : samples_) {
      if (sample.time >= start) sample.step = 1 + std::lround((std::min(sample.time, end) - start) / interval_);
    }
    return *this;
  }

  /// When usage first reaches `limit`; the end if it never does.
  [[nodiscard]] Seconds time_of(Bytes limit) const {
    const auto full = std::ranges::find_if(samples_, [&](const Sample& sample) { return sample.used >= limit; });
    return full == samples_.end() ? now_ : full->time;
  }

  [[nodiscard]] Bytes level() const { return level_; }
  [[nodiscard]] const std::vector<Sample>& samples() const { return samples_; }

 private:
  Seconds interval_;
  Seconds now_{};
  Bytes level_;
  std::vector<Sample> samples_;
};

/// Replays a trace until it reaches the limit, and returns the result.
inline Resource replay(forecast::Tracker& tracker, const Trace& trace, std::optional<Bytes> limit,
                       const Series& series = {.id = "job"_id}) {
  for (Sample sample : trace.samples()) {
    if (limit && sample.used >= *limit) break;
    sample.limit = limit;
    tracker.observe(series, sample);
  }
  return tracker.resources().front();
}

inline Resource replay_with(const forecast::Options& options, const Trace& trace, std::optional<Bytes> limit) {
  forecast::Tracker tracker(options);
  return replay(tracker, trace, limit);
}

/// Replays with the rules alone.
inline Resource replay(const Trace& trace, std::optional<Bytes> limit, std::optional<Seconds> job_end = std::nullopt) {
  return replay_with({.job_end = job_end}, trace, limit);
}

/// The levels that the alerts went through, without repeats.
inline std::vector<Level> levels(const Resource& resource) {
  std::vector<Level> seen;
  for (const Alert& alert : resource.alerts) {
    if (seen.empty() || seen.back() != alert.level) seen.push_back(alert.level);
  }
  return seen;
}

inline std::optional<Alert> first_warning(const Resource& resource) {
  const auto found =
      std::ranges::find_if(resource.alerts, [](const Alert& alert) { return alert.level >= Level::warning; });
  return found == resource.alerts.end() ? std::nullopt : std::optional(*found);
}

}  // namespace oomcast::test
