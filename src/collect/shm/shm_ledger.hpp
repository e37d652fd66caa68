#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/units.hpp"
#include "collect/proc/procfs.hpp"

namespace oomcast::collect {

struct ShmFile {
  Bytes size;  ///< What it occupies, which for a sparse file is less than its length.
  unsigned owner = 0;
};

struct HeldFile {
  Bytes size;
  bool unlinked = false;
};

/// Files by inode number.
using ShmFiles = std::map<std::uint64_t, ShmFile>;

struct Holdings {
  std::map<std::uint64_t, HeldFile> files;  ///< In /dev/shm, open or mapped.
  std::map<std::uint64_t, Bytes> memfds;    ///< Open.
};

/// How much a process, or a job, could have put into shared memory since the last scan.
struct Activity {
  Bytes written;  ///< Through `write`.
  Bytes touched;  ///< Through page faults.
};

/// Decides which files in /dev/shm are the job's. It does no I/O.
///
/// A closed file is in no process's memory, and /dev/shm is common to the machine. A file is the job's if it is its
/// user's, is new, and either the job holds it or the job's counters fit the new bytes better than anyone else's.
class ShmLedger {
 public:
  struct Survey {
    ShmFiles files;
    Holdings holdings;
    unsigned user = 0;
    Activity job;
    /// Called only when there are new files that the job does not hold. Empty if the others' activity is not known.
    std::function<std::optional<std::vector<Activity>>()> others;
  };

  struct Account {
    Bytes in_dev_shm;
    Bytes in_memfds;
    Bytes held;  ///< All that the job has open or mapped, its own or not.
  };

  /// `existing` was there before the job, and is never charged to it.
  explicit ShmLedger(const ShmFiles& existing);

  Account update(const Survey& evidence);

 private:
  enum class Owner : std::uint8_t { undecided, job, other };

  struct Entry {
    Bytes before;  ///< Its size before the job began.
    Bytes size;
    Owner owner = Owner::undecided;
  };

  /// Takes in the files' sizes, and returns the growth of those that the job neither owns nor holds.
  Bytes note_growth(const Survey& evidence);

  std::map<std::uint64_t, Entry> entries_;
};

}  // namespace oomcast::collect
