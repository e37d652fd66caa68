#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/units.hpp"
#include "collect/cgroup/cgroup.hpp"
#include "collect/cpu_budget.hpp"
#include "collect/proc/process_tree.hpp"
#include "collect/proc/procfs.hpp"
#include "collect/proc/system_files.hpp"

namespace oomcast::collect {

struct ShmFile {
  Bytes size;  ///< The space that it occupies. For a sparse file, this is less than its length.
  unsigned owner = 0;
};

struct OpenShmFile {
  Bytes size;
  bool unlinked = false;
};

/// Files by inode number.
using ShmFiles = std::map<std::uint64_t, ShmFile>;

struct OpenShmFiles {
  std::map<std::uint64_t, OpenShmFile> files;  ///< The files in /dev/shm that the job has open or mapped.
  std::map<std::uint64_t, Bytes> memfds;       ///< The sizes of the memfds that the job has open.
};

/// How much a process, or a job, could have put into shared memory since the last scan.
struct ShmActivity {
  Bytes written;  ///< Through `write`.
  Bytes touched;  ///< Through page faults.
};

/// Decides which files in /dev/shm are the job's. It does no I/O.
///
/// A closed file is in no process's memory, and the whole machine shares /dev/shm. A file counts as the job's if it is
/// new, belongs to the job's user, and either the job has it open or mapped, or the job's counters explain the new
/// bytes better than those of any other process.
class ShmOwnership {
 public:
  struct Scan {
    ShmFiles files;
    OpenShmFiles open;
    unsigned user = 0;
    ShmActivity job;
    /// The activity of the user's other processes, or nothing if it is not known yet. It is called only when there are
    /// new files that the job does not have open.
    std::function<std::optional<std::vector<ShmActivity>>()> others;
  };

  struct Totals {
    Bytes in_dev_shm;
    Bytes in_memfds;
    Bytes held;  ///< All that the job has open or mapped, whoever made it.
  };

  /// The `existing` files were there before the job, and are never charged to it.
  explicit ShmOwnership(const ShmFiles& existing);

  Totals update(const Scan& scan);

 private:
  enum class Owner : std::uint8_t { undecided, job, other };

  struct Entry {
    Bytes before;  ///< Its size before the job began.
    Bytes size;
    Owner owner = Owner::undecided;
  };

  /// Records the files' sizes, and returns the growth of the files that the job neither owns nor has open.
  Bytes note_growth(const Scan& scan);

  std::map<std::uint64_t, Entry> entries_;
};

/// Measures a job's shared memory. If the job has a cgroup to itself, this is the cgroup's count. Otherwise it is the
/// sum of the job's files in /dev/shm, its memfds, and the other shared memory that it maps.
class SharedMemory {
 public:
  struct Usage {
    Bytes all;
    Bytes in_dev_shm;
    std::optional<Bytes> dev_shm_free;
  };

  /// Records what exists already. If `job_is_new`, none of that belongs to the job.
  SharedMemory(SystemFiles files, const std::optional<Cgroup>& cgroup, bool job_is_new);

  /// `mapped` is the shared memory that the job's processes map. `own_cgroup` is null if other processes are in the
  /// job's cgroup too.
  Usage update(const ProcessTree& tree, Bytes mapped, const Cgroup* own_cgroup, CpuBudget& budget);

 private:
  void scan_files(const ProcessTree& tree);
  std::optional<std::vector<ShmActivity>> others_activity(const ProcessTree& tree);
  [[nodiscard]] ShmActivity totals_of(const ProcessStat& stat) const;

  SystemFiles files_;
  Bytes cgroup_before_;
  ShmOwnership ownership_;
  ShmOwnership::Totals scanned_;
  Bytes machine_at_scan_{-1};
  Bytes dev_shm_at_scan_;
  Bytes mapped_at_scan_;
  std::optional<ShmActivity> job_totals_;
  std::map<ProcessKey, ShmActivity> others_totals_;  ///< As of the last call of `others_activity`.
  bool others_known_ = false;
};

}  // namespace oomcast::collect
