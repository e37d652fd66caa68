#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "data/forecast.hpp"
#include "data/hook_report.hpp"

namespace oomcast::diagnose {

/// Makes events of failed allocations. Batch-size finders and cuDNN fail on purpose, so each failure waits here until
/// it is known whether the job goes on. It does no I/O.
class GpuOomJudge {
 public:
  struct Failure {
    Seconds time{};
    int pid = 0;
    std::optional<GpuId> gpu;
    std::optional<std::int64_t> step;
    GpuOomFigures figures;
    bool is_uncaught = false;  ///< The error has ended the process's main thread.
    std::string memory_summary;
  };

  void add(Failure failure, const HookStates& states, std::span<const Leak> leaks);

  /// With each sample. Returns the events whose outcome is known by now.
  std::vector<Event> review(Seconds now, const HookStates& states);

  /// Returns the rest. `may_be_fatal` says that the job has failed, and not for some other reason.
  std::vector<Event> finish(bool may_be_fatal, std::span<const Leak> leaks);

 private:
  /// A process's latest failure, which stands for those since its last event.
  struct Pending {
    Failure failure;
    int count = 0;
    std::optional<Bytes> leaked;
    bool has_gone_on = false;
    bool has_lived_on = false;     ///< If it ends after that without raising the error, the job's end must tell why.
    double allocations = 0;        ///< The process's count, when it should have finished cleaning up.
    std::set<int> contemporaries;  ///< The processes that there were at the time.
  };

  static bool shows_progress(Seconds now, const HookStates& states, Pending& pending);
  static Event event_of(const Pending& pending, bool caught);

  std::map<int, Pending> pending_;
  Seconds next_caught_event_{};
  Seconds gap_{};
};

}  // namespace oomcast::diagnose
