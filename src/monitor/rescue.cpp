#include "monitor/rescue.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "collect/local_socket.hpp"
#include "collect/ranks.hpp"
#include "core/error.hpp"
#include "core/spawn.hpp"
#include "core/text.hpp"

namespace oomcast::monitor {
namespace {

void add_to_list(std::string& list, const collect::ProcessStat& stat) {
  list += fmt::format("{}pid {} ({})", list.empty() ? "" : ", ", stat.key.pid, stat.name);
}

/// A handler in Python cannot see who sent its signal, and Lightning's requeues the job as if Slurm had. So the hook
/// listens at this name beside that handler, and takes a connection to mean that the next signal is ours.
bool announce_and_send(int pid, int signal) {
  collect::connect_and_close(fmt::format("oomcast-rescue-{}-{}", pid, signal));
  return ::kill(pid, signal) == 0;
}

/// Returns whether any was sent, and the words for it.
std::pair<bool, std::string> send_signal(const RescueAction& action, const Rescue::Job& job) {
  const collect::SystemFiles files;
  std::string sent;
  std::string spared;
  std::string refused;
  for (const auto& stat : collect::main_processes(files, *job.processes, job.main_pid, job.stepping, action.signal)) {
    if (!collect::is_alive(files, stat.key)) continue;
    if (!collect::catches(files, stat.key.pid, action.signal)) {
      add_to_list(spared, stat);
    } else {
      add_to_list(announce_and_send(stat.key.pid, action.signal) ? sent : refused, stat);
    }
  }
  std::string text = sent.empty() ? "sent no signal" : fmt::format("sent {} to {}", action.name, sent);
  if (!spared.empty()) text += fmt::format("; no handler for {} in {}, which it would kill", action.name, spared);
  if (!refused.empty()) text += "; not allowed to signal " + refused;
  return {!sent.empty(), text};
}

}  // namespace

bool Rescue::opens_incident(const Series& series, const Alert& alert) {
  if (alert.level == Level::critical) in_danger_.insert(series.name);
  if (alert.level < Level::warning) in_danger_.erase(series.name);
  if (in_danger_.empty()) incident_ = 0;
  if (in_danger_.empty() || incident_ != 0) return false;
  incident_ = std::chrono::system_clock::now().time_since_epoch() / 1ms;
  return true;
}

std::optional<Event> Rescue::act(const Series& series, const Alert& alert, const Job& job) {
  if (!action_) return std::nullopt;
  if (action_->signal == 0) return Event{alert.time, EventKind::rescue, start(action_->name, series, alert, job)};
  auto [is_sent, text] = send_signal(*action_, job);
  owes_signal_ = !is_sent;
  return Event{alert.time, EventKind::rescue, std::move(text)};
}

std::string Rescue::start(const std::string& program, const Series& series, const Alert& alert, const Job& job) {
  const collect::SystemFiles files;
  std::string ranks;
  for (const auto& stat : collect::main_processes(files, *job.processes, job.main_pid, job.stepping, SIGUSR1))
    ranks += fmt::format("{}{}", ranks.empty() ? "" : " ", stat.key.pid);
  auto variables = collect::read_environment(files, ::getpid());
  variables["OOMCAST_RUN"] = job.run_id;
  variables["OOMCAST_PID"] = std::to_string(job.main_pid);
  variables["OOMCAST_RANK_PIDS"] = ranks;
  variables["OOMCAST_RESOURCE"] = series.name;
  variables["OOMCAST_ETA_S"] = fmt::format("{:.0f}", alert.forecast.time_left.value_or(TimeLeft()).expected.count());
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));

  // Standard output is the job's.
  const int pid = spawn({.path = program,
                         .arguments = {program},
                         .environment = entries,
                         .output = STDERR_FILENO,
                         .is_independent = true});
  if (pid == 0) return fmt::format("cannot start {}: {}", printable(program), describe_errno(errno));
  started_.push_back(pid);
  return fmt::format("started {} as pid {}", printable(program), pid);
}

std::optional<Event> Rescue::look_after(Seconds now, const Job& job) {
  if (owes_signal_ && incident_ != 0 && action_) {
    auto [is_sent, text] = send_signal(*action_, job);
    owes_signal_ = !is_sent;
    if (is_sent) return Event{now, EventKind::rescue, std::move(text)};
  }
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

}  // namespace oomcast::monitor
