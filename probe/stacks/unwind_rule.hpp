#pragma once

#include <cstdint>

#include "probe/stacks/modules.hpp"

namespace oomcast::probe {

/// How to get from a frame to its caller's. The frame's top, its "canonical frame address", is the caller's stack
/// pointer, and the return address lies just below it. Distances are in words.
struct UnwindRule {
  std::uint32_t is_known : 1 = 1;  ///< Keeps a rule from being all zero.
  std::uint32_t has_caller : 1 = 0;
  std::uint32_t from_frame_pointer : 1 = 0;  ///< The top is found from there, rather than from the stack pointer.
  std::uint32_t height : 16 = 0;
  std::uint32_t saved_frame_pointer : 5 = 0;  ///< How far below the top. 0 if the function leaves the register alone.
  std::uint32_t unused : 8 = 0;
};

/// The rule for the frame that `return_address` leads back to. Working one out takes a microsecond, so it is kept.
UnwindRule unwind_rule_at(const Module& module, std::uintptr_t return_address);

}  // namespace oomcast::probe
