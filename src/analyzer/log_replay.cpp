#include "analyzer/log_replay.hpp"

#include <fmt/format.h>

namespace oomcast::analyzer {

void LogReplay::take(const Reading& reading) {
  const auto& [series, sample] = reading;
  const auto [place, is_new] = series_.try_emplace(series.id);
  Thinned& thinned = place->second;
  if (is_new) thinned = {series, sample.time};
  if (++readings_ <= unthinned_readings || is_new) {
    step(series, sample);
  } else if (const auto merged = thinned.thinner.take(sample, sample.time - thinned.start)) {
    step(series, *merged);
  }
}

void LogReplay::step(const Series& series, const Sample& sample) {
  tick_.time = sample.time;
  tick_.readings.front().series = series;
  tick_.readings.front().sample = sample;
  analyzer_.step(tick_);
}

Report LogReplay::finish(std::vector<std::string> notices) {
  for (auto& [id, thinned] : series_) {
    if (const auto last = thinned.thinner.flush()) step(thinned.series, *last);
  }
  if (readings_ > unthinned_readings) {
    notices.push_back(fmt::format(
        "after the first {} samples, those of quiet stretches were merged for forecasting; no peak was lost",
        unthinned_readings));
  }
  analyzer_.step({.notices = std::move(notices)});
  Report report = analyzer_.report();
  for (Resource& resource : report.resources) resource.points += series_.at(resource.series.id).thinner.merged();
  return report;
}

}  // namespace oomcast::analyzer
