#include "run/rescue.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "collect/local_socket.hpp"
#include "collect/proc/process_tree.hpp"

namespace oomcast::run {
namespace {

void add_to_list(std::string& list, const collect::ProcessStat& stat) {
  list += fmt::format("{}pid {} ({})", list.empty() ? "" : ", ", stat.key.pid, stat.name);
}

std::set<int> stepping_pids(const HookStates& states) {
  std::set<int> pids;
  for (const auto& [pid, state] : states) {
    if (state.step && !state.is_final) pids.insert(pid);
  }
  return pids;
}

/// The processes that a signal is meant for. The two strings list the processes that must not get it.
struct Recipients {
  std::vector<collect::ProcessStat> ready;
  std::string without_handler;
  std::string might_requeue;
};

Recipients recipients_of(int signal, const Rescue::Job& job) {
  const collect::SystemFiles files;
  Recipients recipients;
  for (const auto& stat :
       collect::main_processes(files, *job.processes, job.main_pid, stepping_pids(*job.hooks), signal)) {
    const int pid = stat.key.pid;
    if (!collect::is_alive(files, stat.key)) continue;
    if (!collect::has_signal_handler(files, pid, signal)) {
      add_to_list(recipients.without_handler, stat);
    } else if (signal == SIGUSR1 && !job.hooks->contains(pid) && collect::may_be_lightning_under_slurm(files, pid)) {
      add_to_list(recipients.might_requeue, stat);
    } else {
      recipients.ready.push_back(stat);
    }
  }
  return recipients;
}

/// A handler in Python cannot see who sent its signal, and Lightning's handler requeues the job as if Slurm had sent
/// it. So the hook listens on this socket, and a connection means that the next signal comes from oomcast.
bool notify_hook_and_send(int pid, int signal) {
  // In a container, the hook knows its process by another pid.
  const std::vector<int> pids = collect::read_nested_pids(collect::SystemFiles(), pid);
  collect::connect_and_close(fmt::format("oomcast-rescue-{}-{}", pids.empty() ? pid : pids.back(), signal));
  return ::kill(pid, signal) == 0;
}

/// Returns a description of what was done.
std::string signal_all(const RescueAction& action, const Recipients& recipients) {
  std::string sent;
  std::string refused;
  for (const auto& stat : recipients.ready)
    add_to_list(notify_hook_and_send(stat.key.pid, action.signal) ? sent : refused, stat);
  std::string text = sent.empty() ? "sent no signal" : fmt::format("sent {} to {}", action.name, sent);
  if (!recipients.without_handler.empty())
    text += fmt::format("; no handler for {} in {}, which it would kill", action.name, recipients.without_handler);
  if (!recipients.might_requeue.empty()) {
    text += fmt::format(
        "; {} may be running Lightning, which would take {} as Slurm's order to requeue the job. Use another signal, "
        "or `oomcast run` with its Python hook",
        recipients.might_requeue, action.name);
  }
  if (!refused.empty()) text += "; not allowed to signal " + refused;
  return text;
}

}  // namespace

std::optional<Event> Rescue::act(const Series& series, const Alert& alert, const Job& job) {
  if (!action_) return std::nullopt;
  if (action_->signal == 0) return Event{alert.time, EventKind::rescue, start(action_->name, series, alert, job)};
  return send_signal(alert.time, job);
}

bool Rescue::can_signal(const Job& job) const { return action_ && !recipients_of(action_->signal, job).ready.empty(); }

std::optional<Event> Rescue::send_signal(Seconds now, const Job& job) {
  if (!action_) return std::nullopt;
  const Recipients recipients = recipients_of(action_->signal, job);
  has_unsent_signal_ = recipients.ready.empty();
  return Event{now, EventKind::rescue, signal_all(*action_, recipients)};
}

std::string Rescue::start(const std::string& program, const Series& series, const Alert& alert, const Job& job) {
  const collect::SystemFiles files;
  std::string ranks;
  for (const auto& stat :
       collect::main_processes(files, *job.processes, job.main_pid, stepping_pids(*job.hooks), SIGUSR1))
    ranks += fmt::format("{}{}", ranks.empty() ? "" : " ", stat.key.pid);
  auto variables = collect::read_environment(files, ::getpid());
  variables["OOMCAST_RUN"] = job.run_id;
  variables["OOMCAST_PID"] = std::to_string(job.main_pid);
  variables["OOMCAST_RANK_PIDS"] = ranks;
  variables["OOMCAST_RESOURCE"] = series.id.name();
  variables["OOMCAST_REASON"] = name_of(alert.reason);
  variables["OOMCAST_ETA_S"] = fmt::format("{:.0f}", alert.forecast.time_left.value_or(TimeLeft()).expected.count());
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));

  // Standard output belongs to the job.
  const int pid = spawn({.path = program,
                         .arguments = {program},
                         .environment = entries,
                         .output = STDERR_FILENO,
                         .is_independent = true});
  if (pid == 0) return fmt::format("cannot start {}: {}", printable(program), describe_errno(errno));
  started_.push_back(pid);
  return fmt::format("started {} as pid {}", printable(program), pid);
}

std::optional<Event> Rescue::check_programs(Seconds now) {
  std::optional<Event> failure;
  std::erase_if(started_, [&](int pid) {
    int status = 0;
    const int ended = ::waitpid(pid, &status, WNOHANG);
    if (ended > 0 && status != 0) {
      const int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
      failure = {now, EventKind::rescue, fmt::format("the program with pid {} failed with status {}", pid, code)};
    }
    return ended != 0;
  });
  return failure;
}

}  // namespace oomcast::run
