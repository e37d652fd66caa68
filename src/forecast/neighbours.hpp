// Forecasts the memory that processes outside the job take from it.
#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "data/tick.hpp"
#include "forecast/alert_policy.hpp"
#include "forecast/rules/rule_forecaster.hpp"

namespace oomcast::forecast {

/// Follows `Sample::others` with the same rules as a job's own memory, so a neighbour's short load raises nothing. A
/// series costs no forecaster until what the others hold has risen.
class Neighbours {
 public:
  explicit Neighbours(Seconds loading_time) : loading_time_(loading_time) {}

  /// Call this with every sample. `own` is the forecast of the job's own usage.
  void observe(const SeriesId& series, const Sample& sample, const Forecast& own);

  /// Asks `policy` for the alert of the last sample. It is about the neighbours if they are what takes the headroom.
  std::optional<Alert> decide(const SeriesId& series, const Sample& sample, const Forecast& own, AlertPolicy& policy);

  /// The searches for the growing process that have become due since the last call.
  std::vector<NeighbourSearch> take_searches() { return std::exchange(searches_, {}); }

  /// Takes the result of a search.
  void note(const SeriesId& series, const Neighbour& fastest);

 private:
  struct State {
    Bytes lowest;
    std::optional<RuleForecaster> forecaster;
    std::optional<Forecast> forecast;  ///< Set while the neighbours grow, and faster than the job.
    std::optional<Seconds> searched_at;
    int searches = 0;  ///< During the present growth.
    std::optional<Neighbour> fastest;
    std::optional<Neighbour> named;  ///< In the last alert.
  };

  void search_if_due(const SeriesId& series, Seconds now, const Forecast& forecast, State& state);

  Seconds loading_time_;
  std::map<SeriesId, State> states_;
  std::vector<NeighbourSearch> searches_;
};

}  // namespace oomcast::forecast
