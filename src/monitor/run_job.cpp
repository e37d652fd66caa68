#include "monitor/run_job.hpp"

#include <sys/prctl.h>

#include "core/message.hpp"
#include "monitor/hand_off.hpp"
#include "monitor/job_monitor.hpp"
#include "monitor/launch/preload.hpp"
#include "monitor/launch/supervisor.hpp"
#include "present/live_text.hpp"

namespace oomcast::monitor {
namespace {

/// The watcher's answers: an empty one when it is ready for the job to start, and then the verdict.
using Answer = std::optional<Verdict>;

/// The job starts without the watcher after this long, and its exit waits no longer for the summary than that.
constexpr Seconds start_patience = 2s;
constexpr Seconds finish_patience = 10s;

/// The watcher process. `supervisor` tells it the job's pid, and later how the job ended.
void watch_for(Descriptor& supervisor, const JobMonitor::Job& job, const Settings& settings,
               JobMonitor::Sockets sockets, const std::function<void(const Report&)>& deliver) {
  JobMonitor monitor(settings, job, std::move(sockets));
  monitor.announce();
  send_message(supervisor, Answer{});
  const auto pid = receive_message<int>(supervisor, Seconds::max());
  if (!pid) return;

  const collect::SystemFiles files;
  const auto stat = collect::read_stat(files, *pid);
  monitor.watch(*pid, supervisor.get(), [] { return false; });
  const auto exit = receive_message<JobExit>(supervisor);
  // If the supervisor was killed, the job may be running still. How it ends, nobody will know.
  if (!exit) monitor.watch(*pid, -1, [&] { return !stat || !collect::is_alive(files, stat->key); });
  const Report report = monitor.finish(RunState::finished, exit.value_or(JobExit()));
  send_message(supervisor, Answer(report.verdict()));
  deliver(report);
}

}  // namespace

RunResult run_job(const std::vector<std::string>& command, const Settings& settings,
                  const std::function<void(const Report&)>& deliver) {
  JobMonitor::Sockets sockets{.server = settings.fleet.open_listener()};
  Supervisor supervisor;
  present::Console console(STDERR_FILENO);
  if (const auto advice = hand_off_advice(command)) console.say(present::advice_lines(*advice));

  const Preload preload = plan_preload(settings);
  sockets.probes = collect::listen_at(preload.probe_socket);
  sockets.hooks = collect::listen_at(preload.hook_socket);
  const int root = ::getpid();
  Child watcher = Child::start([&](Descriptor& parent) {
    ::prctl(PR_SET_NAME, "oomcast-watch");
    // Out of the job's process group, it outlives a kill of that group, and records the end.
    ::setpgid(0, 0);
    try {
      const JobMonitor::Job job{
          .root = {.pid = root,
                   .is_launcher = true,
                   .mark = preload.probe_socket.empty() ? preload.hook_socket : preload.probe_socket,
                   .excluded = {::getpid(), supervisor.witness_pid()}},
          .environment = collect::read_environment(collect::SystemFiles(), ::getpid()),
          .command = command,
          .notices = preload.notices};
      watch_for(parent, job, settings, std::move(sockets), deliver);
    } catch (const std::exception& error) {
      console.interject(present::notice_line(error.what()));
    }
  });
  sockets = {};
  receive_message<Answer>(watcher.socket, start_patience);

  const auto launch = supervisor.launch(command, preload);
  if (launch.failure) {
    watcher.stop();
    console.say(present::notice_line(*launch.failure));
    return {.status = launch.failure_status};
  }
  send_message(watcher.socket, launch.pid);
  const JobExit exit = supervisor.wait_for_job([&](int ended) {
    if (ended != watcher.pid) return;
    watcher.pid = 0;
    console.interject(present::notice_line("the watcher has stopped; the job runs on, unwatched"));
  });

  send_message(watcher.socket, exit);
  RunResult result{.status = exit.status()};
  // A watcher that was late in starting has both its answers still to give. It ends when it has given the last.
  while (const auto answer = receive_message<Answer>(watcher.socket, finish_patience)) result.verdict = *answer;
  watcher.stop();
  supervisor.pass_on_interrupt(exit);
  return result;
}

}  // namespace oomcast::monitor
