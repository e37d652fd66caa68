#include "agent/tracked_job.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/digest.hpp"
#include "report/words/findings.hpp"
#include "report/words/phrases.hpp"

namespace oomcast::agent {

TrackedJob::TrackedJob(JobIdentity identity, const forecast::Options& options, Moment origin, const AgentOutput& output)
    : identity_(std::move(identity)), output_(&output), analyzer_(options, &masker_) {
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
    // If the job has died of the kill, one message says both.
    if (tick.readings.empty() && event.kind == EventKind::oom_kill) {
      composer().defer(event);
    } else {
      output_->send(composer().update_for(event));
    }
  }
  return !decisions.alerts.empty() || !events.empty();
}

void TrackedJob::set_muted(bool is_muted) {
  if (std::exchange(is_muted_, is_muted || is_left_to_run_) && !is_muted_) repeat_standing_alerts();
}

void TrackedJob::repeat_standing_alerts() {
  for (const analyzer::RaisedAlert& raised : analyzer_.standing_alerts()) send(raised);
}

void TrackedJob::send(const analyzer::RaisedAlert& raised) {
  if (is_muted_) return;
  const auto findings = raised.alert.level >= Level::warning ? raised.findings : std::vector<Finding>();
  output_->log(identity_, report::describe(raised.series, raised.alert, {}), report::brief_findings(findings));
  output_->send(composer().update_for(raised.series, raised.alert, findings, std::nullopt));
}

JobView TrackedJob::review() {
  JobView view{.identity = identity_,
               .report = analyzer_.report(run(), analyzer::JobAnalyzer::Usage::latest),
               .events = events_,
               .is_left_to_run = is_left_to_run_};
  signatures_.review(latest_, identity_, view.report);
  if (!is_left_to_run_) view.signatures = signatures_.confirmed();
  return view;
}

void TrackedJob::compare(const cluster::PeerFacts& facts) {
  Tick tick{latest_};
  for (const LeakRecord& lead : candidates())
    tick.peers[lead.resource] = signatures_.peer_evidence_for(lead, identity_, facts);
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
  // The start time tells a job from an earlier one of the same name, whose messages had the same numbers.
  return {.id = fmt::format("{}/{}-{}", output_->run, identity_.id, unix_seconds(identity_.started)),
          .command = command_,
          .host = identity_.node,
          .pid = pid_,
          .started = std::chrono::floor<std::chrono::seconds>(identity_.started),
          .duration = latest_};
}

alerts::AlertComposer& TrackedJob::composer() {
  if (composer_) return *composer_;
  // Messages leave out the command line, because it is the user's, and the channels are the operator's.
  const std::string job = identity_.user.empty()
                              ? identity_.id
                              : fmt::format("{} ({} of {})", identity_.id, identity_.process, identity_.user);
  composer_ = std::make_unique<alerts::AlertComposer>(
      alerts::AlertContext{.run = run(), .job = job, .is_by_agent = true, .origin = identity_.started},
      Digest().add(identity_.node).add("/").add(identity_.id).text());
  return *composer_;
}

}  // namespace oomcast::agent
