#include "agent/job_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/digest.hpp"
#include "data/masking.hpp"
#include "report/words/findings.hpp"
#include "report/words/phrases.hpp"

namespace oomcast::agent {

TrackedJob::TrackedJob(JobIdentity identity, const forecast::Options& options, Moment origin, const AgentOutput& output)
    : identity_(std::move(identity)), output_(&output), analyzer_(options) {
  identity_.started = origin;
}

void TrackedJob::describe(std::string command, int pid, Masker masker) {
  command_ = std::move(command);
  pid_ = pid;
  masker_ = std::move(masker);
}

void TrackedJob::continue_from(const JobView& earlier) {
  events_ = earlier.events;
  signatures_.inherit(earlier.signatures);
}

bool TrackedJob::take(const Tick& tick) {
  latest_ = std::max(latest_, tick.time);
  analyzer::Decisions decisions = analyzer_.step(tick);
  const auto events = std::move(decisions.events);
  // The agent looks up no symbols or ranks for findings, so its answer is empty.
  while (decisions.requests.needs_answer()) decisions = analyzer_.step({latest_});

  for (const analyzer::RaisedAlert& raised : decisions.alerts) send(raised);
  for (const Event& event : events) {
    ++events_[event.kind];
    if (is_muted_) continue;
    output_->log(identity_, report::describe(event, {}), "");
    // If the job has died of the kill, one message reports both.
    if (tick.readings.empty() && event.kind == EventKind::oom_kill) {
      composer().defer(event);
    } else {
      output_->send(composer().update_for(event));
    }
  }
  return !decisions.alerts.empty() || !events.empty();
}

void TrackedJob::set_muted(bool is_muted) {
  if (std::exchange(is_muted_, is_muted || is_left_to_run_) && !is_muted_) repeat_active_alerts();
}

void TrackedJob::repeat_active_alerts() {
  for (const analyzer::RaisedAlert& raised : analyzer_.active_alerts()) send(raised);
}

void TrackedJob::send(const analyzer::RaisedAlert& raised) {
  if (is_muted_) return;
  auto findings = raised.alert.level >= Level::warning ? raised.findings : std::vector<Finding>();
  mask_findings(findings, masker_);
  output_->log(identity_, report::describe(raised.series, raised.alert, {}), report::brief_findings(findings));
  output_->send(composer().update_for(raised.series, raised.alert, findings, std::nullopt));
}

JobView TrackedJob::review() {
  JobView view{.identity = identity_,
               .report = analyzer_.report(run(), analyzer::JobAnalyzer::Usage::latest),
               .events = events_,
               .is_left_to_run = is_left_to_run_};
  mask_findings(view.report.findings, masker_);
  signatures_.review(latest_, identity_, view.report);
  if (!is_left_to_run_) view.signatures = signatures_.confirmed();
  return view;
}

void TrackedJob::compare(const cluster::PeerFacts& facts) {
  Tick tick{latest_};
  for (const LeakRecord& candidate : candidates())
    tick.peers[candidate.resource] = signatures_.peer_evidence_for(candidate, identity_, facts);
  if (!tick.peers.empty()) take(tick);
}

JobView TrackedJob::conclude() {
  take({.time = latest_, .end = JobEnd{.is_noticed_late = true}});
  JobView view = review();
  view.has_ended = true;
  if (!composer_) return view;
  if (!is_muted_) output_->log(identity_, "the job " + report::ending_phrase(view.report.run.value_or(Run())), "");
  for (alerts::AlertUpdate& update : composer_->conclude(view.report)) output_->send(std::move(update));
  return view;
}

Run TrackedJob::run() const {
  // The start time distinguishes a job from an earlier one of the same name, whose messages had the same numbers.
  return {.id = fmt::format("{}/{}-{}", output_->run, identity_.id, unix_seconds(identity_.started)),
          .command = command_,
          .host = identity_.node,
          .pid = pid_,
          .started = std::chrono::floor<std::chrono::seconds>(identity_.started),
          .duration = latest_};
}

alerts::AlertComposer& TrackedJob::composer() {
  if (composer_) return *composer_;
  // Messages leave out the command line, because it belongs to a user, and the channels belong to the operator.
  const std::string job = identity_.user.empty()
                              ? identity_.id
                              : fmt::format("{} ({} of {})", identity_.id, identity_.process, identity_.user);
  composer_ = std::make_unique<alerts::AlertComposer>(
      alerts::AlertContext{.run = run(), .job = job, .is_by_agent = true, .origin = identity_.started},
      Digest().add(identity_.node).add("/").add(identity_.id).text());
  return *composer_;
}

JobTable::JobTable(forecast::Options options, AgentOutput output) : output_(std::move(output)) {
  configure(std::move(options));
}

void JobTable::configure(forecast::Options options) {
  options_ = std::move(options);
  options_.is_for_agent = true;
  options_.candidate = nullptr;
}

TrackedJob& JobTable::add(const JobIdentity& identity, Moment origin) {
  const std::string& id = identity.id;
  TrackedJob& job = jobs_.try_emplace(id, identity, options_, origin, output_).first->second;
  const auto earlier =
      std::ranges::find(retained_, id, [](const EndedJob& ended_job) { return ended_job.view.identity.id; });
  if (earlier != retained_.end()) {
    job.continue_from(earlier->view);
    retained_.erase(earlier);
  }
  return job;
}

void JobTable::remove(const std::string& id, Moment now) {
  auto job = jobs_.extract(id);
  if (!job) return;
  EndedJob ended_job{job.mapped().conclude(), now};
  ended_job.view.report = {};
  if (!ended_job.view.signatures.empty()) past_leaks_.push_back(ended_job);
  if (!ended_job.view.signatures.empty() || !ended_job.view.events.empty()) retained_.push_back(std::move(ended_job));
  if (past_leaks_.size() > most_past_leaks) past_leaks_.pop_front();
  if (retained_.size() > most_retained) retained_.pop_front();
}

TrackedJob* JobTable::find(const std::string& id) {
  const auto found = jobs_.find(id);
  return found != jobs_.end() ? &found->second : nullptr;
}

void JobTable::repeat_active_alerts() {
  for (auto& [id, job] : jobs_) job.repeat_active_alerts();
}

std::vector<JobView> JobTable::review(Moment now, const Ask& ask,
                                      const std::function<bool(const std::string&)>& is_shown) {
  std::erase_if(retained_, [&](const EndedJob& ended_job) { return now - ended_job.ended > retention; });
  std::erase_if(past_leaks_, [&](const EndedJob& ended_job) { return now - ended_job.ended > past_leak_retention; });
  std::vector<JobView> views;
  views.reserve(jobs_.size() + retained_.size());
  cluster::PeerQuestions questions;
  bool any_grows = false;
  for (auto& [id, job] : jobs_) {
    if (is_shown && !is_shown(id)) continue;
    views.push_back(job.review());
    for (const LeakRecord& candidate : job.candidates()) questions.add(job.identity(), candidate);
    any_grows = any_grows || !job.candidates().empty();
  }
  cluster::PeerFacts facts = ask(std::move(questions));
  if (any_grows) {
    for (const JobView& view : views) facts.add(view);
    for (const EndedJob& ended_job : past_leaks_) facts.add(ended_job.view, ended_job.ended);
    for (auto& [id, job] : jobs_) job.compare(facts);
  }
  for (const EndedJob& ended_job : retained_) views.push_back(ended_job.view);
  return views;
}

}  // namespace oomcast::agent
