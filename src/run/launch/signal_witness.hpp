#pragma once

#include "base/process.hpp"

namespace oomcast::run {

/// A tiny process in the job's process group that tells the supervisor whether a signal went to everyone.
///
/// A signal sent to oomcast alone must be passed on. One sent to the group or the cgroup, as by `timeout`, Slurm or a
/// shell's `kill %1`, has reached the job already, and a second would interrupt the checkpoint that the first began.
/// Nothing in a signal says which it was, but only the second kind reaches the witness too.
class SignalWitness {
 public:
  /// All signals must be blocked.
  SignalWitness();
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;
  ~SignalWitness() { child_.stop(); }

  [[nodiscard]] int pid() const { return child_.pid; }

  /// Whether the witness has been sent `signal` too.
  bool saw(int signal);

  /// Moves the witness to another process group. Returns false if that is in another session.
  [[nodiscard]] bool join(int group) const;

  /// While the supervisor is stopped, the witness wakes it once `job` runs again. 0 calls that off.
  void wake_us_after(int job) const;

  void note_ended(int pid);

 private:
  Child child_;
};

}  // namespace oomcast::run
