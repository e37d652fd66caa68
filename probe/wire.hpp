// What a process of the job shares with the watcher.
//
// Each process puts one `Tables` into a sealed memfd, and passes the descriptor to the watcher over the abstract socket
// that `probe_variable` names. The tables therefore have no name to clean up, take no room in /dev/shm, and outlive
// the process for as long as the watcher wants them. Sites and records are appended and never moved.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace oomcast::wire {

/// `SOCKET,CONFINEMENT,HOOK`, of which the last two may be left out. The probe takes this variable out of the
/// environment.
///
/// CONFINEMENT is the sum of the watcher's `Seccomp` and `Seccomp_filters` in /proc/self/status. A process with a
/// higher sum is in a sandbox, which may kill it for opening a socket, so it does not try. HOOK has the format of
/// `hook_variable`.
inline constexpr const char* probe_variable = "OOMCAST_PROBE";
inline constexpr int socket_field = 0;
inline constexpr int confinement_field = 1;
inline constexpr int hook_field = 2;

/// `SOCKET,SECONDS`: where the Python hook reports, and how often. This variable stays in the job's environment, for a
/// Python that starts without the hook and imports oomcast by itself.
inline constexpr const char* hook_variable = "OOMCAST_HOOK";

/// Relative to the probe's folder. Python starts the hook if its path begins with `FOLDER:FOLDER/HOOK`.
inline constexpr const char* startup_folder = "oomcast/python/oomcast/_startup";

inline constexpr const char* memfd_name = "oomcast-probe";

/// Change this whenever the layout or the meaning of the tables changes.
inline constexpr std::uint64_t magic = 0x04'65626f72706d6f;

/// The mean number of bytes between two samples, while the probe's table has room.
inline constexpr std::uint64_t sampling_interval = 512 * 1024;

/// The index of a record's first word, which holds its length in bytes. 0 is no record.
using Ref = std::uint32_t;
inline constexpr int ref_bits = 20;
inline constexpr std::size_t longest_record = 512;

/// A native stack is a record of these, innermost first.
struct NativeFrame {
  Ref module = 0;            ///< A record of text: the file's path.
  std::uint32_t offset = 0;  ///< The return address, as an address in that file.
};

/// A Python stack is a record of `Ref`s to these, innermost first.
struct PythonFrame {
  Ref file = 0;
  Ref function = 0;
  std::int32_t line = 0;
};

enum class Origin : std::uint8_t {
  heap,               ///< The malloc family and operator new.
  grown,              ///< A large block that realloc has made larger.
  mapping,            ///< A private anonymous mapping.
  shared_mapping,     ///< A mapping of shared memory.
  arena,              ///< A mapping that Python carves small objects from.
  object,             ///< A small Python object. Its bytes are also those of an arena.
  recyclable_object,  ///< An object that may have been reused through a free list, by another line.
};
inline constexpr unsigned origin_count = 7;

struct SiteKey {
  std::uint64_t native : ref_bits = 0;
  std::uint64_t python : ref_bits = 0;
  std::uint64_t origin : 4 = 0;
  std::uint64_t by_new_thread : 1 = 0;  ///< Made by or for one of the last threads to be started.
  std::uint64_t unused : 19 = 0;
};

struct Site {
  std::int64_t bytes = 0;  ///< The estimate of what is live. It is zero until `key` has been written.
  SiteKey key;
};

enum class Python : std::uint8_t { none, known, unknown };

/// How many of the calls to malloc pass through the probe. It gets none if another allocator comes before it.
enum class Coverage : std::uint8_t { all, some, none };

struct Header {
  std::uint64_t magic = 0;
  /// The watcher writes this: small objects are sampled until this second of CLOCK_MONOTONIC.
  std::int64_t sample_objects_until = 0;
  std::uint64_t dropped = 0;  ///< Samples that were lost, or lost their stack, for lack of room.
  std::uint32_t sites_used = 0;
  std::uint32_t words_used = 0;
  std::uint32_t python = 0;    ///< A `Python`.
  std::uint32_t coverage = 0;  ///< A `Coverage`.
  std::uint64_t requests = 0;  ///< The watcher sets these bits, and the probe clears them as it calls the Python hook.
};

inline constexpr std::uint64_t census_request = 1;
inline constexpr std::uint64_t survey_request = 2;

/// A large block of the heap. Its pages take no memory until the job touches them.
struct Block {
  std::uint64_t address = 0;  ///< Zero in a free slot.
  std::uint64_t size = 0;
  std::uint64_t site = 0;  ///< One more than an index into `Tables::sites`.
};

inline constexpr std::uint64_t least_block_size = 16U << 20U;
inline constexpr std::size_t most_blocks = 16;

inline constexpr std::size_t most_sites = 32768;
inline constexpr std::size_t most_words = std::size_t{1} << ref_bits;

struct Tables {
  Header header;
  std::array<Block, most_blocks> blocks;  ///< The largest ones that are live.
  std::array<Site, most_sites> sites;
  std::array<std::uint32_t, most_words> words;
};

}  // namespace oomcast::wire
