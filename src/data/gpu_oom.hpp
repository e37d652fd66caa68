// Why an allocation of GPU memory failed. Live events, the final summary and `explain` all use this one rule.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/names.hpp"
#include "base/units.hpp"

namespace oomcast {

/// The memory of a GPU at the moment when an allocation failed.
struct GpuOomFigures {
  std::optional<Bytes> requested;
  std::optional<Bytes> allocated;  ///< In live tensors.
  std::optional<Bytes> reserved;   ///< The framework's pool: the tensors and its cache.
  std::optional<Bytes> free;
  std::optional<Bytes> capacity;
  std::optional<Bytes> allowed;  ///< The limit of the pool, if the job has set one below the capacity.
  std::optional<Bytes> others;   ///< Held by other processes.

  [[nodiscard]] std::optional<Bytes> unused_cache() const {
    return reserved && allocated ? std::optional(at_least_zero(*reserved - *allocated)) : std::nullopt;
  }

  /// These figures, with those of `fallback` where they are unknown.
  [[nodiscard]] GpuOomFigures or_else(const GpuOomFigures& fallback) const;
};

enum class GpuOomCause : std::uint8_t { full, leak, fragmentation, other_process, oversized_request, excess_data };
template <>
inline constexpr auto names<GpuOomCause> =
    name_list("full", "leak", "fragmentation", "other-process", "oversized-request", "excess-data");

/// The details of a `gpu-oom` event.
struct GpuOom {
  GpuOomFigures figures;
  GpuOomCause cause = GpuOomCause::full;
  bool caught = false;  ///< The job caught the error and continued.
};

/// Fragmentation is the cause only if unused cache takes this share of the GPU or more. With PyTorch's allocator, jobs
/// with varying shapes had up to 12% in unused cache when the GPU was simply full.
inline constexpr double large_cache_share = 0.2;

/// How much of a GPU the job's growth has taken.
struct GpuGrowth {
  Bytes size;
  GpuOomCause cause = GpuOomCause::leak;  ///< Or `excess_data`.

  friend auto operator<=>(const GpuGrowth&, const GpuGrowth&) = default;
};

/// `growth` is empty if none is known.
GpuOomCause cause_of(const GpuOomFigures& figures, std::optional<GpuGrowth> growth);

inline constexpr std::string_view caught_suffix = "; the job went on";

/// The end of an event's text, which gives the cause and whether the job continued.
std::string event_suffix_for(const GpuOom& oom);

/// Reads that text back from a line that oomcast has printed. In this way `explain` learns what the job's own message
/// cannot show: whether the job leaked, and whether it continued.
std::optional<GpuOom> parse_event_suffix(std::string_view line);

/// The kind of problem that `explain` reports for a cause.
std::string_view problem_kind_of(GpuOomCause cause);

}  // namespace oomcast
