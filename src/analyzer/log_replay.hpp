#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analyzer/job_analyzer.hpp"
#include "forecast/thinner.hpp"

namespace oomcast::analyzer {

/// Gives a log's readings to an analyzer as ticks. Beyond the first so many, quiet stretches are merged for speed.
class LogReplay {
 public:
  static constexpr std::int64_t unthinned_readings = 250'000;

  explicit LogReplay(const forecast::Options& options) : analyzer_(options) {}

  void take(const Reading& reading);
  Report finish(std::vector<std::string> notices);

 private:
  struct Thinned {
    Series series;
    Seconds start{};
    forecast::Thinner thinner;
  };

  void step(const Series& series, const Sample& sample);

  JobAnalyzer analyzer_;
  Tick tick_{.readings = {Reading()}};  ///< A member only so that its memory is reused.
  std::map<SeriesId, Thinned> series_;
  std::int64_t readings_ = 0;
};

}  // namespace oomcast::analyzer
