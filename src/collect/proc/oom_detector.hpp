#pragma once

#include <optional>
#include <vector>

#include "data/series.hpp"

namespace oomcast::collect {

/// Tells when the kernel's OOM killer has taken one of the job's processes. It does no I/O.
///
/// The kernel counts kills for a cgroup or a machine, and names the victim only in a log that users may not read. So
/// a kill is the job's if one of its larger processes ends within moments of the count going up.
class OomDetector {
 public:
  /// `kills` is the kernel's count, and `processes` are those alive now.
  std::optional<Event> observe(Seconds now, std::optional<double> kills, const std::vector<ProcessUsage>& processes);

  /// For when the count comes from another place than before.
  void forget_count() { kills_.reset(); }

  /// Whether the kernel has counted a kill in the moments before `now`.
  [[nodiscard]] bool killed_lately(Seconds now) const;

 private:
  std::optional<double> kills_;
  std::optional<Seconds> counted_at_;
  std::vector<ProcessUsage> previous_;
  std::vector<ProcessUsage> candidates_;  ///< The larger processes just before a kill that has no victim yet.
};

}  // namespace oomcast::collect
