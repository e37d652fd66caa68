#pragma once

#include <optional>
#include <vector>

#include "data/series.hpp"

namespace oomcast::collect {

/// Detects that the kernel's OOM killer has killed one of the job's processes. It does no I/O.
///
/// The kernel counts kills for a cgroup or a machine, but names the victim only in a log that users may not read. So a
/// kill is attributed to the job if one of its larger processes ends soon after the count goes up.
class OomDetector {
 public:
  /// `kills` is the kernel's count, and `processes` are those alive now.
  std::optional<Event> observe(Seconds now, std::optional<double> kills, const std::vector<ProcessUsage>& processes);

  /// Call this when the count will come from another cgroup than before.
  void reset_count() { kills_.reset(); }

  /// Whether the kernel has counted a kill shortly before `now`.
  [[nodiscard]] bool killed_recently(Seconds now) const;

 private:
  std::optional<double> kills_;
  std::optional<Seconds> counted_at_;
  std::vector<ProcessUsage> previous_;
  std::vector<ProcessUsage> candidates_;  ///< The larger processes just before a kill whose victim is not known yet.
};

}  // namespace oomcast::collect
