// When a job is in such danger that it should save, and whether that is still so at the moment it can be told.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "data/forecast.hpp"

namespace oomcast::analyzer {

/// A second look at an alert, for a job that could not be told when it was raised. The job may have been loading its
/// data then, which draws the same curve as a leak but is over by now.
class Confirmation {
 public:
  /// Call each time that the job could be told. True if a series has lost an eighth of its free memory for good in the
  /// earlier half of the calls, and as much again in the later half. The largest single loss does not count, since that
  /// may be another load or the first step.
  bool check(std::span<const Resource> endangered);

 private:
  struct Headroom {
    std::vector<Bytes> free;  ///< At each call. The early ones but the first are dropped when there are many.
    Bytes largest_loss;
  };
  std::map<SeriesId, Headroom> headrooms_;
};

/// An incident begins with a critical alert, and lasts until no series that was critical in it has a warning any more.
class Incident {
 public:
  /// Must see every alert. Returns true if this one begins an incident.
  bool take(const Series& series, const Alert& alert);

  /// Before the sample of this time is judged, if the job's loop has taken a step or asked whether to save.
  void note_loop(Seconds now);

  /// After each sample while `is_open`, and when it opens.
  void update(Seconds now, std::span<const Resource> resources);

  [[nodiscard]] bool is_open() const { return !in_danger_.empty(); }

  /// Whether the job's loop should save a checkpoint now.
  [[nodiscard]] bool should_save() const;

  /// Call after each `update` at which a rescue that was impossible at first could be made. Returns true once the
  /// growth has gone on since then.
  bool confirms_retry() { return retry_confirmation_.check(growing_); }

 private:
  struct Absence {
    Seconds start;
    Seconds end;
  };

  [[nodiscard]] bool was_loop_running(const Alert& alert) const;
  [[nodiscard]] bool spans_two_iterations(Seconds now, const Forecast& forecast) const;

  std::set<SeriesId> in_danger_;
  std::vector<Resource>
      growing_;  ///< Of those, as of the last `update`. An alert is withdrawn only some time after growth ends.

  // Each of these shows that the growth is the loop's.
  bool ran_through_growth_ = false;
  bool is_confirmed_ = false;
  bool is_in_long_iteration_ = false;
  Confirmation loop_confirmation_;
  Confirmation retry_confirmation_;

  Seconds loop_seen_at_{};
  std::vector<Absence> absences_;  ///< The times between two signs of the loop. Each is longer than all later ones.
};

}  // namespace oomcast::analyzer
