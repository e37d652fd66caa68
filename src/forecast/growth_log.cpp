#include "forecast/growth_log.hpp"

#include <algorithm>
#include <utility>

namespace oomcast::forecast {

Forecast GrowthLog::Period::forecast_at(Seconds now) const {
  Forecast past = forecast;
  past.convincing = false;
  past.idle += std::max<Seconds>(now - end, 0s);
  return past;
}

void GrowthLog::add(const Sample& sample, const Forecast& forecast, bool is_excused) {
  start_ = start_.value_or(sample.time);
  const Seconds elapsed = sample.time - std::max(std::exchange(now_, sample.time), *start_);
  if (sample.step && !first_step_) first_step_ = *sample.step - 1;
  step_ = std::max(step_, sample.step.value_or(0));
  for (auto* const period : {&latest_, &longest_, &last_harmless_}) {
    if (*period && sample.used >= (*period)->top / 2) (*period)->held_until = sample.time;
  }
  is_growing_ = forecast.verdict == Verdict::leak;
  if (!is_growing_) return;

  const Seconds start = std::max(sample.time - forecast.idle - forecast.lasted, *start_);
  // Growth that begins late in a harmless period is something else, such as the heap settling after a cache has filled.
  if (latest_ && start >= (latest_->is_harmless() ? (latest_->start + latest_->end) / 2 : latest_->end)) close_latest();
  Period& period = latest_ ? *latest_ : latest_.emplace(Period{.start = start, .first_step = step_});
  period.seen += elapsed;
  period.start = std::min(period.start, start);
  if (forecast.steps && sample.step) period.first_step = std::min(period.first_step, forecast.steps->began);
  if (sample.used <= period.top && period.forecast.growth) return;
  period = {period.start, sample.time, sample.used, period.first_step, step_,
            forecast,     is_excused,  sample.time, period.seen};
}

void GrowthLog::close_latest() {
  if (!latest_) return;
  const Seconds length = latest_->end - latest_->start;
  step_that_explains_ = std::max(step_that_explains_, latest_->step_that_explains());
  if (latest_->is_harmless()) {
    harmless_time_ += length;
    if (!may_be_settling(*latest_)) last_harmless_ = latest_;
  } else if (latest_->may_be_leak() && (!longest_ || length > longest_->end - longest_->start)) {
    longest_ = latest_;
  }
  latest_.reset();
}

bool GrowthLog::may_be_settling(const Period& period) const {
  return last_harmless_ && period.start <= last_harmless_->end &&
         period.top <= (1 + threshold::ceiling_error) * last_harmless_->top;
}

std::optional<Forecast> GrowthLog::earlier_leak(Seconds end, bool was_cut_short) const {
  for (const auto* const period : {&latest_, &longest_}) {
    if (!*period || !(*period)->may_be_leak() || (was_cut_short && (*period)->is_harmless())) continue;
    if ((*period)->is_sustained() && !may_be_settling(**period) && is_most_of_work(**period, end, harmless_time_))
      return (*period)->forecast_at(end);
  }
  // The settling of the heap after a loop must not hide that the loop was the job's whole work.
  if (may_be_settling() && !was_cut_short && last_harmless_ && last_harmless_->may_be_leak()) {
    const Seconds other_loads = harmless_time_ - (last_harmless_->end - last_harmless_->start);
    if (last_harmless_->is_sustained() && is_most_of_work(*last_harmless_, end, other_loads))
      return last_harmless_->forecast_at(end);
  }
  return std::nullopt;
}

bool GrowthLog::is_most_of_work(const Period& period, Seconds end, Seconds other_loads) const {
  // Training that goes on without the growth shows that the growth was a load or a cache.
  const auto steps = static_cast<double>(period.last_step - period.first_step);
  if (static_cast<double>(step_ - period.last_step) > threshold::most_steps_after_leak * steps) return false;
  if (first_step_ && period.is_harmless()) return false;
  if (first_step_ && steps >= threshold::least_steps_of_leak * static_cast<double>(step_ - *first_step_)) return true;

  const Seconds length = period.end - period.start;
  const Seconds use = std::max(threshold::least_use_of_load, threshold::use_share_of_load * length);
  const auto& ceiling = period.forecast.ceiling;
  if (ceiling && !ceiling->is_in_training && period.held_until - period.end >= use) return false;
  return length >= threshold::least_time_of_leak * (end - start_.value_or(end) - other_loads);
}

std::optional<Ceiling> GrowthLog::kept_ceiling(Bytes used) const {
  const bool has_kept = latest_ && latest_->is_harmless() && used <= (1 + threshold::ceiling_error) * latest_->top;
  return has_kept ? latest_->forecast.ceiling : std::nullopt;
}

std::optional<Forecast> GrowthLog::undecided_loop(Seconds now) const {
  if (!is_growing_ || first_step_ || !latest_ || !latest_->is_harmless() || !latest_->may_be_leak())
    return std::nullopt;
  return latest_->forecast_at(now);
}

bool GrowthLog::is_all_explained() const {
  return step_ >= std::max(step_that_explains_, latest_ ? latest_->step_that_explains() : 0);
}

}  // namespace oomcast::forecast
