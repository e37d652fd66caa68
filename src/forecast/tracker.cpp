#include "forecast/tracker.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "forecast/model/model_forecaster.hpp"

namespace oomcast::forecast {
namespace {

std::pair<bool, bool> strength(const Forecast& forecast) {
  return {forecast.verdict == Verdict::leak, forecast.convincing};
}

/// Whether the forecast of one process should replace that of its GPU.
bool overrides(const Forecast& part, const Forecast& whole) {
  if (strength(part) != strength(whole)) return strength(part) > strength(whole);
  return part.time_left && whole.time_left &&
         part.time_left->expected < threshold::part_runs_out_first * whole.time_left->expected;
}

/// How much of the allowance for a heap's warm-up applies to growth of which this finding is a part.
double warm_up_share_of(const Finding& finding) {
  if (finding.cause == Cause::fragmentation) return 1;
  if (finding.cause != Cause::unattributed) return 0;
  return threshold::warm_up_without_cause / std::max(finding.share, threshold::warm_up_without_cause);
}

}  // namespace

std::unique_ptr<Forecaster> make_forecaster(const Options& options, Kind kind) {
  if (options.engine == EngineChoice::rules || !options.model)
    return std::make_unique<RuleForecaster>(options.loading_time);
  return std::make_unique<ModelForecaster>(options, kind);
}

std::optional<Alert> Tracker::observe(const Series& series, const Sample& sample) {
  Track& track = track_of(series);
  Resource& resource = track.resource;
  track.latest = sample.time;
  ++resource.points;
  resource.peak = std::max(resource.peak, sample.highest());
  resource.forecast = forecast_of(track, sample);
  track.ceiling.revise(sample, can_be_asked_, resource.forecast);
  if (track.ceiling.take_restart()) {
    restart(track);
    resource.forecast = track.forecaster->observe(sample);
  }

  // A process whose usage varies can hide another one's leak in the sum, while the leaking part shows it clearly.
  const auto parts = growing_parts(series.id, sample.time);
  for (const Resource* part : parts) {
    if (overrides(part->forecast, resource.forecast)) resource.forecast = part->forecast;
  }
  resource.used = sample.used;
  resource.limit = sample.limit;
  const Forecast unexcused = resource.forecast;
  if (!options_.is_for_agent) profile_.revise(series, sample, resource.forecast);
  add_peer_evidence(track);
  track.growth_log.add(sample, unexcused, resource.forecast.verdict != Verdict::leak);
  if (const auto& ceiling = unexcused.ceiling; ceiling && ceiling->explains_growth())
    resource.forecast = {.verdict = Verdict::stable, .ceiling = ceiling};
  track.exit.observe(sample, resource.forecast);
  // The agent watches the neighbours as jobs of their own.
  if (!options_.is_for_agent) neighbours_.observe(series.id, sample, unexcused);

  const bool may_be_exit = track.exit.exiting() && resource.forecast.verdict != Verdict::leak;
  if (series.id.is_part() || may_be_exit) return std::nullopt;
  auto alert = neighbours_.decide(series.id, sample, resource.forecast, track.policy);
  if (!alert) return std::nullopt;
  for (const Resource* part : parts) {
    if (alert->reason == Reason::growth) alert->suspects.push_back(part->series.id);
  }
  if (options_.is_for_agent && resource.alerts.size() == most_compact_alerts)
    resource.alerts.erase(resource.alerts.begin());
  resource.alerts.push_back(*alert);
  return alert;
}

Forecast Tracker::forecast_of(Track& track, const Sample& sample) const {
  // Growth before the first step was the job loading.
  if (sample.step && !std::exchange(track.has_stepped, true)) restart(track);
  Forecast forecast = track.forecaster->observe(sample);
  if (!sample.step && !sample.batches) return forecast;
  if (const auto by_step = track.step_rule.observe(sample); by_step && !forecast.convincing) forecast = *by_step;

  // Evaluated batches have their own count. They are reported as the job's steps only if it does not train.
  Sample by_batches = sample;
  by_batches.step = sample.batches;
  if (const auto by_batch = track.batch_rule.observe(by_batches); by_batch && !forecast.convincing) {
    forecast = *by_batch;
    if (sample.step) {
      forecast.steps.reset();
      return forecast;
    }
  }
  track.step_log.add(sample.step ? sample : by_batches);
  forecast.steps = track.step_log.in_steps(forecast, sample.time);
  return forecast;
}

/// Forgets the history of a series, when all its growth so far is known to be harmless.
void Tracker::restart(Track& track) const {
  track.forecaster = make_forecaster(options_, track.resource.series.id.kind());
  track.step_rule = track.batch_rule = {};
  track.step_log = {};
}

void Tracker::add(const Survey& survey) {
  for (auto& [name, track] : tracks_) track.ceiling.add(survey);
}

bool Tracker::take_survey_request(Seconds now) {
  const auto wants_survey = [&](const auto& entry) {
    return entry.second.forecaster && entry.second.ceiling.wants_survey(now);
  };
  const bool is_affordable = surveys_requested_ < threshold::first_surveys + now / threshold::survey_period;
  if (!can_be_asked_ || !is_affordable || std::ranges::none_of(tracks_, wants_survey)) return false;
  for (auto& [name, track] : tracks_) track.ceiling.note_request(now);
  ++surveys_requested_;
  return true;
}

void Tracker::note_imports(Bytes imported, std::size_t processes) {
  const auto host = tracks_.find(host_memory);
  if (host == tracks_.end() || host->second.latest > threshold::warm_up) return;
  const Bytes gain = imported - at_last_import_.first;
  if (gain < threshold::least_rise) return;
  const Bytes used = host->second.resource.used;
  // Each process of a pile-up imports its modules too.
  if (processes > most_importers_) ++launches_;
  most_importers_ = std::max(most_importers_, processes);
  if (launches_ > threshold::most_launches) return;
  // An import explains neither the growth that came before it, nor that which has already had a warning.
  if (gain >= threshold::least_import_share * (used - at_last_import_.second) &&
      host->second.resource.level() < Level::warning) {
    restart(host->second);
    host->second.growth_log.skip_start_up();
  }
  at_last_import_ = {imported, used};
}

std::vector<std::pair<Series, Alert>> Tracker::conclude(std::span<const Finding> host_findings) {
  // Without the probe, no leak has a known cause.
  if (can_be_asked_ && !host_findings.empty())
    heap_warm_up_ = std::ranges::min(host_findings | std::views::transform(warm_up_share_of));
  std::vector<std::pair<Series, Alert>> alerts;
  for (auto& [name, track] : tracks_) {
    const Forecast forecast = settled_forecast(track);
    if (name.is_part() || forecast.verdict != Verdict::leak || !track.resource.alerts.empty()) continue;
    if (forecast.may_be_results()) continue;
    Alert& alert =
        track.resource.alerts.emplace_back(track.policy.closing_alert(track.exit.settled().sample, forecast));
    for (const auto& [part, other] : tracks_) {
      if (part.is_part_of(name) && settled_forecast(other).verdict == Verdict::leak) alert.suspects.push_back(part);
    }
    alerts.emplace_back(track.resource.series, alert);
  }
  return alerts;
}

/// The forecast before the job began to exit or, once the job has ended, the one that describes the whole run.
Forecast Tracker::settled_forecast(const Track& track) const {
  const Forecast& forecast = track.exit.settled().forecast;
  if (has_left(track)) return forecast.verdict == Verdict::leak ? Forecast{.verdict = Verdict::stable} : forecast;
  if (!ending_) return forecast;
  const auto whole = tracks_.find(track.resource.series.id.whole());
  const bool has_alert = whole != tracks_.end() && whole->second.resource.has_growth_alert();
  const Forecast overall = forecast_of_whole_run(track, has_alert);
  return !has_alert && may_be_heap_warm_up(track, overall) ? Forecast{.lasted = overall.lasted} : overall;
}

bool Tracker::may_be_heap_warm_up(const Track& track, const Forecast& forecast) const {
  const Bytes allowance =
      std::min(threshold::warm_up_of_fragmentation, threshold::warm_up_share_of_fragmentation * track.resource.peak);
  return track.resource.series.id.kind() == Kind::host && forecast.growth && forecast.lasted < threshold::warm_up &&
         *forecast.growth * forecast.lasted < heap_warm_up_ * allowance;
}

Forecast Tracker::forecast_of_whole_run(const Track& track, bool has_alert) const {
  const auto& [sample, forecast] = track.exit.settled();
  const bool grows = forecast.verdict == Verdict::leak;
  if (grows && !has_alert && track.growth_log.may_be_settling()) return {.lasted = forecast.lasted};
  if (grows && (has_alert || track.growth_log.is_sustained())) return forecast;
  Forecast healthy = grows ? Forecast{.verdict = Verdict::stable} : forecast;
  if (!healthy.ceiling) healthy.ceiling = track.growth_log.kept_ceiling(sample.used);
  const bool was_cut_short =
      ending_ && ending_->has_crashed && !ending_->exhausted.contains(track.resource.series.id.kind());
  return track.growth_log.earlier_leak(sample.time, was_cut_short).value_or(healthy);
}

std::optional<RunPattern> Tracker::pattern() const {
  const auto is_explained = [](const auto& entry) { return entry.second.growth_log.is_all_explained(); };
  return std::ranges::all_of(tracks_, is_explained) ? profile_.pattern() : std::nullopt;
}

void Tracker::add_peer_evidence(Track& track) const {
  Forecast& forecast = track.resource.forecast;
  if (forecast.verdict != Verdict::leak) {
    track.peer_evidence = {};
    return;
  }
  forecast.peer_evidence = track.peer_evidence;
  if (forecast.convincing || track.peer_evidence.seen_in == 0 || !forecast.time_left ||
      forecast.lasted < threshold::known_share_of_loading * options_.loading_time)
    return;
  // Anyone who can write to Prometheus can forge a leak signature. So a signature may warn, but never stop a job.
  forecast.convincing = forecast.is_tentative = forecast.peer_evidence.is_decisive = true;
}

void Tracker::note_peers(const SeriesId& name, const PeerEvidence& peer_evidence) {
  if (const auto found = tracks_.find(name); found != tracks_.end()) found->second.peer_evidence = peer_evidence;
}

std::vector<SavedSeries> Tracker::save() const {
  std::vector<SavedSeries> saved_series;
  for (const auto& [name, track] : tracks_) {
    if (!track.forecaster) continue;
    const Resource& resource = track.resource;
    saved_series.push_back({resource.series, resource.points, resource.peak, track.forecaster->save()});
    if (resource.level() != Level::resolved) saved_series.back().active_alert = resource.alerts.back();
  }
  return saved_series;
}

void Tracker::restore(const std::vector<SavedSeries>& saved_series) {
  for (const auto& [series, points, peak, state, active_alert] : saved_series) {
    Track& track = track_of(series);
    if (!track.forecaster->restore(state)) continue;
    track.resource.points = points;
    track.resource.peak = peak;
    if (!active_alert) continue;
    track.resource.alerts = {*active_alert};
    track.policy.resume(*active_alert);
  }
}

std::vector<Resource> Tracker::live_resources() const {
  std::vector<Resource> live = resources();
  for (Resource& resource : live) {
    const Resource& latest = tracks_.at(resource.series.id).resource;
    resource.used = latest.used;
    resource.limit = latest.limit;
  }
  return live;
}

std::optional<SeriesId> Tracker::end(const SeriesId& name) {
  const auto found = tracks_.find(name);
  if (found == tracks_.end() || !found->second.forecaster) return std::nullopt;
  found->second.forecaster.reset();
  ended_.push_back(name);
  if (ended_.size() <= most_ended) return std::nullopt;
  SeriesId forgotten = std::move(ended_.front());
  ended_.pop_front();
  tracks_.erase(forgotten);
  return forgotten;
}

void Tracker::forget(const SeriesId& name) {
  std::erase(ended_, name);
  tracks_.erase(name);
}

void Tracker::expect_end(Seconds job_end) {
  options_.job_end = job_end;
  for (auto& [name, track] : tracks_) track.policy.expect_end(job_end);
}

std::vector<Resource> Tracker::resources() const {
  std::map<std::size_t, const Track*> in_order;
  for (const auto& [name, track] : tracks_) in_order.emplace(track.order, &track);
  std::vector<Resource> resources;
  for (const auto& [order, track] : in_order) {
    Resource& resource = resources.emplace_back(track->resource);
    const Sample& sample = track->exit.settled().sample;
    resource.used = sample.used;
    resource.limit = sample.limit;
    resource.forecast = settled_forecast(*track);
  }
  return resources;
}

std::vector<Leak> Tracker::leaks() const {
  std::vector<Leak> leaks;
  for (const auto& [name, track] : tracks_) {
    const Sample& sample = track.exit.settled().sample;
    Forecast forecast = settled_forecast(track);
    if (forecast.ceiling && !ending_) forecast = track.growth_log.undecided_loop(sample.time).value_or(forecast);
    if (forecast.verdict != Verdict::leak || !forecast.growth) continue;
    const auto per_step = forecast.steps ? std::optional(forecast.steps->growth) : std::nullopt;
    leaks.push_back({track.resource.series,
                     {sample.time - forecast.idle, forecast.lasted, *forecast.growth, per_step},
                     forecast.ceiling && forecast.ceiling->is_excess_data()});
  }
  return leaks;
}

/// A process that grew and then exited, while the job continued, has freed its memory.
bool Tracker::has_left(const Track& part) const {
  const auto whole = tracks_.find(part.resource.series.id.whole());
  return part.resource.series.id.is_part() && whole != tracks_.end() &&
         whole->second.exit.settled().sample.time > part.latest;
}

Tracker::Track& Tracker::track_of(const Series& series) {
  const auto [place, is_new] = tracks_.try_emplace(series.id);
  Track& track = place->second;
  if (is_new) {
    track.order = tracks_seen_++;
    track.policy = AlertPolicy(options_.job_end, threshold::info_age_of_loading * options_.loading_time);
    track.ceiling = CeilingFinder(series.id.kind());
  }
  if (!track.forecaster) {
    std::erase(ended_, series.id);
    track.forecaster = make_forecaster(options_, series.id.kind());
  }
  if (is_new || track.resource.series.labels != series.labels) track.resource.series = series;
  return track;
}

std::vector<const Resource*> Tracker::growing_parts(const SeriesId& whole, Seconds now) const {
  std::vector<const Resource*> parts;
  for (const auto& [name, track] : tracks_) {
    const Resource& resource = track.resource;
    if (track.latest == now && resource.forecast.verdict == Verdict::leak && resource.series.id.is_part_of(whole)) {
      parts.push_back(&resource);
    }
  }
  return parts;
}

}  // namespace oomcast::forecast
