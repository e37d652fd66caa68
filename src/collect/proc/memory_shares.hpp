#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "collect/cpu_budget.hpp"
#include "collect/proc/procfs.hpp"
#include "data/evidence.hpp"

namespace oomcast::collect {

/// Divides a job's memory among its processes so that each page is counted once.
///
/// The sum of RSS counts a parent's pages again in every forked worker. The sum of PSS is right, but only if all
/// processes are read at the same moment, and reading one needs a walk of its page tables. So in each family of forked
/// processes, the oldest is charged all its anonymous memory, and each worker only its private pages. These figures
/// stay valid however far apart they were read, and whichever process exits. Between walks, they are updated from the
/// cheap counters.
///
/// This misses the pages that workers still share but their parent has since replaced. They are found by comparing with
/// the sum of PSS, whenever all processes have been walked with no fork or exit in between.
class MemoryShares {
 public:
  struct Division {
    std::vector<ProcessUsage> processes;  ///< In the order given.
    Bytes anonymous;                      ///< Of all processes.
    Bytes of_workers;                     ///< The part of `anonymous` that is in forked workers. Walks can change it.
    Bytes copied;                         ///< The part of `of_workers` that was still shared when they were first seen.
    Bytes shared;                         ///< The shared memory that the processes map.
    Bytes found_by_walks;                 ///< Copy-on-write growth that this update found. The counters do not show it.
    int most_threads = 0;                 ///< In any one process.

    /// The evidence for a job that has these processes, and `all_shared` bytes of shared memory, mapped or not.
    [[nodiscard]] HostEvidence evidence(Seconds now, Bytes all_shared) const;
  };

  explicit MemoryShares(SystemFiles files) : files_(std::move(files)) {}

  /// `processes` must be oldest first. Walks as many page tables as `budget` allows.
  Division update(Seconds now, const std::vector<Process>& processes, CpuBudget& budget);

  /// Whether the kernel has refused the walk of a living process.
  [[nodiscard]] bool denied() const { return denied_; }

 private:
  struct Member {
    std::uint64_t family = 0;
    bool is_worker = false;  ///< It was forked, and shares pages with an older member, which is charged for them.
    Seconds first_seen{};
    ProcessCounters counters;
    Bytes inherited;  ///< The part of `counters.anonymous` that it still shares.
    Bytes copied;     ///< By how much `inherited` has shrunk, according to the walks.
    std::optional<Rollup> rollup;
  };

  struct Family {
    ProcessKey oldest;
    int workers = 0;
    Bytes shared_by_workers;  ///< Shared among the workers, but not with the oldest process.
  };

  void update_members(Seconds now, const std::vector<Process>& processes);
  void begin_pass();
  void walk(Seconds now, ProcessKey key);
  void finish_pass();
  [[nodiscard]] Bytes part_shared_by_workers(const Member& member) const;
  [[nodiscard]] Bytes anonymous_of(const Member& member) const;
  [[nodiscard]] Division divide(const std::vector<Process>& processes) const;

  SystemFiles files_;
  std::map<ProcessKey, Member> members_;
  std::map<std::uint64_t, Family> families_;
  std::deque<ProcessKey> walk_queue_;
  bool pass_is_consistent_ = false;
  bool denied_ = false;
};

inline Reading host_reading(SeriesType type, Seconds now, Bytes used, std::optional<Bytes> limit, Labels labels = {}) {
  return {.series = {{type}, std::move(labels)},
          .sample = {.time = now, .used = used, .limit = limit, .source = Source::procfs}};
}

}  // namespace oomcast::collect
