#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analyzer/pipeline.hpp"
#include "forecast/thinner.hpp"

namespace oomcast::analyzer {

/// Puts a log's readings through the pipeline: all of the first so many, and the rest thinned.
class LogReplay {
 public:
  static constexpr std::int64_t unthinned_readings = 250'000;

  explicit LogReplay(const forecast::Options& options) : pipeline_(options) {}

  void take(const Reading& reading);
  Report finish(std::vector<std::string> notices);

 private:
  struct Lane {
    Series series;
    Seconds start{};
    forecast::Thinner thinner;
  };

  Pipeline pipeline_;
  std::map<SeriesId, Lane> lanes_;
  std::int64_t readings_ = 0;
};

}  // namespace oomcast::analyzer
