#include "training/detectors.hpp"

#include <utility>

#include "forecast/tracker.hpp"

namespace oomcast::training {
namespace {

constexpr double threshold_share = 0.9;
constexpr Seconds linear_horizon = 1h;
constexpr Seconds linear_repeat = 10min;

/// A least-squares line through a window that slides.
class SlidingLine {
 public:
  /// A `weight` of -1 takes a sample out again.
  void add(const Sample& sample, double weight) {
    const double time = sample.time.count();
    count_ += weight;
    times_ += weight * time;
    usage_ += weight * sample.used.count();
    squares_ += weight * time * time;
    products_ += weight * time * sample.used.count();
  }

  /// Empty unless the line rises.
  [[nodiscard]] std::optional<Seconds> meets(Bytes limit) const {
    const double leverage = count_ * squares_ - times_ * times_;
    const double slope = count_ > 2 && leverage > 0 ? (count_ * products_ - times_ * usage_) / leverage : 0;
    if (slope <= 0) return std::nullopt;
    return Seconds((limit.count() - (usage_ - slope * times_) / count_) / slope);
  }

 private:
  double count_ = 0;
  double times_ = 0;
  double usage_ = 0;
  double squares_ = 0;
  double products_ = 0;
};

std::vector<Warning> linear_warnings(const Trace& trace, Seconds window, Seconds hold) {
  std::vector<Warning> warnings;
  SlidingLine line;
  auto oldest = trace.samples.begin();
  Seconds since = Seconds::max();
  for (const Sample& sample : trace.samples) {
    line.add(sample, 1);
    while (oldest->time <= sample.time - window) line.add(*oldest++, -1);
    const auto limit = sample.limit;
    const auto end = limit ? line.meets(*limit) : std::nullopt;
    if (!end || *end - sample.time > linear_horizon) {
      since = Seconds::max();
      continue;
    }
    since = std::min(since, sample.time);
    const Seconds left = *end - sample.time;
    if (sample.time - since >= hold && (warnings.empty() || sample.time - warnings.back().time >= linear_repeat))
      warnings.push_back({sample.time, TimeLeft{left, left, left}});
  }
  return warnings;
}

std::vector<Warning> threshold_warnings(const Trace& trace) {
  std::vector<Warning> warnings;
  bool was_over = false;
  for (const Sample& sample : trace.samples) {
    const bool is_over = sample.limit && sample.used > threshold_share * *sample.limit;
    if (!std::exchange(was_over, is_over) && is_over) warnings.push_back({sample.time});
  }
  return warnings;
}

}  // namespace

Detector engine_detector(forecast::EngineChoice engine, const forecast::SharedModel& model) {
  return {std::string(name_of(engine)), [=](const Trace& trace) {
            forecast::Tracker tracker({.engine = engine, .model = model});
            const Series series{trace.kind == Kind::gpu ? SeriesId::of({}) : host_memory};
            std::vector<Warning> warnings;
            for (const Sample& sample : trace.samples) {
              if (const auto alert = tracker.observe(series, sample); alert && alert->level >= Level::warning)
                warnings.push_back({alert->time, alert->forecast.time_left});
            }
            return warnings;
          }};
}

Detector threshold_detector() { return {"above 90%", threshold_warnings}; }

Detector linear_detector(Seconds window, Seconds hold) {
  const auto minutes = [](Seconds time) { return std::to_string(std::lround(time / 1min)) + "m"; };
  return {"predict_linear " + minutes(window) + " for " + minutes(hold),
          [=](const Trace& trace) { return linear_warnings(trace, window, hold); }};
}

}  // namespace oomcast::training
