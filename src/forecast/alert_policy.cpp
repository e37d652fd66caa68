#include "forecast/alert_policy.hpp"

#include <algorithm>

#include "forecast/thresholds.hpp"

namespace oomcast::forecast {

std::optional<Alert> AlertPolicy::decide(const Sample& sample, const Forecast& forecast) {
  const Seconds now = sample.time;
  const Level level = level_for(sample, forecast);
  if (level < standing_.level) {
    const bool patient =
        ++unsupported_samples_ < threshold::timeout_samples ||
        now - supported_at_ < std::min(threshold::most_timeout, threshold::timeout_of_age * supported_age_);
    if (patient) return std::nullopt;
  }
  if (level == Level::info && standing_.level == Level::resolved &&
      forecast.lasted < threshold::age_over_withdrawn * withdrawn_age_) {
    return std::nullopt;
  }
  if (level == Level::resolved) withdrawn_age_ = std::max(withdrawn_age_, supported_age_);
  supported_at_ = now;
  supported_age_ = forecast.lasted;
  unsupported_samples_ = 0;
  if (level == standing_.level && !outdates_standing(now, forecast)) return std::nullopt;

  standing_ = {.time = now,
               .level = level,
               .forecast = forecast,
               .used = sample.used,
               .limit = sample.limit,
               .job_ends_first = job_ends_first(sample, forecast)};
  return standing_;
}

void AlertPolicy::resume(const Alert& standing) {
  standing_ = standing;
  supported_at_ = standing.time;
  supported_age_ = standing.forecast.lasted;
}

Level AlertPolicy::level_for(const Sample& sample, const Forecast& forecast) const {
  if (forecast.verdict != Verdict::leak) return Level::resolved;
  if (!forecast.time_left || job_ends_first(sample, forecast)) return Level::info;

  const auto reaches = [&](Level level, Seconds within) {
    const Seconds left = forecast.time_left->expected;
    return standing_.level >= level ? left <= threshold::level_hysteresis * within
                                    : forecast.convincing && left <= within;
  };
  const bool may_be_critical = !forecast.is_tentative || standing_.level == Level::critical;
  if (may_be_critical && reaches(Level::critical, threshold::critical_time_left)) return Level::critical;
  return reaches(Level::warning, threshold::warning_time_left) ? Level::warning : Level::info;
}

bool AlertPolicy::job_ends_first(const Sample& sample, const Forecast& forecast) const {
  if (!forecast.time_left) return false;
  const TimeLeft& left = *forecast.time_left;
  // A job that is still here after its end has had it put off.
  if (job_end_ && sample.time < *job_end_ && sample.time + left.low > *job_end_) return true;
  const auto& steps = forecast.steps;
  if (!steps || !steps->runs_out || !sample.last_step || steps->now > *sample.last_step) return false;
  return *steps->runs_out - steps->now >
         threshold::step_margin * (*sample.last_step - steps->now) + threshold::spare_steps;
}

bool AlertPolicy::outdates_standing(Seconds now, const Forecast& forecast) const {
  if (forecast.peer_evidence.says_anything() && !standing_.forecast.peer_evidence.says_anything()) return true;
  const auto& said = standing_.forecast.time_left;
  if (!said || !forecast.time_left || (standing_.level > Level::info && !forecast.convincing)) return false;
  const Seconds elapsed = now - standing_.time;
  const Seconds left = forecast.time_left->expected;
  // A job may stall at its limit, as JAX does while it waits for memory. It then still runs out at any moment.
  const Seconds promised = std::max(said->expected - elapsed, Seconds());

  // Nobody acts on an `info` alert, so it is repeated only as often as the growth doubles its age.
  const Seconds quiet = standing_.level == Level::info
                            ? standing_.forecast.lasted
                            : threshold::quiet_share * std::max({left, said->expected, standing_.forecast.lasted});
  const Seconds least_change = std::min(threshold::least_change, forecast.lasted / 2);
  return elapsed >= quiet && left > 0s && std::chrono::abs(left - promised) >= least_change &&
         (left > threshold::material_change * promised || promised > threshold::material_change * left);
}

}  // namespace oomcast::forecast
