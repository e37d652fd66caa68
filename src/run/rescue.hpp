#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/incident.hpp"
#include "collect/proc/procfs.hpp"
#include "data/forecast.hpp"
#include "data/hook_report.hpp"
#include "run/settings.hpp"

namespace oomcast::run {

/// Carries out `--on-critical`, once in each incident.
class Rescue {
 public:
  struct Job {
    std::string run_id;
    int main_pid = 0;
    const std::vector<collect::Process>* processes = nullptr;
    std::set<int> stepping;
    const HookStates* hooks = nullptr;  ///< Of the processes whose Python hook has reported.
  };

  explicit Rescue(std::optional<RescueAction> action) : action_(std::move(action)) {}

  /// Does the action, if there is one, without waiting for it. Returns what was done or why not.
  std::optional<Event> act(const Series& series, const Alert& alert, const Job& job);

  /// With each sample. Says if a program has failed. A signal that no process had a handler for is sent once one has,
  /// and the growth has gone on since then.
  std::optional<Event> check_status(Seconds now, const analyzer::Incident& incident, const Job& job);

 private:
  std::string start(const std::string& program, const Series& series, const Alert& alert, const Job& job);

  std::optional<RescueAction> action_;
  std::optional<analyzer::Confirmation> owed_signal_;
  std::vector<int> started_;
};

}  // namespace oomcast::run
