#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "data/forecast.hpp"
#include "data/tick.hpp"

namespace oomcast::diagnose {

/// The largest growth on a GPU, or on any GPU if `gpu` is empty. The result is empty if nothing grows there.
std::optional<GpuGrowth> growth_on(std::optional<GpuId> gpu, std::span<const Leak> leaks);

/// Turns failed GPU allocations into events. Batch-size finders and cuDNN fail on purpose, so each failure is held
/// until it is known whether the job continues. It does no I/O.
class GpuOomJudge {
 public:
  void add(GpuFailure failure, const HookStates& states, std::span<const Leak> leaks);

  /// Call this with each sample. Returns the events whose outcome has become known.
  std::vector<Event> review(Seconds now, const HookStates& states);

  /// Returns the remaining events. `may_be_fatal` means that the job has failed, and no other cause is known.
  std::vector<Event> finish(bool may_be_fatal, std::span<const Leak> leaks);

 private:
  /// A process's latest failure, which represents all its failures since its last event.
  struct PendingFailure {
    GpuFailure failure;
    int count = 0;
    std::optional<GpuGrowth> growth;
    bool has_continued = false;
    bool has_survived = false;  ///< The process outlived the timeout, so only the job's exit can show a fatal failure.
    double allocations = 0;     ///< The process's allocation count after its cleanup.
    std::set<int> pids_at_failure;
  };

  static bool shows_progress(Seconds now, const HookStates& states, PendingFailure& pending);
  static Event event_of(const PendingFailure& pending, bool caught);

  std::map<int, PendingFailure> pending_;
  Seconds next_caught_event_{};
  Seconds gap_{};
};

}  // namespace oomcast::diagnose
