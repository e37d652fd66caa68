// Why an allocation of GPU memory failed. A live event, the summary at exit and `explain` all go by this one rule.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/names.hpp"
#include "base/units.hpp"

namespace oomcast {

/// A card at the moment that an allocation failed.
struct GpuOomFigures {
  std::optional<Bytes> requested;
  std::optional<Bytes> allocated;  ///< In live tensors.
  std::optional<Bytes> reserved;   ///< The framework's pool: the tensors and its cache.
  std::optional<Bytes> free;
  std::optional<Bytes> capacity;
  std::optional<Bytes> allowed;  ///< For the pool, if the job has set less than the capacity.
  std::optional<Bytes> others;   ///< Held by other processes.

  [[nodiscard]] std::optional<Bytes> unused_cache() const {
    return reserved && allocated ? std::optional(at_least_zero(*reserved - *allocated)) : std::nullopt;
  }

  /// These figures, with those of `fallback` where they are unknown.
  [[nodiscard]] GpuOomFigures or_else(const GpuOomFigures& fallback) const;
};

enum class GpuOomCause : std::uint8_t { full, leak, fragmentation, other_process, oversized_request };
template <>
inline constexpr auto names<GpuOomCause> =
    name_list("full", "leak", "fragmentation", "other-process", "oversized-request");

/// What a `gpu-oom` event knows.
struct GpuOom {
  GpuOomFigures figures;
  GpuOomCause cause = GpuOomCause::full;
  bool caught = false;  ///< The job went on.
};

/// Fragmentation is the cause only from this share of the card in unused cache. On PyTorch's allocator, jobs whose
/// shapes vary had up to 12% there when the card was simply full.
inline constexpr double large_cache_share = 0.2;

/// `leaked` is how much a leak of the job has taken of this card. It is empty if no leak is known.
GpuOomCause cause_of(const GpuOomFigures& figures, std::optional<Bytes> leaked);

inline constexpr std::string_view caught_remark = "; the job went on";

/// The words for the cause and the outcome, with which an event's text ends.
std::string remarks_on(const GpuOom& oom);

/// The cause or the outcome in a line of oomcast's own, if it has one. So `explain` knows what the job's
/// message cannot tell: whether it leaked, and whether it went on.
std::optional<GpuOom> gpu_oom_remarked_in(std::string_view line);

/// The kind of problem that `explain` reports for a cause.
std::string_view problem_kind_of(GpuOomCause cause);

}  // namespace oomcast
