// Why memory grows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/advice.hpp"
#include "core/names.hpp"
#include "core/units.hpp"

namespace oomcast {

enum class Cause : std::uint8_t {
  native_leak,
  python_retention,
  copy_on_write,
  fragmentation,
  shared_memory,
  process_pileup,
  thread_pileup,
  unattributed,
};
template <>
inline constexpr auto names<Cause> = name_list("native-leak", "python-retention", "copy-on-write", "fragmentation",
                                               "shared-memory", "process-pileup", "thread-pileup", "unattributed");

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

struct Finding {
  Cause cause = Cause::unattributed;
  BytesPerSecond growth;
  double share = 0;  ///< Of the growth that the kernel sees, from 0 to 1.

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
};

}  // namespace oomcast
