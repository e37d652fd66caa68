#include "data/gpu_oom.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace oomcast {
namespace {

/// Most GPUs have a few small processes on them. Other processes are the cause only if they hold this share or more.
constexpr double large_neighbour_share = 0.3;
/// If the size of the GPU is unknown, a request above this counts as too large. Few GPUs have more memory, and those
/// seldom have this much free.
constexpr Bytes largest_plausible_request = 96_GiB;

/// In the order of `GpuOomCause`.
constexpr auto cause_suffixes =
    name_list("; too little memory was left", "; the job was leaking GPU memory",
              "; the unused cache is in pieces that are too small", "; other processes hold much of the card",
              "; the request is larger than the card", "; the job was keeping more data than fits");

/// How far the pool could have grown if `released` had been free too.
Bytes room_with(Bytes released, const GpuOomFigures& figures) {
  const Bytes room = figures.free.value_or(Bytes()) + released;
  return figures.allowed && figures.reserved ? std::min(room, *figures.allowed - *figures.reserved) : room;
}

}  // namespace

GpuOomFigures GpuOomFigures::or_else(const GpuOomFigures& fallback) const {
  GpuOomFigures all = *this;
  for (const auto figure :
       {&GpuOomFigures::requested, &GpuOomFigures::allocated, &GpuOomFigures::reserved, &GpuOomFigures::free,
        &GpuOomFigures::capacity, &GpuOomFigures::allowed, &GpuOomFigures::others}) {
    if (!(all.*figure)) all.*figure = fallback.*figure;
  }
  return all;
}

GpuOomCause cause_of(const GpuOomFigures& figures, std::optional<GpuGrowth> growth) {
  if (figures.requested > figures.capacity.value_or(largest_plausible_request)) return GpuOomCause::oversized_request;
  const Bytes requested = figures.requested.value_or(Bytes());
  const Bytes others = figures.others.value_or(Bytes());
  const Bytes cache = figures.unused_cache().value_or(Bytes());
  const Bytes grown = growth ? growth->size : Bytes();
  const bool would_fit_without_growth = !figures.free || grown + cache + room_with(Bytes(), figures) >= requested;
  const GpuOomCause own_cause = growth && would_fit_without_growth ? growth->cause : GpuOomCause::full;
  if (!figures.capacity) return own_cause;
  const bool is_crowded =
      others >= large_neighbour_share * *figures.capacity && others > grown && room_with(others, figures) >= requested;
  // A leak fills any GPU in the end, however well its cache is used.
  const bool is_fragmented = !growth && figures.requested && cache + room_with(Bytes(), figures) >= requested &&
                             cache >= large_cache_share * figures.allowed.value_or(*figures.capacity);
  if (is_crowded && (!is_fragmented || others > cache)) return GpuOomCause::other_process;
  return is_fragmented ? GpuOomCause::fragmentation : own_cause;
}

std::string event_suffix_for(const GpuOom& oom) {
  return std::string(cause_suffixes.at(static_cast<std::size_t>(oom.cause))).append(oom.caught ? caught_suffix : "");
}

std::optional<GpuOom> parse_event_suffix(std::string_view line) {
  if (contains(line, caught_suffix)) return GpuOom{.caught = true};
  for (std::size_t i = 0; i < cause_suffixes.size(); ++i) {
    if (contains(line, cause_suffixes.at(i))) return GpuOom{.cause = static_cast<GpuOomCause>(i)};
  }
  return std::nullopt;
}

std::string_view problem_kind_of(GpuOomCause cause) {
  switch (cause) {
    case GpuOomCause::fragmentation: return "gpu-oom-fragmentation";
    case GpuOomCause::other_process: return "gpu-oom-other-process";
    case GpuOomCause::oversized_request: return "gpu-oom-oversized-request";
    default: return "gpu-oom";
  }
}

}  // namespace oomcast
