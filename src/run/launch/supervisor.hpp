#pragma once

#include <unistd.h>

#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "data/report.hpp"
#include "run/launch/preload.hpp"
#include "run/launch/signal_witness.hpp"

namespace oomcast::run {

/// Stands in for the job towards whoever started oomcast: passes signals on, stops when the job stops, and learns how
/// it ended. It does nothing else, so that nothing that goes wrong in watching can cost the job or its exit status.
///
/// The job stays in our process group and keeps our descriptors, so the terminal and pipes reach it directly.
class Supervisor {
 public:
  struct Launch {
    int pid = 0;
    std::optional<std::string> failure;
    int failure_status = 0;  ///< 127 if the command was not found and 126 otherwise, as in a shell.
  };

  /// Blocks every signal in this process for good.
  Supervisor() = default;

  Launch launch(const std::vector<std::string>& command, const Preload& preload);

  /// `on_other_exit` is told of each other child that ends meanwhile.
  JobExit wait_for_job(const std::function<void(int)>& on_other_exit);

  /// If Ctrl-C killed the job, dies of it too: a shell ends its loop or script only for a child that did.
  void pass_on_interrupt(const JobExit& exit) const;

  [[nodiscard]] int witness_pid() const { return witness_.pid(); }

 private:
  /// The signal state that oomcast was started with, which is the job's to inherit.
  struct Inheritance {
    Inheritance();
    sigset_t mask{};
    struct sigaction on_child{};
  };

  std::optional<JobExit> reap(const std::function<void(int)>& on_other_exit);
  void relay(const siginfo_t& signal);
  void follow_job_group();
  /// Makes `to` the foreground group if `from` is, and oomcast leads its own group, as a shell's job does.
  static bool move_terminal(int from, int to);

  Inheritance inheritance_;
  SignalWitness witness_;
  int job_ = 0;
  int job_group_ = ::getpgrp();
  int witness_group_ = job_group_;
  sigset_t early_{};  ///< Signals that came before there was a job to get them.
  bool interrupted_from_terminal_ = false;
};

}  // namespace oomcast::run
