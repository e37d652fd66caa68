#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "collect/proc/procfs.hpp"

namespace oomcast::collect {

/// Where a job's processes are to be found.
struct TreeRoot {
  int pid = 0;

  /// The root is not the job, but the oomcast that has started it.
  bool is_launcher = false;

  /// Text that the job's processes, and no others, were started with in their environment. It tells which orphans are
  /// the job's. If it is empty, their process group does.
  std::string mark;

  /// Children of the root that are oomcast's own.
  std::vector<int> excluded;
};

/// The processes of one job. A process that has been a member stays one, whoever adopts it.
class ProcessTree {
 public:
  ProcessTree(SystemFiles files, TreeRoot root);

  /// Looks for new members, and reads every member's counters.
  void refresh();

  /// The living members, oldest first.
  [[nodiscard]] const std::vector<Process>& processes() const { return processes_; }

  /// The processes known not to belong to the job, without oomcast's own.
  [[nodiscard]] std::vector<int> outsiders() const;

 private:
  enum class Side : std::uint8_t { member, outsider, oomcast };

  struct Known {
    Side side = Side::outsider;
    std::uint64_t inode = 0;  ///< Of its folder in /proc, which changes when the pid is reused.
    std::uint64_t start_ticks = 0;
  };

  void discover();
  [[nodiscard]] Side side_of(const ProcessStat& stat) const;
  [[nodiscard]] bool has_mark(const ProcessStat& stat) const;
  [[nodiscard]] bool is_stray_orphan(const ProcessStat& stat) const;

  SystemFiles files_;
  TreeRoot root_;
  std::uint64_t root_start_ = 0;
  std::unordered_map<int, Known> known_;
  std::vector<Process> processes_;
  std::string newest_pid_;
  bool first_look_ = true;
  bool look_again_ = false;
};

}  // namespace oomcast::collect
