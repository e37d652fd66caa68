#include "monitor/watch_job.hpp"

#include <fmt/format.h>
#include <sys/signalfd.h>

#include <csignal>

#include "collect/clocks.hpp"
#include "core/error.hpp"
#include "monitor/job_monitor.hpp"

namespace oomcast::monitor {
namespace {

/// Turns the signals that ask a program to stop into something to read. One that is ignored, as under nohup, stays so.
Descriptor catch_stop_requests() {
  sigset_t requests;
  sigemptyset(&requests);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction current{};
    ::sigaction(number, nullptr, &current);
    if (current.sa_handler != SIG_IGN) sigaddset(&requests, number);
  }
  sigset_t blocked = requests;
  // With these two blocked, a closed pipe or a file size limit is an error to report instead of the end.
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

  const Descriptor stop_requests = catch_stop_requests();
  const std::vector<std::string> command = collect::read_command(files, pid);
  JobMonitor monitor(settings,
                     {.root = {.pid = pid, .excluded = {::getpid()}},
                      .environment = collect::read_environment(files, pid),
                      .command = command.empty() ? std::vector{stat->name} : command,
                      .age = age_of(stat->key)},
                     {.hooks = collect::listen_at(hook_socket), .server = settings.fleet.open_listener()});
  monitor.announce();
  const bool stopped = monitor.watch(pid, stop_requests.get(), [&] { return !collect::is_alive(files, stat->key); });
  return monitor.finish(stopped ? RunState::detached : RunState::finished, {});
}

}  // namespace oomcast::monitor
