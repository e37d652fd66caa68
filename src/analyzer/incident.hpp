// Decides when a job should save a checkpoint, and whether that is still needed once the job can be reached.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "data/forecast.hpp"

namespace oomcast::analyzer {

/// Checks an alert again, for a job that could not be reached when the alert was raised. The job may have been loading
/// its data then. Loading has the same curve as a leak, but it is over by now.
class Confirmation {
 public:
  /// Call this whenever the job can be reached. Returns true if a series has permanently lost an eighth of its free
  /// memory in the earlier half of the calls, and as much again in the later half. The largest single loss does not
  /// count, since it may be another load or the first step.
  bool check(std::span<const Resource> in_danger);

 private:
  struct Headroom {
    std::vector<Bytes> free;  ///< One value for each call. Old values are dropped, except for the first.
    Bytes largest_loss;
  };
  std::map<SeriesId, Headroom> headrooms_;
};

/// An incident begins with a critical alert, and lasts until every series that became critical is below a warning.
class Incident {
 public:
  /// Call this with every alert. Returns true if the alert begins an incident.
  bool take(const Series& series, const Alert& alert);

  /// Notes that the job's loop has taken a step or asked whether to save. Call this before the sample is judged.
  void note_loop(Seconds now);

  /// Call this when the incident opens, and after each sample while it is open.
  void update(Seconds now, std::span<const Resource> resources);

  [[nodiscard]] bool is_open() const { return !in_danger_.empty(); }

  /// Whether the job's loop should save a checkpoint now.
  [[nodiscard]] bool should_save() const;

  /// Call this after each `update` at which a rescue that failed earlier would be possible. Returns true once the
  /// growth has continued since the first such call.
  bool confirms_retry() { return retry_confirmation_.check(growing_); }

 private:
  /// The time between two signs of the loop.
  struct LoopGap {
    Seconds start;
    Seconds end;
  };

  [[nodiscard]] bool was_loop_running(const Alert& alert) const;
  [[nodiscard]] bool spans_two_iterations(Seconds now, const Forecast& forecast) const;

  std::set<SeriesId> in_danger_;
  /// The series in danger that grew at the last `update`. An alert is withdrawn only some time after growth ends.
  std::vector<Resource> growing_;

  // Each of these three flags shows that the growth is not the job loading its data.
  bool ran_through_growth_ = false;
  bool is_confirmed_ = false;
  bool is_in_long_iteration_ = false;
  Confirmation loop_confirmation_;
  Confirmation retry_confirmation_;

  Seconds loop_seen_at_{};
  std::vector<LoopGap> gaps_;  ///< Only the gaps that are longer than all later ones are kept.
};

}  // namespace oomcast::analyzer
