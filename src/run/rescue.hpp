#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collect/proc/procfs.hpp"
#include "data/forecast.hpp"
#include "data/tick.hpp"
#include "run/settings.hpp"

namespace oomcast::run {

/// Carries out `--on-critical`, once in each incident.
class Rescue {
 public:
  struct Job {
    std::string run_id;
    int main_pid = 0;
    const std::vector<collect::Process>* processes = nullptr;
    const HookStates* hooks = nullptr;  ///< The states of the processes whose Python hook has reported.
  };

  explicit Rescue(std::optional<RescueAction> action) : action_(std::move(action)) {}

  /// Does the action, if there is one, without waiting for it. The event says what was done, or why nothing was.
  std::optional<Event> act(const Series& series, const Alert& alert, const Job& job);

  /// Whether the signal is still to be sent, because no process had a handler for it.
  [[nodiscard]] bool has_unsent_signal() const { return has_unsent_signal_; }

  /// Whether a process has a handler for the signal.
  [[nodiscard]] bool can_signal(const Job& job) const;

  std::optional<Event> send_signal(Seconds now, const Job& job);

  /// Call this with each sample. Returns an event if a program that was started has failed.
  std::optional<Event> check_programs(Seconds now);

 private:
  std::string start(const std::string& program, const Series& series, const Alert& alert, const Job& job);

  std::optional<RescueAction> action_;
  bool has_unsent_signal_ = false;
  std::vector<int> started_;
};

}  // namespace oomcast::run
