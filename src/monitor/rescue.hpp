#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collect/procfs.hpp"
#include "core/forecast.hpp"
#include "monitor/rescue_action.hpp"

namespace oomcast::monitor {

/// Gets a checkpoint saved, once in each incident. An incident begins with a critical alert, and lasts until no series
/// that was critical in it has a warning any more.
class Rescue {
 public:
  struct Job {
    std::string run_id;
    int main_pid = 0;
    const std::vector<collect::Process>* processes = nullptr;
    std::set<int> stepping;
  };

  explicit Rescue(std::optional<RescueAction> action) : action_(std::move(action)) {}

  /// Must see every alert. Returns true if this one begins an incident.
  bool opens_incident(const Series& series, const Alert& alert);

  /// When the present incident began, in Unix milliseconds. 0 if there is none.
  [[nodiscard]] std::int64_t incident() const { return incident_; }

  /// Does the action, if there is one, without waiting for it. Returns what was done or why not.
  std::optional<Event> act(const Series& series, const Alert& alert, const Job& job);

  /// With each sample. Sends a signal that no process had a handler for yet, and says if a program has failed.
  std::optional<Event> look_after(Seconds now, const Job& job);

 private:
  std::string start(const std::string& program, const Series& series, const Alert& alert, const Job& job);

  std::optional<RescueAction> action_;
  std::set<std::string> in_danger_;
  std::int64_t incident_ = 0;
  bool owes_signal_ = false;
  std::vector<int> started_;
};

}  // namespace oomcast::monitor
