#include "run/job_monitor.hpp"

#include <algorithm>
#include <array>
#include <csignal>

#include "base/command_line.hpp"
#include "base/descriptor.hpp"
#include "base/process.hpp"
#include "collect/slurm/slurm.hpp"
#include "report/text/live_text.hpp"
#include "report/words/findings.hpp"
#include "report/words/phrases.hpp"
#include "run/recall.hpp"
#include "store/recording/reader.hpp"
#include "store/recording_store.hpp"

namespace oomcast::run {
namespace {

using std::chrono::system_clock;

/// How long a job's start may wait for the GPU driver's first answer.
constexpr Seconds announce_timeout = 300ms;
/// How long the last words wait for a reader of standard error.
constexpr Seconds console_timeout = 2s;
/// A job that fails within this time of losing a process to the OOM killer has died of that.
constexpr Seconds oom_aftermath = 1min;
constexpr Seconds same_moment = 2s;
/// The least time around a sample that a hook asks for. A recording keeps one sample for each millisecond.
constexpr Seconds extra_sample_gap = 2ms;
/// What a shell reports for a child that was sent SIGKILL.
constexpr int killed_status = 128 + SIGKILL;

forecast::Options for_job(forecast::Options options, const JobMonitor::Job& job) {
  options.job_age = job.age;
  if (const auto end = collect::slurm_end_time(job.environment)) options.job_end = *end - system_clock::now();
  return options;
}

}  // namespace

JobMonitor::JobMonitor(const Settings& settings, const Job& job, Sockets sockets)
    : settings_(settings),
      secrets_(job.command, job.environment, settings.channels),
      run_{.id = store::RecordingStore::new_id(),
           .command = display_command(job.command, secrets_.masker()),
           .host = host_name(),
           .started = std::chrono::floor<std::chrono::seconds>(system_clock::now())},
      recall_notices_(recall(settings_, run_.command)),
      console_(STDERR_FILENO),
      host_(collect::SystemFiles(), {job.root, job.environment, settings.limit}),
      hooks_(std::move(sockets.hooks), secrets_.masker()),
      pipeline_(for_job(settings_.forecast, job)),
      attribution_(std::move(sockets.probes), secrets_.masker()),
      rescue_(settings.on_critical),
      context_(settings, job.environment, job.age, secrets_.masker()) {
  if (settings.watch_gpus) {
    gpus_.emplace(collect::SystemFiles(),
                  collect::GpuCollector::Options{.driver = {settings.gpu_period(), settings.gpu_timeout, origin_},
                                                 .environment = job.environment,
                                                 .job_is_new = job.root.is_launcher});
  }
  if (job.root.is_launcher) post_mortem_.emplace(settings.signature_files, secrets_.masker());
  if (settings.record) recorder_.emplace(store::RecordingStore(settings.home).path_of(run_.id));
  if (!settings.channels.empty())
    notifier_.emplace(alerts::Notifier::Options{settings.channels, settings.home, settings.name, settings.record}, run_,
                      job.root.pid, job.environment);
  try {
    if (settings.cluster.is_on())
      cluster_.emplace(settings, std::move(sockets.server), run_, job.environment, secrets_.masker());
  } catch (const std::runtime_error& error) {
    handle({.notices = {std::string("there will be no metrics: ") + error.what()}});
  }
  handle({.notices = job.notices});
  handle({.notices = recall_notices_});
}

void JobMonitor::announce() {
  for (const Seconds until = now() + announce_timeout; gpus_ && !gpus_->driver().inventory() && now() < until;) {
    wait(until, -1);
    collect_gpus();
  }
  if (const auto line = take_start_line(false)) console_.say(*line);
}

bool JobMonitor::watch(int pid, int wake, const std::function<bool()>& is_over) {
  run_.pid = pid;
  if (notifier_) notifier_->note_start(pid);
  while (!is_over()) {
    if (const Seconds time = now(); time >= next_sample_) {
      sample(time);
      // Keep to the beat, but do not make up for ticks that were missed.
      next_sample_ += settings_.interval;
      if (next_sample_ < now()) next_sample_ = now() + settings_.interval;
    } else if (extra_sample_ && time >= *extra_sample_) {
      sample(time);
      next_sample_ = std::max(next_sample_, time + extra_sample_gap);
    }
    collect_gpus();
    if (const auto line = take_start_line(false)) console_.interject(*line);
    update_outpost();
    if (recorder_ && now() >= next_flush_) {
      recorder_->publish(report());
      next_flush_ = now() + store::flush_period;
    }
    if (const auto problem = recorder_ ? recorder_->take_problem() : std::nullopt) handle({.notices = {*problem}});
    if (auto notices = notifier_ ? notifier_->check_status() : std::vector<std::string>(); !notices.empty())
      handle({.notices = std::move(notices)});
    console_.flush();
    if (wait(std::min(next_sample_, extra_sample_.value_or(now() + 1s)), wake)) return true;
  }
  return false;
}

Report JobMonitor::finish(RunState state, JobExit exit) {
  if (const auto line = take_start_line(true)) console_.say(*line);
  if (notifier_) notifier_->note_end();
  collect_gpus();
  // A job's last words may be of the error that ends it. They are no sample.
  Observation final_output{.time = now()};
  hooks_.receive(final_output.time);
  add_hook_reports(final_output);
  handle({.time = final_output.time,
          .gauges = final_output.gauges,
          .events = final_output.events,
          .notices = final_output.notices});
  if (state == RunState::finished) {
    if (auto kill = host_.look_for_oom_kill(now())) handle({.time = now(), .events = {std::move(*kill)}});
    exit.oom_killed = was_oom_killed(exit);
    if (gpus_) handle({.time = now(), .events = gpus_->left_at_exit(now(), host_.tree())});
  }
  Explanation explanation = explain_end(exit);
  gpus_.reset();
  run_.state = state;
  run_.exit = exit;
  attribution_.refresh(pipeline_.leaks());
  Report last = report();
  for (Problem& problem : explanation.problems) add_history(problem, last);
  last.explanation = std::move(explanation);

  if (notifier_) notifier_->conclude(last);
  const bool recorded = keep(last);
  console_.say(report::summary_lines(last, recorded, console_.style()));
  if (cluster_) {
    console_.flush();
    for (const std::string& notice : cluster_->finish(now(), last)) console_.say(report::notice_line(notice));
  }
  if (notifier_) {
    console_.flush();
    for (const std::string& notice : notifier_->finish()) console_.say(report::notice_line(notice));
  }
  console_.flush(console_timeout);
  return last;
}

/// Whether a failed allocation was the job's end depends on its last words, and what these mean depends on the event.
Explanation JobMonitor::explain_end(const JobExit& exit) {
  const auto examine = [&](const std::optional<GpuOom>& event) {
    return post_mortem_ ? post_mortem_->examine(exit, hooks_.final_output(now()), event) : PostMortem::Result();
  };
  auto [explanation, notice] = examine(std::nullopt);
  if (notice) console_.say(report::notice_line(*notice));
  if (!gpus_) return explanation;
  const auto leaks = pipeline_.leaks();
  const bool has_other_cause = explanation.has_failure() && !has_gpu_oom(explanation);
  handle({.time = now(), .events = gpus_->last_ooms(exit.has_crashed() && !has_other_cause, leaks)});
  if (!has_gpu_oom(explanation)) return explanation;

  if (last_gpu_oom_) return examine(last_gpu_oom_).explanation;
  const bool gpu_leaks = std::ranges::any_of(leaks, [](const Leak& leak) { return leak.series.id.is_gpu_usage(); });
  return gpu_leaks ? examine(GpuOom{.cause = GpuOomCause::leak}).explanation : explanation;
}

bool JobMonitor::keep(const Report& last) {
  bool recorded = false;
  if (recorder_) {
    recorder_->publish(last);
    recorded = recorder_->finish();
    if (const auto problem = recorder_->take_problem()) console_.say(report::notice_line(*problem));
  }
  // A disk that has not taken the recording is not tried again.
  if (const auto pattern = recorded || !recorder_ ? pipeline_.pattern() : std::nullopt) {
    if (const auto problem = remember(settings_, last, *pattern)) console_.say(report::notice_line(*problem));
  }
  return recorded;
}

bool JobMonitor::wait(Seconds until, int wake) {
  std::array<pollfd, 4> wanted{{{.fd = wake, .events = POLLIN},
                                {.fd = attribution_.descriptor(), .events = POLLIN},
                                {.fd = hooks_.descriptor(), .events = POLLIN},
                                {.fd = gpus_ ? gpus_->driver().descriptor() : -1, .events = POLLIN}}};
  ::poll(wanted.data(), wanted.size(), poll_timeout(until - now()));
  if (wanted[1].revents != 0) attribution_.admit_probes();
  if (wanted[2].revents != 0 && hooks_.receive(now())) extra_sample_ = last_sample_ + extra_sample_gap;
  return wanted[0].revents != 0;
}

void JobMonitor::sample(Seconds time) {
  last_sample_ = time;
  extra_sample_.reset();
  Observation observation = host_.sample(time);
  secrets_.observe(host_.tree().processes(), observation);
  add_hook_reports(observation);
  handle(observation);
  if (incident_.is_open()) incident_.update(time, pipeline_.resources());
  if (auto news = rescue_.check_status(time, incident_, job_to_rescue())) handle({.time = time, .events = {*news}});
  context_.observe(time, host_.tree().processes());

  const auto leaks = pipeline_.leaks();
  handle({.time = time, .notices = attribution_.observe(host_, leaks)});
  hooks_.answer(pipeline_, incident_.id_for_loop(), attribution_.traced());
  for (auto& [resource, teller] : cause_tellers_) {
    const auto growth = analyzer::growth_of(resource, leaks);
    if (!growth) continue;
    if (const auto findings = attribution_.findings_of(resource); teller.is_news(*growth, findings))
      tell(report::cause_heading(findings.front(), console_.style()), report::brief_findings(findings));
  }
}

void JobMonitor::add_hook_reports(Observation& observation) {
  const auto reports = hooks_.take(host_.tree().processes(), observation);
  if (std::ranges::any_of(reports, &HookReport::is_from_loop)) incident_.note_loop(observation.time);
  if (gpus_) gpus_->add_frameworks(reports, hooks_.states(), pipeline_.leaks(), observation);
  hooks_.stamp(observation);
  attribution_.note(observation.time, reports, hooks_.states());
}

void JobMonitor::collect_gpus() {
  if (!gpus_) return;
  Observation observation = gpus_->collect(now(), host_.tree(), run_.pid, hooks_.states());
  hooks_.stamp(observation);
  handle(observation);
}

void JobMonitor::update_outpost() {
  if (!cluster_ || !cluster_->is_due(now())) return;
  for (const std::string& notice : cluster_->update(now(), with_run(pipeline_.live_report()), host_, pipeline_))
    console_.interject(report::notice_line(notice));
}

void JobMonitor::handle(const Observation& observation) {
  if (recorder_) recorder_->add(observation);
  attribution_.note(observation);
  for (const auto& [series, alert] : pipeline_.take(observation)) handle(series, alert);
  for (const Event& event : observation.events) handle(event);
  for (const std::string& notice : observation.notices) console_.interject(report::notice_line(notice));
}

void JobMonitor::handle(const Series& series, const Alert& alert) {
  // The rescue comes first, since finding the cause may take a moment that a fast leak does not leave.
  std::optional<Event> rescue;
  // Ranks agree on an incident by its id, which therefore comes from a clock that they share.
  if (incident_.take(series, alert, system_clock::now().time_since_epoch() / 1ms)) {
    incident_.update(alert.time, pipeline_.resources());
    hooks_.answer(pipeline_, incident_.id_for_loop(), attribution_.traced());
    rescue = rescue_.act(series, alert, job_to_rescue());
  }
  const SeriesId resource = series.id.explained_by();
  std::vector<Finding> findings;
  if (analyzer::CausePolicy& teller = cause_tellers_[resource]; teller.goes_with(series.id, alert)) {
    attribution_.refresh(pipeline_.leaks());
    findings = attribution_.findings_of(resource);
    teller.note_told(alert.time, findings);
  }
  tell(report::describe(series, alert, console_.style()), report::brief_findings(findings));
  if (notifier_) notifier_->tell(series, alert, attribution_.findings_of(resource), rescue);
  if (!rescue) return;
  pipeline_.take(Observation{.events = {*rescue}});
  tell(*rescue);
}

void JobMonitor::handle(const Event& event) {
  // One rank may get past an error of which another has died.
  const bool has_death = last_gpu_oom_ && !last_gpu_oom_->caught;
  if (event.gpu_oom && !(has_death && event.was_caught())) last_gpu_oom_ = event.gpu_oom;
  if (event.was_caught()) return;
  if (event.kind == EventKind::oom_kill) last_oom_kill_ = event.time;
  tell(event);
  if (notifier_) notifier_->tell(event);
}

void JobMonitor::tell(const Event& event) {
  tell(report::describe(event, console_.style()), report::advice_lines(event));
}

Rescue::Job JobMonitor::job_to_rescue() const {
  return {run_.id, run_.pid, &host_.tree().processes(), hooks_.stepping(), &hooks_.states()};
}

void JobMonitor::tell(const std::string& text, const std::string& below) {
  console_.interject(report::stamped_line(system_clock::now(), text) + below);
  next_flush_ = 0s;  // The next thing to happen may be the kill.
  if (cluster_) cluster_->note_news();
}

std::optional<std::string> JobMonitor::take_start_line(bool regardless) {
  if (announced_) return std::nullopt;
  StartInfo setting{.gpu_problem =
                        gpus_ ? "no answer yet from the NVIDIA driver" : "GPUs are turned off in the config"};
  if (const auto inventory = gpus_ ? gpus_->driver().inventory() : std::nullopt) {
    setting.gpu_models = inventory->models;
    setting.gpu_problem = inventory->problem;
    context_.note("gpus", report::gpu_list(inventory->models));
    context_.note("driver", inventory->driver_version);
  } else if (gpus_ && !regardless) {
    return std::nullopt;
  }
  if (const auto& bound = host_.bound()) {
    setting.limit = bound->limit;
    setting.limit_source = bound->source;
    setting.free = bound->headroom;
  }
  if (settings_.limit) {
    setting.limit = settings_.limit;
    setting.limit_source = "--limit";
  }
  announced_ = true;
  return report::start_line(setting);
}

Report JobMonitor::with_run(Report report) {
  run_.duration = now();
  report.run = run_;
  report.findings = attribution_.findings();
  context_.add_to(report);
  return report;
}

bool JobMonitor::was_oom_killed(const JobExit& exit) const {
  if ((exit.signal == SIGKILL || exit.code == killed_status) && host_.oom_killed_lately(now())) return true;
  if (exit.code == 0 || !last_oom_kill_) return false;
  // Without its status, there is no telling whether a job that outlived the victim has failed.
  return now() - *last_oom_kill_ < (exit.code || exit.signal ? oom_aftermath : same_moment);
}

}  // namespace oomcast::run
