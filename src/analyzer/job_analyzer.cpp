#include "analyzer/job_analyzer.hpp"

#include <algorithm>
#include <csignal>
#include <ranges>
#include <utility>

#include "data/outcome.hpp"

namespace oomcast::analyzer {
namespace {

/// Without the exit status, it is unknown whether a job that outlived a killed process has failed. The kill then counts
/// only if the job ended within this time of it.
constexpr Seconds same_moment = 2s;

/// Whether the kernel's OOM killer ended the job. `now` is the time of the end.
bool was_oom_killed(const JobEnd& end, Seconds now, std::span<const Event> events) {
  if (end.state != RunState::finished || end.code == 0) return false;
  // A shell reports a child that was sent SIGKILL with this code.
  if ((end.signal == SIGKILL || end.code == 128 + SIGKILL) && end.had_recent_oom_kill) return true;
  const Event* const kill = last_fatal_oom(events, Kind::host);
  const bool is_timing_loose = end.code || end.signal || end.is_noticed_late;
  return kill != nullptr && now - kill->time < (is_timing_loose ? death_delay : same_moment);
}

/// What is known about the failed GPU allocation that the job's last output mentions.
std::optional<GpuOom> last_gpu_oom(std::span<const Event> events, std::span<const Leak> leaks) {
  // One rank may recover from an error that has ended another rank.
  if (const Event* const fatal = last_fatal_oom(events, Kind::gpu)) return fatal->gpu_oom;
  for (const Event& event : events | std::views::reverse) {
    if (event.gpu_oom) return event.gpu_oom;
  }
  const auto growth = diagnose::growth_on(std::nullopt, leaks);
  return growth ? std::optional(GpuOom{.cause = growth->cause}) : std::nullopt;
}

}  // namespace

JobAnalyzer::JobAnalyzer(const forecast::Options& options)
    : is_for_agent_(options.is_for_agent),
      tracker_(options),
      builder_(options.is_for_agent ? CurveStore::compact : CurveStore::Detail()) {
  if (!options.candidate) return;
  forecast::Options shadowed = options;
  shadowed.model = options.candidate;
  if (options.engine == forecast::EngineChoice::rules) shadowed.engine = forecast::EngineChoice::automatic;
  const bool has_model = options.model && options.engine != forecast::EngineChoice::rules;
  const std::string active = has_model ? options.model->id : std::string(name_of(Engine::rules));
  shadow_ = std::make_unique<ShadowTracker>(forecast::Tracker(shadowed), Shadow{active, options.candidate->id});
}

Decisions JobAnalyzer::step(const Tick& tick) {
  Decisions decisions;
  now_ = std::max(now_, tick.time);

  // Store the evidence.
  if (is_for_agent_ && tick.is_sample && !tick.evidence) diagnosis_.reset();
  if (!diagnosis_ && (tick.evidence || tick.hooks || !tick.new_sites.empty()))
    diagnosis_ = std::make_unique<Diagnosis>();
  if (diagnosis_) diagnosis_->observe(tick);
  update_series(tick, decisions);
  builder_.add(tick);
  for (const Event& event : tick.events) add_event(event, decisions);
  if (tick.hooks) judge_hooks(tick, *tick.hooks, decisions);

  // Forecast.
  forecast_all(tick, decisions);
  review_incident(tick, decisions);
  if (tick.explanation) explanation_ = *tick.explanation;
  if (tick.end) conclude(*tick.end, tick.explanation, decisions);

  // Diagnose.
  if (diagnosis_) {
    const bool has_answer = !tick.symbols.empty() || !tick.ranks.empty();
    const bool must_show_cause = !awaits_answer_ && std::ranges::any_of(held_alerts_, &RaisedAlert::shows_findings);
    const bool needs_findings = has_answer || must_show_cause || tick.end;
    if (tick.is_sample) {
      diagnosis_->review(tick.time, tracker_.leaks(), needs_findings, decisions.requests);
    } else if (needs_findings) {
      diagnosis_->refresh(tracker_.leaks(), decisions.requests);
    }
  }
  is_cause_review_due_ = is_cause_review_due_ || tick.is_sample;
  awaits_answer_ = decisions.requests.needs_answer();
  if (!awaits_answer_) release_alerts(decisions);
  return decisions;
}

void JobAnalyzer::update_series(const Tick& tick, Decisions& decisions) {
  if (tick.planned_end) {
    tracker_.expect_end(*tick.planned_end);
    if (shadow_) shadow_->tracker.expect_end(*tick.planned_end);
  }
  for (const auto& [series, evidence] : tick.peers) tracker_.note_peers(series, evidence);
  for (const auto& [series, neighbour] : tick.neighbours) {
    tracker_.neighbours().note(series, neighbour);
    if (shadow_) shadow_->tracker.neighbours().note(series, neighbour);
  }
  for (const SeriesId& series : tick.ended) {
    if (shadow_) shadow_->tracker.end(series);
    if (const auto forgotten = tracker_.end(series)) builder_.forget(*forgotten);
  }
  for (const SeriesId& series : tick.dropped) {
    for (const RaisedAlert& active : active_alerts()) {
      if (active.series.id != series) continue;
      const Alert& last = active.alert;
      raise(active.series, {now_, Level::resolved, {Verdict::stable}, last.used, last.limit}, decisions);
    }
    tracker_.forget(series);
    builder_.forget(series);
  }
}

void JobAnalyzer::judge_hooks(const Tick& tick, const HookInput& hooks, Decisions& decisions) {
  if (std::ranges::any_of(hooks.reports, &HookReport::is_from_loop)) incident_.note_loop(tick.time);
  for (const GpuFailure& failure : hooks.gpu_failures) gpu_ooms_.add(failure, hooks.states, tracker_.leaks());
  for (const Event& event : gpu_ooms_.review(tick.time, hooks.states)) add_event(event, decisions);
}

void JobAnalyzer::forecast_all(const Tick& tick, Decisions& decisions) {
  const auto add_evidence = [&](forecast::Tracker& tracker) {
    for (const Survey& survey : tick.surveys) tracker.add(survey);
    if (!diagnosis_ || !tick.evidence || tick.evidence->probed.empty()) return;
    tracker.expect_surveys();
    tracker.note_imports(diagnosis_->imported(), tick.evidence->probed.size());
  };
  add_evidence(tracker_);
  if (shadow_) add_evidence(shadow_->tracker);
  for (const auto& [series, sample] : tick.readings) forecast(series, sample, decisions);

  decisions.requests.survey = tick.is_sample && tracker_.take_survey_request(tick.time);
  decisions.requests.neighbours = tracker_.neighbours().take_searches();
  if (tracker_.has_excused_growth()) builder_.add_notice(excused_growth_notice);
  // The candidate gets only the answers to the active model's requests.
  if (shadow_) shadow_->tracker.neighbours().take_searches();
}

void JobAnalyzer::forecast(const Series& series, const Sample& measured, Decisions& decisions) {
  Sample sample = measured;
  builder_.add_activity(series.id, sample.activity);
  if (const auto alert = shadow_ ? shadow_->tracker.observe(series, sample) : std::nullopt)
    shadow_->alerts.alerts.push_back({series.id, alert->time, alert->level, alert->forecast});

  if (const auto alert = tracker_.observe(series, sample)) raise(series, *alert, decisions);
}

void JobAnalyzer::raise(const Series& series, const Alert& alert, Decisions& decisions) {
  const RaisedAlert raised{
      .series = series,
      .alert = alert,
      .shows_findings = cause_policies_[series.id.explained_by()].shows_with_alert(series.id, alert),
      .opens_incident = incident_.take(series, alert)};
  if (raised.opens_incident) decisions.rescue = raised;
  held_alerts_.push_back(raised);
}

void JobAnalyzer::review_incident(const Tick& tick, Decisions& decisions) {
  if (is_for_agent_ || !incident_.is_open() || !(tick.is_sample || decisions.rescue)) return;
  incident_.update(tick.time, tracker_.resources());
  decisions.retries_rescue = tick.can_retry_rescue && incident_.confirms_retry();
}

void JobAnalyzer::add_event(const Event& event, Decisions& decisions) {
  builder_.add(event);
  if (!event.was_caught()) decisions.events.push_back(event);
}

/// Whether a failed GPU allocation ended the job depends on the job's last output. What that output means depends in
/// turn on why the allocation failed, so the output may have to be read a second time.
void JobAnalyzer::conclude(const JobEnd& end, const std::optional<Explanation>& explanation, Decisions& decisions) {
  end_state_ = end.state;
  exit_ = {end.code, end.signal, was_oom_killed(end, now_, builder_.events())};
  forecast::Ending ending{.has_crashed = exit_.has_crashed()};
  if (exit_.oom_killed) ending.exhausted.insert(Kind::host);
  for (const Problem& problem : explanation_.problems) {
    if (const auto kind = kind_of_memory_in(problem)) ending.exhausted.insert(*kind);
  }
  const bool blames_gpu = ending.exhausted.contains(Kind::gpu);
  tracker_.end_job(std::move(ending));
  if (diagnosis_) diagnosis_->refresh(tracker_.leaks(), decisions.requests);
  for (const auto& [series, alert] : tracker_.conclude(findings_about({host_memory}))) raise(series, alert, decisions);

  const auto leaks = tracker_.leaks();
  const bool has_other_cause = !blames_gpu && (explanation_.has_failure() || (explanation && exit_.oom_killed));
  for (const Event& event : gpu_ooms_.finish(exit_.has_crashed() && !has_other_cause, leaks))
    add_event(event, decisions);

  const KnownFailure known{exit_.oom_killed, blames_gpu ? last_gpu_oom(builder_.events(), leaks) : std::nullopt};
  if (explanation && (known.oom_killed || known.gpu_oom)) decisions.requests.explanation = known;
}

void JobAnalyzer::release_alerts(Decisions& decisions) {
  for (RaisedAlert& raised : held_alerts_) {
    if (raised.alert.reason == Reason::growth) raised.findings = findings_about(raised.series);
    if (raised.shows_findings)
      cause_policies_[raised.series.id.explained_by()].note_shown(raised.alert.time, raised.findings);
  }
  decisions.alerts = std::exchange(held_alerts_, {});

  if (!std::exchange(is_cause_review_due_, false) || !diagnosis_ || diagnosis_->findings().empty()) return;
  const auto leaks = tracker_.leaks();
  for (auto& [resource, policy] : cause_policies_) {
    const auto growth = growth_of(resource, leaks);
    auto findings = diagnosis_->findings_of(resource);
    if (growth && policy.shows_without_alert(*growth, findings)) decisions.new_causes.push_back(std::move(findings));
  }
}

std::vector<Finding> JobAnalyzer::findings_about(const Series& series) const {
  return diagnosis_ ? diagnosis_->findings_of(series.id.explained_by()) : std::vector<Finding>();
}

std::vector<RaisedAlert> JobAnalyzer::active_alerts() const {
  std::vector<RaisedAlert> active;
  for (const Resource& resource : tracker_.resources()) {
    if (resource.level() == Level::resolved) continue;
    Alert alert = resource.alerts.back();
    if (resource.forecast.verdict == Verdict::leak)
      alert = {now_, alert.level, resource.forecast, resource.used, resource.limit, alert.job_ends_first};
    active.push_back({resource.series, alert, findings_about(resource.series)});
  }
  return active;
}

Report JobAnalyzer::report(std::optional<Run> run, Usage usage) const {
  Report report = builder_.report();
  report.resources = usage == Usage::latest ? tracker_.live_resources() : tracker_.resources();
  if (diagnosis_) report.findings = diagnosis_->findings();
  // The cause of a load is sought too, in case it turns out to be a leak.
  std::erase_if(report.findings, [&](const Finding& finding) { return !report.leaks_in(finding); });
  if (shadow_) report.shadow = shadow_->alerts;
  if (run && end_state_) {
    run->state = *end_state_;
    run->exit = exit_;
  }
  report.run = std::move(run);
  withhold_early_verdicts(report);
  report.explanation = explanation_;
  for (Problem& problem : report.explanation.problems) add_history(problem, report, now_);
  return report;
}

}  // namespace oomcast::analyzer
