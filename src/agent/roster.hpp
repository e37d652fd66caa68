#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

#include "agent/tracked_job.hpp"

namespace oomcast::agent {

/// All of an agent's jobs, and what remains of those that have ended. It reads no clock and no file.
class Roster {
 public:
  /// For how long an ended job stays in the metrics, and how many do.
  static constexpr Seconds linger_time = 5min;
  static constexpr std::size_t most_lingering = 1000;
  /// Ended leaks are remembered here too, so that they are recognised without Prometheus.
  static constexpr std::size_t most_past_leaks = 256;
  static constexpr Seconds past_leak_life = 7 * 24h;

  using Ask = std::function<fleet::Knowledge(fleet::Questions)>;

  Roster(forecast::Options options, Voice voice);
  Roster(const Roster&) = delete;
  Roster& operator=(const Roster&) = delete;
  ~Roster() = default;

  /// For the jobs that are yet to come.
  void configure(forecast::Options options);

  /// No job of that id may be there.
  TrackedJob& admit(const JobIdentity& identity, Moment origin);
  void dismiss(const std::string& id, Moment now);

  /// Null if there is none.
  [[nodiscard]] TrackedJob* find(const std::string& id);
  [[nodiscard]] std::size_t size() const { return jobs_.size(); }

  /// For channels that have not heard them.
  void repeat_standing();

  /// Tells each job what the others say of its leaks, and returns them all. `is_shown` may leave some out.
  std::vector<JobView> review(Moment now, const Ask& ask, const std::function<bool(const std::string&)>& is_shown = {});

 private:
  struct Past {
    JobView view;
    Moment ended;
  };

  forecast::Options options_;
  Voice voice_;
  std::map<std::string, TrackedJob> jobs_;
  std::deque<Past> lingering_;  ///< Both oldest first.
  std::deque<Past> past_leaks_;
};

}  // namespace oomcast::agent
