#pragma once

#include <unistd.h>

#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/process.hpp"
#include "data/report.hpp"
#include "run/launch/preload.hpp"

namespace oomcast::run {

/// A tiny process in the job's process group. It shows whether a signal was sent to the whole group.
///
/// A signal that was sent to oomcast alone must be passed on. A signal that was sent to the group or the cgroup, as by
/// `timeout`, Slurm or a shell's `kill %1`, has reached the job already. A second copy would interrupt the checkpoint
/// that the first one began. A signal does not say how it was sent, but only the second kind reaches this process too.
class GroupSignalDetector {
 public:
  /// All signals must be blocked.
  GroupSignalDetector();
  GroupSignalDetector(const GroupSignalDetector&) = delete;
  GroupSignalDetector& operator=(const GroupSignalDetector&) = delete;
  ~GroupSignalDetector() { child_.stop(); }

  [[nodiscard]] int pid() const { return child_.pid; }

  /// Whether the detector has received `signal` too.
  bool has_received(int signal);

  /// Moves the detector to another process group. Returns false if that group is in another session.
  [[nodiscard]] bool join(int group) const;

  /// Has the detector continue the stopped supervisor as soon as `job` runs again. 0 cancels that.
  void wake_supervisor_after(int job) const;

  void note_ended(int pid);

 private:
  Child child_;
};

/// Represents the job to the process that started oomcast: it passes signals on, stops when the job stops, and returns
/// the job's exit status. It does nothing else, so that no failure in watching can affect the job or its status.
///
/// The job stays in our process group and keeps our descriptors, so the terminal and pipes reach it directly.
class Supervisor {
 public:
  struct Launch {
    int pid = 0;
    std::optional<std::string> failure;
    int failure_status = 0;  ///< 127 if the command was not found and 126 otherwise, as in a shell.
  };

  /// Blocks every signal in this process permanently.
  Supervisor() = default;

  Launch launch(const std::vector<std::string>& command, const Preload& preload);

  /// `on_other_exit` is called with the pid of each other child that ends meanwhile.
  JobExit wait_for_job(const std::function<void(int)>& on_other_exit);

  /// If Ctrl-C killed the job, this process dies of SIGINT too. A shell ends its loop or script only if its child did.
  void pass_on_interrupt(const JobExit& exit) const;

  [[nodiscard]] int signal_detector_pid() const { return detector_.pid(); }

 private:
  /// The signal state that oomcast was started with. The job must inherit it.
  struct InheritedSignals {
    InheritedSignals();
    sigset_t mask{};
    struct sigaction on_child{};
  };

  std::optional<JobExit> reap(const std::function<void(int)>& on_other_exit);
  void relay(const siginfo_t& signal);
  void follow_job_group();
  /// Makes `to` the foreground group if `from` is, and oomcast leads its own group, as a shell's job does.
  static bool move_terminal(int from, int to);

  InheritedSignals inherited_;
  GroupSignalDetector detector_;
  int job_ = 0;
  int job_group_ = ::getpgrp();
  int detector_group_ = job_group_;
  sigset_t early_{};  ///< Signals that arrived before the job was started.
  bool interrupted_from_terminal_ = false;
};

}  // namespace oomcast::run
