#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "collect/cpu_budget.hpp"
#include "collect/proc/procfs.hpp"

namespace oomcast::collect {

/// Divides a job's memory among its processes so that each page is counted once.
///
/// Summed RSS counts a parent's pages again in every forked worker. Summed PSS is right, but only if all processes
/// are read at one moment, and reading one takes a walk of its page tables. So the oldest process of each fork family
/// is charged all its anonymous memory, and each of the others what is its alone. Those figures stay valid however
/// far apart they were read and whoever exits meanwhile. Between walks, they follow the cheap counters.
///
/// That leaves the pages which workers share but their parent has since replaced. They are found by comparing with
/// summed PSS, whenever a whole round of walks passes without a fork or an exit.
class MemoryShares {
 public:
  struct Division {
    std::vector<Bytes> anonymous;  ///< For each process, in the order given.
    std::vector<Bytes> shared;
    Bytes of_heirs;    ///< The part of `anonymous` that walks can change: that of forked workers.
    Bytes all_shared;  ///< The shared memory that the processes map, each page once.
    Bytes copied;      ///< The part of `of_heirs` that they shared when first seen.
    Bytes uncovered;   ///< What this update's walks found that the counters had not shown: copy-on-write.
  };

  explicit MemoryShares(SystemFiles files) : files_(std::move(files)) {}

  /// `processes` must be oldest first. Walks as many page tables as `budget` allows.
  Division update(Seconds now, const std::vector<Process>& processes, CpuBudget& budget);

  /// Whether a living process has refused a walk.
  [[nodiscard]] bool denied() const { return denied_; }

 private:
  struct Member {
    std::uint64_t family = 0;
    bool is_heir = false;  ///< It shares pages with an older member, who is charged for them.
    Seconds first_seen{};
    ProcessCounters counters;
    Bytes inherited;  ///< The part of `counters.anonymous` that is not its alone.
    Bytes copied;     ///< By how much walks have found that part to shrink.
    std::optional<Rollup> rollup;
  };

  struct Family {
    ProcessKey eldest;
    int heirs = 0;
    Bytes left_behind;  ///< Shared among the heirs, but not with the eldest.
  };

  void follow(Seconds now, const std::vector<Process>& processes);
  void begin_round();
  void walk(Seconds now, ProcessKey key);
  void finish_round();
  [[nodiscard]] Division divide() const;

  SystemFiles files_;
  std::map<ProcessKey, Member> members_;
  std::map<std::uint64_t, Family> families_;
  std::deque<ProcessKey> round_;
  bool round_is_coherent_ = false;
  bool denied_ = false;
};

}  // namespace oomcast::collect
