#include "forecast/alert_policy.hpp"

#include <algorithm>

#include "forecast/thresholds.hpp"

namespace oomcast::forecast {

std::optional<Alert> AlertPolicy::decide(const Sample& sample, const Forecast& forecast, Reason reason) {
  const Seconds now = sample.time;
  const Level level = level_for(sample, forecast);
  if (level == Level::resolved) reason = current_.reason;
  const bool takes_blame_back = level == current_.level && current_.warns_of_neighbours() && reason == Reason::growth;
  if (level < current_.level || takes_blame_back) {
    const bool must_wait =
        ++unsupported_samples_ < threshold::timeout_samples ||
        now - supported_at_ < std::min(threshold::most_timeout, threshold::timeout_of_age * supported_age_);
    if (must_wait) return std::nullopt;
  }
  const bool is_known_not_to_fit = forecast.ceiling && !forecast.ceiling->fits && forecast.convincing;
  if (level == Level::info && current_.level == Level::resolved && !is_known_not_to_fit &&
      forecast.lasted < std::max(info_age_, threshold::age_over_withdrawn * withdrawn_age_)) {
    return std::nullopt;
  }
  if (level == Level::resolved) withdrawn_age_ = std::max(withdrawn_age_, supported_age_);
  supported_at_ = now;
  supported_age_ = forecast.lasted;
  unsupported_samples_ = 0;
  if (level == current_.level && reason == current_.reason && !is_outdated(now, forecast)) return std::nullopt;

  current_ = {.time = now,
              .level = level,
              .forecast = forecast,
              .used = sample.used,
              .limit = sample.limit,
              .job_ends_first = job_ends_first(sample, forecast),
              .reason = reason};
  return current_;
}

Alert AlertPolicy::closing_alert(const Sample& sample, const Forecast& forecast) const {
  return {sample.time, Level::info, forecast, sample.used, sample.limit, job_ends_first(sample, forecast)};
}

void AlertPolicy::resume(const Alert& alert) {
  current_ = alert;
  supported_at_ = alert.time;
  supported_age_ = alert.forecast.lasted;
}

Level AlertPolicy::level_for(const Sample& sample, const Forecast& forecast) const {
  if (forecast.verdict != Verdict::leak) return Level::resolved;
  if (!forecast.time_left || job_ends_first(sample, forecast)) return Level::info;

  const auto reaches = [&](Level level, Seconds within) {
    const Seconds left = forecast.time_left->expected;
    return current_.level >= level ? left <= threshold::level_hysteresis * within
                                   : forecast.convincing && left <= within;
  };
  const bool may_be_critical = !forecast.is_tentative || current_.level == Level::critical;
  if (may_be_critical && reaches(Level::critical, threshold::critical_time_left)) return Level::critical;
  return reaches(Level::warning, threshold::warning_time_left) ? Level::warning : Level::info;
}

bool AlertPolicy::job_ends_first(const Sample& sample, const Forecast& forecast) const {
  if (!forecast.time_left) return false;
  if (forecast.ceiling && forecast.ceiling->fits) return true;
  // If the job still runs after its planned end, that end has been postponed.
  return job_end_ && sample.time < *job_end_ && sample.time + forecast.time_left->low > *job_end_;
}

bool AlertPolicy::is_outdated(Seconds now, const Forecast& forecast) const {
  if (forecast.peer_evidence.is_informative() && !current_.forecast.peer_evidence.is_informative()) return true;
  const auto& announced = current_.forecast.time_left;
  if (!announced || !forecast.time_left || (current_.level > Level::info && !forecast.convincing)) return false;
  const Seconds elapsed = now - current_.time;
  const Seconds left = forecast.time_left->expected;
  // A job may stall at its limit, as JAX does while it waits for memory. It can then still fail at any moment.
  const Seconds announced_left = std::max(announced->expected - elapsed, Seconds());

  // Nobody acts on an `info` alert, so it is repeated only when the growth's age has doubled.
  const Seconds quiet = current_.level == Level::info
                            ? current_.forecast.lasted
                            : threshold::quiet_share * std::max({left, announced->expected, current_.forecast.lasted});
  const Seconds least_change = std::min(threshold::least_change, forecast.lasted / 2);
  return elapsed >= quiet && left > 0s && std::chrono::abs(left - announced_left) >= least_change &&
         (left > threshold::material_change * announced_left || announced_left > threshold::material_change * left);
}

void ExitFilter::observe(const Sample& sample, const Forecast& forecast) {
  const Seconds start = start_ ? *start_ : start_.emplace(sample.time);
  if (!exiting_ && !has_ended_ && sample.used < (1 - threshold::exit_fall) * latest_.sample.used) {
    before_fall_ = latest_;
    samples_since_fall_ = 0;
    exiting_ = true;
  }
  if (exiting_ || has_ended_) {
    const Sample& before = before_fall_.sample;
    const Seconds least = before_fall_.forecast.convincing ? threshold::least_exit_time : Seconds();
    const Seconds longest =
        std::clamp(threshold::exit_share_of_run * (sample.time - start), least, threshold::exit_time);
    const bool in_time =
        exiting_ && (++samples_since_fall_ <= threshold::exit_samples || sample.time - before.time <= longest);
    exiting_ = in_time && sample.used < before.used;
    // A live series ends with its job, but a log may continue long after the job.
    has_ended_ = sample.source == Source::log && sample.used <= threshold::idle_share * before.used;
  }
  latest_ = {sample, forecast};
}

}  // namespace oomcast::forecast
