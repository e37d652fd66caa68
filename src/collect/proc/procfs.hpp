// One process as /proc describes it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"
#include "collect/proc/system_files.hpp"

namespace oomcast::collect {

/// A pid is reused; with the start time it is not.
struct ProcessKey {
  std::uint64_t start_ticks = 0;  ///< First, so that keys sort by age.
  int pid = 0;

  friend auto operator<=>(const ProcessKey&, const ProcessKey&) = default;
};

struct ProcessStat {
  ProcessKey key;
  std::string name;
  char state = '?';
  int parent = 0;
  int group = 0;
  int session = 0;
  int threads = 0;
  bool forked = false;             ///< It has not called exec, so it may share pages with its parent.
  std::uint64_t stack_start = 0;   ///< Chosen at random by exec and kept by fork: the mark of a fork family.
  std::uint64_t minor_faults = 0;  ///< With those of the children that it has waited for.
  std::uint64_t resident_pages = 0;
  bool is_kernel = false;

  /// A main thread that has exited is a zombie while the other threads run on.
  [[nodiscard]] bool dead() const { return (state == 'Z' || state == 'X') && threads <= 1; }
};

/// The counters that the kernel keeps anyway, and that cost microseconds to read.
struct ProcessCounters {
  Bytes anonymous;  ///< Resident or swapped, whether shared with a relative or not.
  Bytes shared;     ///< Mapped pages of tmpfs and other shared memory.
  Bytes address_space;
  unsigned user = 0;
  Bytes swapped;  ///< That part of `anonymous`.
};

/// From `statm`, which costs a third of `stat` or `status`.
struct ResidentSizes {
  Bytes anonymous;
  Bytes other;    ///< Files and shared memory.
  Bytes program;  ///< The size of its code, which changes with most calls of exec.
};

struct Process {
  ProcessStat stat;
  ProcessCounters counters;
};

/// What only a walk of the page tables tells. It takes about 10 ms per GiB, and holds up the process's mmap calls.
struct Rollup {
  Bytes anonymous;
  Bytes exclusive;                    ///< The part of `anonymous` that no other process maps.
  std::optional<Bytes> proportional;  ///< `anonymous` with each page divided among its users. From Linux 5.3.
  std::optional<Bytes> proportional_shared;
};

using Environment = std::map<std::string, std::string, std::less<>>;

std::optional<ProcessStat> read_stat(const SystemFiles& files, int pid);
bool is_alive(const SystemFiles& files, ProcessKey key);
std::optional<ProcessCounters> read_counters(const SystemFiles& files, int pid);
std::optional<ResidentSizes> read_resident(const SystemFiles& files, int pid);
std::optional<Rollup> read_rollup(const SystemFiles& files, int pid);
std::vector<std::string> read_command(const SystemFiles& files, int pid);
Environment read_environment(const SystemFiles& files, int pid);

/// A process's pid in our PID namespace and in each that is nested in it, down to its own. Empty before Linux 4.1.
std::vector<int> read_nested_pids(const SystemFiles& files, int pid);

/// Whether our pids are not the host's, as in most containers.
bool in_pid_namespace(const SystemFiles& files);

/// The soft `RLIMIT_AS`, if there is one.
std::optional<Bytes> read_address_space_limit(const SystemFiles& files, int pid);

/// The bytes passed to `write` that were not bound for a disk: pipes, terminals and tmpfs.
std::optional<Bytes> read_memory_writes(const SystemFiles& files, int pid);

// A process's address space, as /proc/PID/maps lists it.

/// The views are into the text that it was read from.
struct MapEntry {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  std::uint64_t inode = 0;
  std::string_view name;
};

MapEntry parse_map_entry(std::string_view line);

/// How much private memory can be written to. These are sizes, not what is resident: that would take a walk of the
/// page tables.
struct MappedSizes {
  Bytes heap;  ///< glibc's: the main arena, and those of other threads.
  Bytes anonymous;
};

MappedSizes mapped_sizes(std::string_view maps);

}  // namespace oomcast::collect
