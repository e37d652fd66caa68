// Readers of the files in /proc.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"
#include "collect/proc/system_files.hpp"

namespace oomcast::collect {

/// Identifies a process. A pid can be reused, but not together with the same start time.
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
  std::uint64_t stack_start = 0;   ///< Random after exec and unchanged by fork, so it identifies a family of forks.
  std::uint64_t minor_faults = 0;  ///< Includes the faults of the children that it has waited for.
  std::uint64_t resident_pages = 0;
  bool is_kernel = false;

  /// A main thread that has exited is a zombie while the other threads run on.
  [[nodiscard]] bool dead() const { return (state == 'Z' || state == 'X') && threads <= 1; }
};

/// The counters that the kernel keeps anyway, and that cost microseconds to read.
struct ProcessCounters {
  Bytes anonymous;  ///< Resident or swapped. Includes pages that it shares after a fork.
  Bytes shared;     ///< Mapped pages of tmpfs and other shared memory.
  Bytes address_space;
  unsigned user = 0;
  Bytes swapped;  ///< The part of `anonymous` that is in swap.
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

/// From `smaps_rollup`, which walks the page tables. That takes about 10 ms per GiB, and blocks the process's mmap
/// calls.
struct Rollup {
  Bytes anonymous;
  Bytes exclusive;                    ///< The part of `anonymous` that no other process maps.
  std::optional<Bytes> proportional;  ///< `anonymous` with each page divided among its users. From Linux 5.3.
  std::optional<Bytes> proportional_shared;
};

using Environment = std::map<std::string, std::string, std::less<>>;

std::optional<std::string_view> variable_in(const Environment& environment, std::string_view name);

/// One size from /proc/meminfo, such as `MemAvailable`.
std::optional<Bytes> read_meminfo(const SystemFiles& files, std::string_view key);

/// The number of OOM kills on the whole machine since it was started.
std::optional<double> read_machine_oom_kills(const SystemFiles& files);

std::optional<ProcessStat> read_stat(const SystemFiles& files, int pid);
bool is_alive(const SystemFiles& files, ProcessKey key);
std::optional<ProcessCounters> read_counters(const SystemFiles& files, int pid);
std::optional<ResidentSizes> read_resident(const SystemFiles& files, int pid);
std::optional<Rollup> read_rollup(const SystemFiles& files, int pid);
std::vector<std::string> read_command(const SystemFiles& files, int pid);
Environment read_environment(const SystemFiles& files, int pid);

/// A process's pid in our PID namespace and in each that is nested in it, down to its own. Empty before Linux 4.1.
std::vector<int> read_nested_pids(const SystemFiles& files, int pid);

/// Whether the process has a handler for `signal`.
bool has_signal_handler(const SystemFiles& files, int pid, int signal);

/// Whether oomcast runs in another PID namespace than the host's, as in most containers.
bool in_pid_namespace(const SystemFiles& files);

/// The soft `RLIMIT_AS`, if there is one.
std::optional<Bytes> read_address_space_limit(const SystemFiles& files, int pid);

/// The bytes that the process has written to anything but a disk: pipes, terminals and tmpfs.
std::optional<Bytes> read_memory_writes(const SystemFiles& files, int pid);

/// The share of a range of addresses whose pages are in memory or in swap. A large range is sampled.
std::optional<double> read_touched_share(const SystemFiles& files, int pid, std::uint64_t address, std::uint64_t size);

/// One line of /proc/PID/maps.
struct MapEntry {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  std::uint64_t inode = 0;
  std::string_view name;  ///< Valid only during the call that receives it.
};

/// Calls `visit` for each mapping whose line contains `filter`. A process may have tens of thousands of mappings, so
/// the other lines are not parsed. Returns false if the list cannot be read.
bool for_each_mapping(const SystemFiles& files, int pid, std::string_view filter,
                      const std::function<void(const MapEntry&)>& visit);

/// The sizes of the private, writable, anonymous mappings. How much of them is resident is not known, since that would
/// need a walk of the page tables.
struct MappedSizes {
  Bytes heap;  ///< glibc's heap: the main arena, and the arenas of other threads.
  Bytes anonymous;
};

std::optional<MappedSizes> read_mapped_sizes(const SystemFiles& files, int pid);

}  // namespace oomcast::collect
