#include "run/run_job.hpp"

#include <fmt/format.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include <csignal>

#include "base/error.hpp"
#include "base/files.hpp"
#include "collect/cpu_budget.hpp"
#include "report/text/report_text.hpp"
#include "run/job_monitor.hpp"
#include "run/launch/hand_off.hpp"
#include "run/launch/preload.hpp"
#include "run/launch/supervisor.hpp"

namespace oomcast::run {
namespace {

/// The watcher's answers: an empty one when it is ready for the job to start, and then the verdict.
using WatcherReply = std::optional<Verdict>;

/// If the watcher is not ready after this long, the job starts anyway.
constexpr Seconds start_timeout = 2s;

/// How long oomcast's exit waits for the watcher's summary.
constexpr Seconds finish_timeout = 10s;

void keep_heap_small() {
  // The other threads seldom allocate, and heaps of their own would only hold memory that the watcher cannot reuse.
  ::mallopt(M_ARENA_MAX, 1);
  // A large block goes back to the kernel when it is freed. Left to itself, malloc stops that after the first one.
  ::mallopt(M_MMAP_THRESHOLD, 64 << 10);
}

/// The watcher process. `supervisor` sends it the job's pid, and later how the job ended.
void watch_for(Descriptor& supervisor, const LiveJob& job, const Settings& settings, JobMonitor::Sockets sockets,
               const std::function<void(const Report&)>& deliver) {
  keep_heap_small();
  JobMonitor monitor(settings, job, std::move(sockets));
  monitor.await_gpus();
  send_message(supervisor, WatcherReply{});
  const auto pid = receive_message<int>(supervisor, Seconds::max());
  if (!pid) return;

  const collect::SystemFiles files;
  const auto stat = collect::read_stat(files, *pid);
  monitor.watch(*pid, supervisor.get(), [] { return false; });
  const auto exit = receive_message<JobExit>(supervisor);
  // If the supervisor was killed, the job may still be running. Its exit status will stay unknown.
  if (!exit) monitor.watch(*pid, -1, [&] { return !stat || !collect::is_alive(files, stat->key); });
  const Report report = monitor.finish(exit ? JobEnd{.code = exit->code, .signal = exit->signal} : JobEnd());
  send_message(supervisor, WatcherReply(report.verdict()));
  deliver(report);
}

/// Returns a descriptor that becomes readable at a signal to stop. An ignored signal, as under nohup, stays ignored.
Descriptor catch_stop_requests() {
  sigset_t requests;
  sigemptyset(&requests);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction current{};
    ::sigaction(number, nullptr, &current);
    if (current.sa_handler != SIG_IGN) sigaddset(&requests, number);
  }
  sigset_t blocked = requests;
  // With these two blocked, a closed pipe or a file size limit gives an error and does not end oomcast.
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  return Descriptor(::signalfd(-1, &requests, SFD_CLOEXEC));
}

Seconds age_of(const collect::ProcessKey& process) {
  const Seconds started(static_cast<double>(process.start_ticks) / static_cast<double>(::sysconf(_SC_CLK_TCK)));
  return std::max<Seconds>(collect::time_since_boot() - started, 0s);
}

}  // namespace

RunResult run_job(const std::vector<std::string>& command, const Settings& settings,
                  const std::function<void(const Report&)>& deliver) {
  JobMonitor::Sockets sockets{.server = settings.cluster.open_listener()};
  Supervisor supervisor;
  report::Console console(STDERR_FILENO);
  if (const auto advice = hand_off_advice(command)) console.print(report::advice_lines(*advice));

  const Preload preload = plan_preload(settings);
  sockets.probes = collect::listen_at(preload.probe_socket);
  sockets.hooks = collect::listen_at(preload.hook_socket);
  const int root = ::getpid();
  Child watcher = Child::start([&](Descriptor& parent) {
    ::prctl(PR_SET_NAME, "oomcast-watch");
    // Outside the job's process group, the watcher survives a kill of that group, and records the end.
    ::setpgid(0, 0);
    try {
      const LiveJob job{.root = {.pid = root,
                                 .is_launcher = true,
                                 .mark = preload.probe_socket.empty() ? preload.hook_socket : preload.probe_socket,
                                 .excluded = {::getpid(), supervisor.signal_detector_pid()}},
                        .environment = collect::read_environment(collect::SystemFiles(), ::getpid()),
                        .command = command,
                        .notices = preload.notices};
      watch_for(parent, job, settings, std::move(sockets), deliver);
    } catch (const std::exception& error) {
      console.print_during_job(report::notice_line(error.what()));
    }
  });
  sockets = {};
  receive_message<WatcherReply>(watcher.socket, start_timeout);

  const auto launch = supervisor.launch(command, preload);
  if (launch.failure) {
    watcher.stop();
    console.print(report::notice_line(*launch.failure));
    return {.status = launch.failure_status};
  }
  send_message(watcher.socket, launch.pid);
  const JobExit exit = supervisor.wait_for_job([&](int ended) {
    if (ended != watcher.pid) return;
    watcher.pid = 0;
    console.print_during_job(report::notice_line("the watcher has stopped; the job continues without being watched"));
  });

  send_message(watcher.socket, exit);
  RunResult result{.status = exit.status()};
  // A watcher that started late has still to send both replies. It exits after the last one.
  while (const auto answer = receive_message<WatcherReply>(watcher.socket, finish_timeout)) result.verdict = *answer;
  watcher.stop();
  supervisor.pass_on_interrupt(exit);
  return result;
}

Report watch_job(int pid, const Settings& settings, const std::string& hook_socket) {
  const collect::SystemFiles files;
  const auto stat = collect::read_stat(files, pid);
  if (!stat || stat->dead()) {
    throw UserError(
        fmt::format("there is no process {} here; find the job's pid with, for example, pgrep -f train.py", pid));
  }
  if (const auto leader = collect::field(files.read(collect::proc_path(pid, "status")).value_or(""), "Tgid");
      leader && *leader != pid) {
    throw UserError(fmt::format("{} is a thread; watch its process, {}", pid, *leader));
  }

  keep_heap_small();
  const Descriptor stop_requests = catch_stop_requests();
  const std::vector<std::string> command = collect::read_command(files, pid);
  JobMonitor monitor(settings,
                     {.root = {.pid = pid, .excluded = {::getpid()}},
                      .environment = collect::read_environment(files, pid),
                      .command = command.empty() ? std::vector{stat->name} : command,
                      .age = age_of(stat->key)},
                     {.hooks = collect::listen_at(hook_socket), .server = settings.cluster.open_listener()});
  const bool stopped = monitor.watch(pid, stop_requests.get(), [&] { return !collect::is_alive(files, stat->key); });
  return monitor.finish({stopped ? RunState::detached : RunState::finished});
}

}  // namespace oomcast::run
