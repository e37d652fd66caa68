#include "doctor/gather/subprocess.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <map>
#include <thread>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "collect/proc/procfs.hpp"

namespace oomcast::doctor {
namespace {

constexpr std::size_t most_output_bytes = 1U << 20U;
/// The end of the output does not mark the exit, since a grandchild may hold the pipe.
constexpr int exit_poll_ms = 5;
/// A process that is stuck in a driver cannot be killed, and is not waited for beyond this.
constexpr auto time_to_die = 200ms;

/// Returns false if nothing came in time.
bool read_some(Descriptor& pipe, std::string& output, int timeout_ms) {
  pollfd wanted{.fd = pipe.get(), .events = POLLIN};
  if (::poll(&wanted, 1, timeout_ms) <= 0) return false;
  std::array<char, 1U << 16U> chunk{};
  const ssize_t count = ::read(pipe.get(), chunk.data(), chunk.size());
  if (count <= 0) {
    pipe.reset();
    return false;
  }
  output.append(chunk.data(), static_cast<std::size_t>(count));
  if (output.size() > 2 * most_output_bytes) output.erase(0, output.size() - most_output_bytes);
  return true;
}

std::optional<std::string> failure_in(const siginfo_t& exit) {
  static const std::map<int, std::string_view> crashes{{SIGSEGV, "SIGSEGV, a segmentation fault"},
                                                       {SIGABRT, "SIGABRT, an abort"},
                                                       {SIGBUS, "SIGBUS, a bus error"},
                                                       {SIGFPE, "SIGFPE, an arithmetic fault"},
                                                       {SIGILL, "SIGILL, an instruction that this processor lacks"},
                                                       {SIGKILL, "SIGKILL, perhaps for lack of memory"}};
  if (exit.si_code == CLD_EXITED)
    return exit.si_status == 0 ? std::nullopt : std::optional(fmt::format("exited with status {}", exit.si_status));
  const auto crash = crashes.find(exit.si_status);
  return crash == crashes.end() ? fmt::format("killed by signal {}", exit.si_status)
                                : fmt::format("killed by {}", crash->second);
}

std::set<int> own_children() {
  std::set<int> children;
  if (siginfo_t any{}; ::waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT) != 0) return children;
  const collect::SystemFiles files;
  for (const auto& entry : files.list("/proc")) {
    const auto pid = to_number<int>(entry.name);
    const auto stat = pid ? collect::read_stat(files, *pid) : std::nullopt;
    if (stat && stat->parent == ::getpid()) children.insert(stat->key.pid);
  }
  return children;
}

}  // namespace

Ending run_until(Spawn program, Deadline deadline) {
  if (has_passed(deadline)) return {.is_late = true};
  std::array<int, 2> ends{-1, -1};
  const bool has_pipe = ::pipe2(ends.data(), O_CLOEXEC) == 0;
  Descriptor reader(ends[0]);
  Descriptor writer(ends[1]);
  program.output = writer.get();
  const int pid = has_pipe ? spawn(std::move(program)) : 0;
  if (pid == 0) return {.failure = "could not be started: " + describe_errno(errno)};
  writer.reset();

  Ending ending;
  siginfo_t exit{};
  // It is left to the `Reaper`, so that its pid cannot be another's when its group is killed.
  while (::waitid(P_PID, static_cast<id_t>(pid), &exit, WEXITED | WNOHANG | WNOWAIT) == 0 && exit.si_pid == 0) {
    ending.is_late = has_passed(deadline);
    if (ending.is_late) break;
    read_some(reader, ending.output, exit_poll_ms);
  }
  ::kill(-pid, SIGKILL);
  if (ending.is_late) return ending;
  while (read_some(reader, ending.output, 0) && !has_passed(deadline)) {
  }
  ending.failure = failure_in(exit);
  return ending;
}

Reaper::Reaper() : inherited_(own_children()) {
  // If it were ignored, as a parent may leave it, no exit status could be had.
  std::signal(SIGCHLD, SIG_DFL);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

Reaper::~Reaper() {
  const Deadline deadline = std::chrono::steady_clock::now() + time_to_die;
  while (!has_passed(deadline)) {
    std::set<int> children = own_children();
    std::erase_if(children, [&](int pid) { return inherited_.contains(pid); });
    if (children.empty()) break;
    for (const int pid : children) {
      ::kill(pid, SIGKILL);
      ::waitpid(pid, nullptr, WNOHANG);
    }
    std::this_thread::sleep_for(1ms);
  }
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
}

}  // namespace oomcast::doctor
