#include "training/scoring.hpp"

#include <algorithm>
#include <cmath>

namespace oomcast::training {
namespace {

/// A warning catches a leak if it comes this far ahead, and its time left is within this factor of the truth.
constexpr Seconds least_lead = 15min;
constexpr double most_time_factor = 3;
/// A warning is false if the job then lives this long.
constexpr Seconds refuting_time = 1h;

}  // namespace

Outcome outcome_of(const Trace& trace, std::span<const Warning> warnings) {
  if (!trace.onset) return {.is_right = warnings.empty() || trace.end() - warnings.front().time < refuting_time};
  for (const auto& [time, said] : warnings) {
    const Seconds lead = trace.end() - time;
    const Seconds expected = said ? said->expected : lead;
    if (time > *trace.onset && lead >= least_lead && expected <= most_time_factor * lead &&
        lead <= most_time_factor * expected)
      return {.leaks = true, .is_right = true, .lead = lead, .said = said};
  }
  return {.leaks = true};
}

std::vector<std::vector<Outcome>> try_detectors(std::span<const Detector> detectors, const Cases& cases,
                                                const Effort& effort) {
  std::vector<std::vector<Outcome>> by_case(cases.count);
  in_parallel(cases.count, effort, [&](std::size_t number) {
    const auto trace = cases.make(number);
    if (!trace) return;
    for (const Detector& detector : detectors) by_case[number].push_back(outcome_of(*trace, detector.warnings(*trace)));
  });
  std::vector<std::vector<Outcome>> by_detector(detectors.size());
  for (const auto& outcomes : by_case) {
    for (std::size_t i = 0; i < outcomes.size(); ++i) by_detector[i].push_back(outcomes[i]);
  }
  return by_detector;
}

Score score_of(const std::string& name, std::span<const Outcome> outcomes) {
  Score score{.name = name};
  std::vector<Seconds> leads;
  std::vector<double> errors;
  double intervals = 0;
  double covered = 0;
  for (const auto& [leaks, is_right, lead, said] : outcomes) {
    ++(leaks ? score.leaks : score.healthy);
    if (!leaks && !is_right) ++score.false_alerts;
    if (!leaks || !is_right) continue;
    ++score.caught;
    leads.push_back(lead);
    if (!said) continue;
    errors.push_back(std::abs(said->expected / lead - 1));
    if (said->low < said->high) ++intervals;
    if (said->low <= lead && lead < said->high) ++covered;
  }
  if (!leads.empty()) score.lead = quantile_of(leads, 0.5);
  if (!errors.empty()) score.time_error = quantile_of(errors, 0.5);
  if (intervals > 0) score.coverage = covered / intervals;
  return score;
}

}  // namespace oomcast::training
