#include "run/job_monitor.hpp"

#include <poll.h>

#include <algorithm>
#include <array>

#include "base/command_line.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "collect/slurm/slurm.hpp"
#include "data/masking.hpp"
#include "report/text/report_text.hpp"
#include "report/words/findings.hpp"
#include "report/words/phrases.hpp"
#include "store/recording/reader.hpp"
#include "store/recording_store.hpp"

namespace oomcast::run {
namespace {

using std::chrono::system_clock;

/// How long a job's start may wait for the GPU driver's first answer.
constexpr Seconds driver_timeout = 300ms;

/// How long the summary waits for a reader of standard error.
constexpr Seconds console_timeout = 2s;

/// The least time around a sample that a hook asks for. A recording keeps one point for each millisecond.
constexpr Seconds extra_sample_gap = 2ms;

Settings for_job(Settings settings, const LiveJob& job) {
  settings.forecast.job_age = job.age;
  return settings;
}

}  // namespace

JobMonitor::JobMonitor(const Settings& settings, const LiveJob& job, Sockets sockets)
    : settings_(for_job(settings, job)),
      console_(STDERR_FILENO),
      collector_(settings, job, std::move(sockets.probes), std::move(sockets.hooks), origin_),
      run_{.id = store::RecordingStore::new_id(),
           .command = display_command(job.command, collector_.masker()),
           .host = host_name(),
           .started = std::chrono::floor<std::chrono::seconds>(system_clock::now())},
      setup_notices_(load_models_and_profile(settings_, run_.command)),
      analyzer_(settings_.forecast),
      rescue_(settings.on_critical),
      details_(settings, job.environment, job.age, collector_.masker()) {
  if (job.root.is_launcher) post_mortem_.emplace(settings.signature_files, collector_.masker());
  if (settings.record) recorder_.emplace(store::RecordingStore(settings.home).path_of(run_.id), settings_.forecast);
  if (!settings.channels.empty()) {
    notifier_.emplace(alerts::Notifier::Options{settings.channels, settings.home, settings.name, settings.record}, run_,
                      job.root.pid, job.environment);
  }
  try {
    if (settings.cluster.is_on())
      cluster_.emplace(settings, std::move(sockets.server), run_, job.environment, collector_.masker());
  } catch (const std::runtime_error& error) {
    notice(std::string("there will be no metrics: ") + error.what());
  }

  Tick first{.notices = job.notices};
  if (const auto end = collect::slurm_end_time(job.environment)) first.planned_end = *end - system_clock::now() + now();
  process(first);
  for (const std::string& text : setup_notices_) notice(text);
}

void JobMonitor::await_gpus() {
  for (const Seconds until = now() + driver_timeout; !collector_.gpu_inventory() && now() < until;) {
    wait(until, -1);
    collect_gpus();
  }
}

bool JobMonitor::watch(int pid, int wake, const std::function<bool()>& is_over) {
  run_.pid = pid;
  if (notifier_) notifier_->note_start(pid);
  while (!is_over()) {
    if (const Seconds time = now(); time >= next_sample_) {
      sample(time);
      // Samples stay on a fixed schedule, and missed ones are skipped.
      next_sample_ += settings_.interval;
      if (next_sample_ < now()) next_sample_ = now() + settings_.interval;
    } else if (extra_sample_ && time >= *extra_sample_) {
      sample(time);
      next_sample_ = std::max(next_sample_, time + extra_sample_gap);
    }
    collect_gpus();
    update_outputs();
    if (wait(std::min(next_sample_, extra_sample_.value_or(now() + 1s)), wake)) return true;
  }
  return false;
}

bool JobMonitor::wait(Seconds until, int wake) {
  const auto [probes, hooks, gpus] = collector_.descriptors();
  std::array<pollfd, 4> wanted{{{wake, POLLIN}, {probes, POLLIN}, {hooks, POLLIN}, {gpus, POLLIN}}};
  ::poll(wanted.data(), wanted.size(), poll_timeout(until - now()));
  if (wanted[1].revents != 0) collector_.admit_probes();
  if (wanted[2].revents != 0 && collector_.receive_hooks(now())) extra_sample_ = last_sample_ + extra_sample_gap;
  return wanted[0].revents != 0;
}

void JobMonitor::sample(Seconds time) {
  last_sample_ = time;
  extra_sample_.reset();
  Tick tick = collector_.sample(time);
  tick.can_retry_rescue =
      analyzer_.is_in_incident() && rescue_.has_unsent_signal() && rescue_.can_signal(job_to_rescue());
  if (auto failure = rescue_.check_programs(time)) tick.events.push_back(std::move(*failure));
  if (cluster_) tick.peers = cluster_->take_peer_evidence();
  process(tick);
  if (cluster_) cluster_->observe(tick);
  update_hooks();
  details_.observe(time, collector_.processes());
}

void JobMonitor::collect_gpus() {
  if (const auto tick = collector_.collect_gpus(now(), run_.pid)) process(*tick);
  note_gpus();
}

void JobMonitor::update_outputs() {
  if (cluster_ && cluster_->is_due(now())) {
    const auto latest = analyzer::JobAnalyzer::Usage::latest;
    for (const std::string& text : cluster_->update(now(), report(latest), collector_.processes()))
      console_.print_during_job(report::notice_line(text));
  }
  if (recorder_ && now() >= next_flush_) {
    recorder_->publish(report());
    next_flush_ = now() + store::flush_period;
  }
  if (const auto problem = recorder_ ? recorder_->take_problem() : std::nullopt) notice(*problem);
  for (const std::string& text : notifier_ ? notifier_->check_status() : std::vector<std::string>()) notice(text);
  console_.flush();
}

/// A job may reveal that a value is a secret only after the value has appeared in its command, a path or a name.
void JobMonitor::mask_new_secrets() {
  const Masker& masker = collector_.masker();
  if (masker.count() == secrets_known_) return;
  const Masker secrets = masker.added_after(std::exchange(secrets_known_, masker.count()));
  analyzer_.mask_curves(secrets);
  if (recorder_) recorder_->mask(secrets);
  if (notifier_) notifier_->mask(secrets);
  if (cluster_) cluster_->mask(secrets);
  // A profile is stored under the folder and the command, so this run must not be added to one.
  std::string& job = settings_.forecast.profile.job;
  if (secrets.text(job) != job || secrets.text(settings_.project) != settings_.project) job.clear();
}

/// Every tick goes through here, so the recording has all that the analyzer was given.
analyzer::Decisions JobMonitor::step(const Tick& tick) {
  mask_new_secrets();
  if (recorder_) recorder_->add(tick);
  analyzer::Decisions decisions = analyzer_.step(tick);
  // Findings draw on earlier ticks, which may contain a secret that has only become known since.
  for (analyzer::RaisedAlert& raised : decisions.alerts) {
    mask_findings(raised.findings, collector_.masker());
    mask_alert(raised.alert, collector_.masker());
  }
  for (std::vector<Finding>& findings : decisions.new_causes) mask_findings(findings, collector_.masker());
  return decisions;
}

void JobMonitor::process(const Tick& tick) {
  std::optional<Event> rescue;
  analyzer::Decisions decisions = step(tick);
  carry_out(decisions, rescue);
  while (decisions.requests.needs_answer()) {
    decisions = step(answer(decisions.requests));
    carry_out(decisions, rescue);
  }
  if (rescue) {
    step({.time = rescue->time, .events = {*rescue}});
    print(*rescue);
  }
  if (settings_.is_quiet) return;
  for (const std::string& text : tick.notices) console_.print_during_job(report::notice_line(text));
}

void JobMonitor::notice(const std::string& text) {
  step({.time = now(), .notices = {text}});
  console_.print_during_job(report::notice_line(text));
}

Tick JobMonitor::answer(const analyzer::Requests& requests) {
  Tick tick = collector_.answer(now(), requests);
  if (requests.explanation && post_mortem_) tick.explanation = post_mortem_->explain_again(*requests.explanation);
  return tick;
}

void JobMonitor::update_hooks() {
  if (!collector_.has_hooks()) return;
  const auto resources = analyzer_.resources();
  collector_.update_hooks(most_urgent(resources), analyzer_.should_save() ? incident_id_ : 0, analyzer_.traced_pids());
}

/// `rescue` is set to what has been done to save the job. It reaches the channels as part of the alert.
void JobMonitor::carry_out(const analyzer::Decisions& decisions, std::optional<Event>& rescue) {
  if (decisions.rescue) {
    // Ranks agree on an incident by its id, which therefore comes from a clock that they share.
    incident_id_ = system_clock::now().time_since_epoch() / 1ms;
    update_hooks();
    rescue = rescue_.act(decisions.rescue->series, decisions.rescue->alert, job_to_rescue());
  }
  if (decisions.retries_rescue) {
    rescue = rescue_.send_signal(now(), job_to_rescue());
    if (rescue && notifier_) notifier_->notify(*rescue);
  }
  collector_.forward(decisions.requests);

  for (const auto& [series, alert, findings, shows_findings, opens_incident] : decisions.alerts) {
    print(report::describe(series, alert, console_.style()), shows_findings ? report::brief_findings(findings) : "");
    if (notifier_) notifier_->notify(series, alert, findings, opens_incident ? rescue : std::nullopt);
  }
  for (const Event& event : decisions.events) {
    print(event);
    if (notifier_) notifier_->notify(event);
  }
  for (const std::vector<Finding>& findings : decisions.new_causes)
    print(report::cause_heading(findings.front(), console_.style()), report::brief_findings(findings));
}

void JobMonitor::print(const Event& event) {
  print(report::describe(event, console_.style()), report::advice_lines(event));
}

void JobMonitor::print(const std::string& text, const std::string& below) {
  console_.print_during_job(report::stamped_line(system_clock::now(), text) + below);
  next_flush_ = 0s;  // The watcher may be killed with the job at any moment now.
  if (cluster_) cluster_->request_update();
}

void JobMonitor::print_final(const std::optional<std::string>& notice) {
  if (notice) console_.print(report::notice_line(*notice));
}

Report JobMonitor::finish(const JobEnd& end) {
  if (notifier_) notifier_->note_end();
  collect_gpus();
  if (!knows_gpus_) details_.note("gpu_problem", "no answer yet from the NVIDIA driver");
  Tick tick = collector_.finish(now(), end);
  if (post_mortem_) tick.explanation = post_mortem_->explain({end.code, end.signal}, collector_.final_output(now()));
  process(tick);
  if (post_mortem_) print_final(post_mortem_->notice());

  const Report last = report();
  if (notifier_) notifier_->conclude(last);
  const bool is_recorded = store_run(last);
  if (!settings_.is_quiet || !report::is_uneventful(last))
    console_.print(report::summary_lines(last, is_recorded, console_.style()));
  console_.flush();
  for (const std::string& text : cluster_ ? cluster_->finish(now(), last) : std::vector<std::string>())
    print_final(text);
  console_.flush();
  for (const std::string& text : notifier_ ? notifier_->finish() : std::vector<std::string>()) print_final(text);
  console_.flush(console_timeout);
  return last;
}

bool JobMonitor::store_run(const Report& last) {
  bool is_recorded = false;
  if (recorder_) {
    recorder_->publish(last);
    is_recorded = recorder_->finish();
    print_final(recorder_->take_problem());
  }
  // If the recording could not be written, the same disk is not tried for the profile.
  if (const auto pattern = is_recorded || !recorder_ ? analyzer_.pattern() : std::nullopt)
    print_final(add_to_profile(settings_, last, *pattern));
  return is_recorded;
}

void JobMonitor::note_gpus() {
  const auto inventory = knows_gpus_ ? std::nullopt : collector_.gpu_inventory();
  if (!inventory) return;
  knows_gpus_ = true;
  details_.note("gpus", report::gpu_list(inventory->models));
  details_.note("driver", inventory->driver_version);
  details_.note("gpu_problem", inventory->problem);
}

Report JobMonitor::report(analyzer::JobAnalyzer::Usage usage) {
  run_.duration = now();
  Report report = analyzer_.report(run_, usage);
  details_.add_to(report);
  mask_report(report, collector_.masker());
  return report;
}

Rescue::Job JobMonitor::job_to_rescue() const {
  return {run_.id, run_.pid, &collector_.processes(), &collector_.hook_states()};
}

}  // namespace oomcast::run
