#include "forecast/ceiling/ceiling_finder.hpp"

#include <algorithm>
#include <span>

#include "forecast/thresholds.hpp"

namespace oomcast::forecast {
namespace {

constexpr std::size_t recent_samples = 8;

/// The usage has passed a ceiling once this many samples in a row are above it.
constexpr std::size_t passing_samples = 3;

/// A loop's claim that rests on fewer surveys is a guess. It may come from a short inner loop that happened to be
/// further on each time.
constexpr std::size_t surveys_for_trust = 3;

std::optional<Estimate> by_planned_steps(const Sample& sample, const Forecast& forecast) {
  if (!forecast.steps || !forecast.growth || !sample.step || sample.step >= sample.last_step) return std::nullopt;
  const std::int64_t last_step = sample.last_step.value_or(0);
  const Bytes rise = forecast.steps->growth * static_cast<double>(last_step - *sample.step);
  return Estimate{.ceiling = {.usage = sample.used + rise,
                              .kind = BoundKind::steps,
                              .items = last_step,
                              .item_size = forecast.steps->growth,
                              .is_in_training = true},
                  .least = sample.used + rise,
                  .end = sample.time + rise / *forecast.growth};
}

}  // namespace

void CeilingFinder::add(const Survey& survey) {
  if (!clock_) return;
  bounds_.add(survey, step_);
  has_new_survey_ = true;
  if (survey.pid != 0) clock_->note_answer(survey.time);
}

void CeilingFinder::note_request(Seconds now) {
  if (!clock_ || !clock_->is_due(now)) return;
  clock_->note_request(now);
  if (now - requested_at_ >= threshold::slowest_answer) bounds_.forget_before(std::exchange(requested_at_, now));
}

void CeilingFinder::revise(const Sample& sample, bool can_be_asked, Forecast& forecast) {
  if (!can_be_asked && !sample.last_step && !claim_) return;
  remember(sample);
  const bool is_new_step = std::exchange(step_, sample.step) != sample.step;
  std::erase_if(spent_, [&](const auto& entry) { return sample.used < entry.second; });

  const bool grows = forecast.verdict == Verdict::leak && forecast.growth;
  const auto age = grows ? forecast.lasted : age_of_steep_rise(sample.time);
  if (!age) {
    clock_.reset();
  } else if (!clock_) {
    clock_.emplace(sample.time, *age);
  }
  // Growth may pause before its loop has ended.
  if (!grows && claim_ && sample.time > claim_->estimate.end) end_claim(sample);
  if (is_claim_outdated(sample, forecast)) claim_.reset();
  if (!grows) return;

  if (has_new_survey_ || is_new_step) update_claim(sample, forecast, is_new_step);
  drop_claim_if_passed(sample, forecast.lasted);
  apply_claim(sample, forecast);
  const auto& left = forecast.time_left;
  if (can_be_asked && left && clock_ && clock_->awaits_answers(sample.time, forecast.lasted, left->expected))
    forecast.convincing = false;
}

/// A fast leak gets its warning as soon as it is seen, so the job is asked before that.
std::optional<Seconds> CeilingFinder::age_of_steep_rise(Seconds now) const {
  if (std::ssize(steep_gains_) < threshold::steep_gains) return std::nullopt;
  const Seconds span = steep_gains_.back() - steep_gains_.front();
  return now - steep_gains_.back() <= span && span <= threshold::longest_steep_rise ? std::optional(span)
                                                                                    : std::nullopt;
}

void CeilingFinder::remember(const Sample& sample) {
  const Bytes gain = recent_.empty() ? Bytes() : sample.used - recent_.back().used;
  if (gain < Bytes() - threshold::least_rise) steep_gains_.clear();
  if (gain >= threshold::steep_gain) steep_gains_.push_back(sample.time);
  if (std::ssize(steep_gains_) > threshold::steep_gains) steep_gains_.erase(steep_gains_.begin());
  if (recent_.size() == recent_samples) recent_.erase(recent_.begin());
  recent_.push_back({sample.used, sample.highest()});
}

void CeilingFinder::update_claim(const Sample& sample, const Forecast& forecast, bool is_new_step) {
  const bool has_new_survey = std::exchange(has_new_survey_, false);
  const bool is_by_steps = claim_ && claim_->estimate.ceiling.kind == BoundKind::steps;
  if (claim_ && !is_by_steps && has_new_survey && !bounds_.contains(claim_->estimate.bound)) end_claim(sample);
  if (claim_ && (claim_->ended_at || (!has_new_survey && !is_by_steps))) return;

  const BytesPerSecond rate = forecast.growth.value_or(BytesPerSecond());
  const PresentGrowth growth{kind_, sample.time, sample.used, rate, forecast.lasted, sample.limit};
  auto found = has_new_survey ? bounds_.estimate(growth, spent_) : std::nullopt;
  auto planned = is_new_step ? by_planned_steps(sample, forecast) : std::nullopt;
  if (is_by_steps && claim_ && !is_new_step) planned = claim_->estimate;
  // If memory will not last for all epochs, the growth may still be a cache that is full after the present one.
  if (planned && (!found || (found->ceiling.is_in_training && growth.has_room_for(*planned)))) found = planned;
  // Once a buffer is full, the loop that filled it must not inherit its growth.
  if (!found || (claim_ && is_buffer(claim_->estimate.ceiling.kind) && !is_buffer(found->ceiling.kind))) {
    end_claim(sample);
    return;
  }
  if (clock_ && found->ceiling.kind != BoundKind::steps && found->end > sample.time) clock_->expect_change(found->end);
  claim_ = {std::move(*found), sample.used - rate * forecast.lasted, sample.used};
}

/// The claim still stands afterwards, since the forecaster takes some time to see that the growth has stopped.
void CeilingFinder::end_claim(const Sample& sample) {
  if (!claim_ || claim_->ended_at) return;
  claim_->ended_at = sample.time;
  Ceiling& ceiling = claim_->estimate.ceiling;
  spent_[claim_->estimate.bound] = (claim_->base + std::max(claim_->used, sample.used)) / 2;
  // A survey may miss a buffer for lack of time, but a loop that it lacks has ended.
  if (!is_buffer(ceiling.kind)) ceiling.usage = std::min(ceiling.usage, sample.used);
}

/// Whether a claim that has ended has nothing to do with the forecast any more.
bool CeilingFinder::is_claim_outdated(const Sample& sample, const Forecast& forecast) const {
  if (!claim_ || !claim_->ended_at) return false;
  if (forecast.verdict != Verdict::leak) return !spent_.contains(claim_->estimate.bound);
  const Seconds growing_until = sample.time - forecast.idle;
  return growing_until - *claim_->ended_at > forecast.lasted / 2;
}

void CeilingFinder::drop_claim_if_passed(const Sample& sample, Seconds age) {
  if (!claim_) return;
  const Ceiling& ceiling = claim_->estimate.ceiling;
  // After a load, a job usually takes somewhat more, as for its model. A loop that runs again gets no such allowance.
  const bool runs_again = claim_->ended_at && !is_buffer(ceiling.kind) && bounds_.contains(claim_->estimate.bound);
  const double error = runs_again ? threshold::least_share_seen : threshold::ceiling_error;
  const Bytes allowance = std::max(error * (ceiling.usage - claim_->base), threshold::least_rise);
  const Bytes room = sample.limit ? at_least_zero(*sample.limit - ceiling.usage) / 2 : allowance;
  const auto latest = std::span(recent_).last(std::min(passing_samples, recent_.size()));
  if (std::ranges::min(latest, {}, &RecentUsage::used).used <= ceiling.usage + std::min(allowance, room)) return;

  // Close to the limit, there is no time to gather new evidence.
  wants_restart_ = claim_->ended_at && !runs_again && !ceiling.is_in_training && allowance <= room &&
                   claim_->estimate.surveys >= surveys_for_trust;
  claim_.reset();
  clock_.emplace(sample.time, wants_restart_ ? 0s : age);
}

void CeilingFinder::apply_claim(const Sample& sample, Forecast& forecast) const {
  if (!claim_) return;
  Ceiling ceiling = claim_->estimate.ceiling;
  const Bytes rise = sample.used - claim_->base;
  // The job may have just freed what the loop gained, and will not gain it again.
  const Bytes in_time_left = forecast.growth.value_or(BytesPerSecond()) * (claim_->estimate.end - sample.time);
  const Bytes to_come = at_least_zero(std::min(ceiling.usage - sample.used, in_time_left));
  const Bytes peak = std::ranges::max(recent_, {}, &RecentUsage::highest).highest;
  ceiling.fits = !sample.limit || peak + (1 + threshold::ceiling_error) * to_come <= *sample.limit;
  // A loop such as `range(10**9)` is not meant to end.
  if (!ceiling.fits && rise < threshold::least_share_seen * to_come) return;
  if (ceiling.fits && ceiling.kind == BoundKind::loop && claim_->estimate.surveys < surveys_for_trust)
    ceiling.certainty = Certainty::guess;
  forecast.ceiling = ceiling;
  if (ceiling.fits || !sample.limit) {
    forecast.convincing = false;
    return;
  }
  // The first steps of a training loop warm up caches, so their growth says little about the rest.
  const Bytes least = claim_->estimate.least;
  if (forecast.convincing || !ceiling.is_excess_data() || claim_->ended_at || least <= *sample.limit) return;
  const Bytes free = *sample.limit - sample.used;
  const bool is_precise = least >= (1 - threshold::ceiling_error) * ceiling.usage;
  if (rise < (is_precise ? threshold::least_share_of_free : threshold::rough_share_of_free) * free) return;
  // The loop may be filling a cache in its first pass over the data. So only the curve can make the alert critical.
  forecast.convincing = forecast.is_tentative = true;
}

}  // namespace oomcast::forecast
