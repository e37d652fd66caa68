// Reads the sizes in a GPU's out-of-memory message, and works out why the allocation failed.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "data/gpu_oom.hpp"
#include "explain/signatures.hpp"

namespace oomcast::explain {

/// The kind of problem whose messages are read for sizes.
inline constexpr std::string_view full_card_kind = "gpu-oom";

struct OomArithmetic {
  std::string_view kind = full_card_kind;  ///< Or `gpu-oom-fragmentation`, `-other-process` or `-oversized-request`.
  std::optional<Bytes> requested;
  std::string arithmetic;  ///< A sentence, or empty if the message has too few sizes.
};

OomArithmetic oom_arithmetic(std::string_view message, std::span<const FigureRule> rules);

GpuOomFigures figures_in(std::string_view message, std::span<const FigureRule> rules);

/// The size that was requested, in a message about host or GPU memory.
std::optional<Bytes> size_requested(std::string_view message, std::span<const FigureRule> rules);

}  // namespace oomcast::explain
