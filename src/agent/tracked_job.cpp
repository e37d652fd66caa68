#include "agent/tracked_job.hpp"

#include <fmt/format.h>

#include "base/digest.hpp"
#include "data/masking.hpp"
#include "report/words/findings.hpp"
#include "report/words/phrases.hpp"

namespace oomcast::agent {
namespace {

/// A job that ends within this time of losing a process to the OOM killer has died of that.
constexpr Seconds kill_aftermath = 1min;

const SiteCatalog& no_sites() {
  static const SiteCatalog catalog;
  return catalog;
}

}  // namespace

TrackedJob::TrackedJob(JobIdentity identity, const forecast::Options& options, Moment origin, const AgentOutput& output)
    : identity_(std::move(identity)), output_(&output), pipeline_(options) {
  identity_.started = origin;
}

void TrackedJob::describe(std::string command, int pid) {
  command_ = std::move(command);
  pid_ = pid;
}

void TrackedJob::succeed(const JobView& earlier) {
  events_ = earlier.events;
  signatures_.inherit(earlier.signatures);
}

bool TrackedJob::take(const Observation& observation) {
  latest_ = std::max(latest_, observation.time);
  const auto raised = pipeline_.take(observation);
  for (const auto& [series, alert] : raised) tell(series, alert);
  for (const Event& event : observation.events) {
    ++events_[event.kind];
    if (event.kind == EventKind::oom_kill) last_kill_ = event.time;
    if (!is_speaking_) continue;
    output_->log(identity_, report::describe(event, {}), "");
    // If the job dies of it, one message says both.
    if (observation.readings.empty() && event.kind == EventKind::oom_kill) {
      reporter().hold(event);
    } else {
      output_->send(reporter().tell(event));
    }
  }
  return !raised.empty() || !observation.events.empty();
}

void TrackedJob::drop(const SeriesId& series) {
  for (const Resource& resource : pipeline_.resources()) {
    if (resource.series.id == series && resource.level() != Level::resolved)
      tell(resource.series, {latest_, Level::resolved, {.verdict = Verdict::stable}, resource.used, resource.limit});
  }
  pipeline_.forget(series);
}

void TrackedJob::take(const HostEvidence& evidence, const std::map<int, Bytes>& by_rank) {
  if (!diagnoser_) diagnoser_ = std::make_unique<diagnose::Diagnoser>(no_sites(), [](std::span<Frame* const>) {});
  diagnoser_->observe(evidence);
  signatures_.observe_ranks(evidence.time, by_rank);
}

void TrackedJob::let_speak(bool may_speak) {
  const bool speaks = may_speak && !is_left_to_run_;
  if (!std::exchange(is_speaking_, speaks) && speaks) repeat_standing();
}

void TrackedJob::repeat_standing() {
  for (const Resource& resource : pipeline_.resources()) {
    if (resource.level() == Level::resolved) continue;
    Alert alert = resource.alerts.back();
    if (resource.forecast.verdict == Verdict::leak)
      alert = {latest_, alert.level, resource.forecast, resource.used, resource.limit, alert.job_ends_first};
    tell(resource.series, alert);
  }
}

void TrackedJob::tell(const Series& series, const Alert& alert) {
  if (!is_speaking_) return;
  const auto causes =
      series.id.kind() == Kind::host && alert.level >= Level::warning ? findings() : std::vector<Finding>();
  output_->log(identity_, report::describe(series, alert, {}), report::brief_findings(causes));
  output_->send(reporter().tell(series, alert, causes, std::nullopt));
}

JobView TrackedJob::review() {
  JobView view{.identity = identity_, .report = pipeline_.live_report(), .events = events_};
  view.report.run = run();
  view.report.findings = findings();
  view.is_left_to_run = is_left_to_run_;
  signatures_.review(latest_, identity_, view.report);
  if (!is_growing()) diagnoser_.reset();
  if (!is_left_to_run_) view.signatures = signatures_.confirmed();
  return view;
}

void TrackedJob::compare(const cluster::PeerFacts& knowledge) {
  for (const LeakRecord& lead : signatures_.leads())
    pipeline_.note_peers(lead.resource, signatures_.peer_evidence_for(lead, identity_, knowledge));
}

JobView TrackedJob::conclude() {
  JobView view = review();
  Run ended = run();
  ended.state = RunState::finished;
  ended.exit.oom_killed = last_kill_ && latest_ - *last_kill_ < kill_aftermath;
  view.report.run = ended;
  view.has_ended = true;
  if (!reporter_) return view;
  if (is_speaking_) output_->log(identity_, "the job " + report::outcome_of(ended), "");
  for (alerts::AlertUpdate& news : reporter_->conclude(view.report)) output_->send(std::move(news));
  return view;
}

Run TrackedJob::run() const {
  // The start tells a job from an earlier one of the same name, whose messages had the same numbers.
  return {.id = fmt::format("{}/{}-{}", output_->run, identity_.id, unix_seconds(identity_.started)),
          .command = command_,
          .host = identity_.node,
          .pid = pid_,
          .started = std::chrono::floor<std::chrono::seconds>(identity_.started),
          .duration = latest_};
}

std::vector<Finding> TrackedJob::findings() const {
  const auto growth = diagnoser_ ? analyzer::growth_of(host_memory, pipeline_.leaks()) : std::nullopt;
  auto found = growth ? diagnoser_->explain(*growth) : std::vector<Finding>();
  for (Finding& finding : found) mask_finding(finding, masker_);
  return found;
}

alerts::AlertComposer& TrackedJob::reporter() {
  if (reporter_) return *reporter_;
  // Not the command line: the channels are the operator's, and that is the user's.
  const std::string job = identity_.user.empty()
                              ? identity_.id
                              : fmt::format("{} ({} of {})", identity_.id, identity_.process, identity_.user);
  reporter_ = std::make_unique<alerts::AlertComposer>(
      alerts::AlertContext{.run = run(), .job = job, .is_by_agent = true, .origin = identity_.started},
      Digest().add(identity_.node).add("/").add(identity_.id).text());
  return *reporter_;
}

}  // namespace oomcast::agent
