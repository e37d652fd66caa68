// What a report's verdicts leave out: that memory ended the job, or that it was rising when a brief run ended.
#pragma once

#include <optional>

#include "data/report.hpp"

namespace oomcast {

/// A slow leak does not show in a run that is shorter, and a fast one may not yet be told from loading.
inline constexpr Seconds brief_run = 2min;

/// The last `gpu-oom` event that the job did not get past, or null.
const Event* fatal_gpu_oom(const Report& report);

/// The kind of memory whose lack ended the job, if one did.
std::optional<Kind> fatal_kind(const Report& report);

/// The slope at the end of a brief run, if the resource counts as stable only for want of evidence.
std::optional<BytesPerSecond> unjudged_rise(const Report& report, const Resource& resource);

/// The resource's own, but `unknown` where it has such a rise.
inline Verdict cautious_verdict(const Report& report, const Resource& resource) {
  return unjudged_rise(report, resource) ? Verdict::unknown : resource.forecast.verdict;
}

}  // namespace oomcast
