// Why memory grows.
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

/// One call on a stack. What is not known is empty.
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
  double share = 0;  ///< Of the growth of its resource, from 0 to 1.

  std::optional<Frame> place;      ///< The innermost frame in the user's own code.
  std::string library;             ///< The outermost native library below it, without its folder.
  std::optional<Frame> allocator;  ///< The innermost native frame that is not the runtime's.

  /// The process with the most of it, and how many have some or have piled up.
  std::optional<int> pid;
  std::string process_name;
  std::optional<int> processes;
  std::optional<int> threads;
  std::optional<MappingKind> mapping;

  std::vector<Advice> advice;       ///< The remedy, and then any stop-gap.
  std::vector<StackGrowth> stacks;  ///< The fastest growing, which add up to no more than `growth`.

  SeriesId resource;
  std::optional<Holder> holder;
  std::string phase;               ///< The part of the job in which the memory is gained and not given back.
  std::optional<Frame> generator;  ///< Where `tf.data.Dataset.from_generator` was called.
  std::optional<Source> framework;
  std::string memory_summary;  ///< The framework's own table.
  std::optional<int> rank;     ///< That of `pid`, in a distributed job.
};

}  // namespace oomcast
