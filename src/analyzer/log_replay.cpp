#include "analyzer/log_replay.hpp"

#include <fmt/format.h>

namespace oomcast::analyzer {

void LogReplay::take(const Reading& reading) {
  const auto& [series, sample] = reading;
  const auto [place, is_new] = lanes_.try_emplace(series.id);
  Lane& lane = place->second;
  if (is_new) lane = {series, sample.time};
  if (++readings_ <= unthinned_readings || is_new) {
    pipeline_.take(reading);
  } else if (const auto merged = lane.thinner.take(sample, sample.time - lane.start)) {
    pipeline_.take(Reading{series, *merged});
  }
}

Report LogReplay::finish(std::vector<std::string> notices) {
  for (auto& [name, lane] : lanes_) {
    if (const auto last = lane.thinner.flush()) pipeline_.take(Reading{lane.series, *last});
  }
  if (readings_ > unthinned_readings) {
    notices.push_back(fmt::format(
        "after the first {} samples, those of quiet stretches were merged for forecasting; no peak was lost",
        unthinned_readings));
  }
  pipeline_.take(Observation{.notices = std::move(notices)});
  Report report = pipeline_.report();
  for (Resource& resource : report.resources) resource.points += lanes_.at(resource.series.id).thinner.merged();
  return report;
}

}  // namespace oomcast::analyzer
