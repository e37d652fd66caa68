// A finding is one cause of memory growth, with the evidence for it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.hpp"
#include "base/units.hpp"
#include "data/advice.hpp"
#include "data/series.hpp"

namespace oomcast {

/// diagnose/advice.toml has the words and the advice for each cause.
enum class Cause : std::uint8_t {
  native_leak,
  python_retention,
  copy_on_write,
  fragmentation,
  shared_memory,
  process_pileup,
  thread_pileup,
  gpu_retention,
  gpu_fragmentation,
  unattributed,
};
template <>
inline constexpr auto names<Cause> =
    name_list("native-leak", "python-retention", "copy-on-write", "fragmentation", "shared-memory", "process-pileup",
              "thread-pileup", "gpu-retention", "gpu-fragmentation", "unattributed");

enum class MappingKind : std::uint8_t { heap, anonymous, shared };
template <>
inline constexpr auto names<MappingKind> = name_list("heap", "anonymous", "shared");

/// One call on a stack. Unknown fields are empty or zero.
struct Frame {
  std::string module;        ///< The path of a native frame's library or program. Empty for a Python frame.
  std::uint32_t offset = 0;  ///< The return address, as an address in `module`.
  std::string function;
  std::string file;
  int line = 0;

  [[nodiscard]] bool is_native() const { return !module.empty(); }

  friend auto operator<=>(const Frame&, const Frame&) = default;
};

struct StackGrowth {
  std::vector<Frame> frames;  ///< Outermost first.
  BytesPerSecond growth;
};

/// A Python container that grows.
struct Holder {
  std::string path;  ///< Such as `Scores.rows`.
  std::string type;
  std::int64_t items = 0;
  double items_per_s = 0;
};

struct Finding {
  Cause cause = Cause::unattributed;
  BytesPerSecond growth;
  double share = 0;  ///< Its share of the growth of `resource`, from 0 to 1.

  std::optional<Frame> place;      ///< The innermost frame in the user's own code.
  std::string library;             ///< The outermost native library that `place` calls, without its folder.
  std::optional<Frame> allocator;  ///< The innermost native frame that is not the runtime's.

  /// The process with the most growth, and how many processes are affected. For a pile-up, they are a new process and
  /// the number of all processes.
  std::optional<int> pid;
  std::string process_name;
  std::optional<int> processes;
  std::optional<int> threads;
  std::optional<MappingKind> mapping;

  std::vector<Advice> advice;       ///< The fix, and then a workaround if there is one.
  std::vector<StackGrowth> stacks;  ///< The fastest growing stacks. Their sum is at most `growth`.

  SeriesId resource;
  std::optional<Holder> holder;
  std::string phase;               ///< The phase of the job in which the memory is allocated and not freed.
  std::optional<Frame> generator;  ///< Where `tf.data.Dataset.from_generator` was called.
  std::optional<Source> framework;
  std::string memory_summary;  ///< The framework's own table of its memory.
  std::optional<int> rank;     ///< The rank of `pid`, in a distributed job.
};

}  // namespace oomcast
