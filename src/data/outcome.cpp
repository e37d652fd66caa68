#include "data/outcome.hpp"

#include <algorithm>

namespace oomcast {
namespace {

/// Of the peak, over the second half of the run.
constexpr double notable_rise = 0.1;

}  // namespace

const Event* fatal_gpu_oom(const Report& report) {
  const auto last = std::ranges::find_if(report.events.rbegin(), report.events.rend(), [](const Event& event) {
    return event.kind == EventKind::gpu_oom && event.is_fatal_oom();
  });
  return last != report.events.rend() ? &*last : nullptr;
}

std::optional<Kind> fatal_kind(const Report& report) {
  if (!report.run || report.run->state != RunState::finished) return std::nullopt;
  if (report.run->exit.oom_killed) return Kind::host;
  if (!report.run->exit.has_crashed()) return std::nullopt;
  const auto& problems = report.explanation.problems;
  const std::string root = problems.empty() ? "" : problems.front().kind;
  if (root == "host-oom") return Kind::host;
  return fatal_gpu_oom(report) != nullptr || root.starts_with("gpu-oom") ? std::optional(Kind::gpu) : std::nullopt;
}

std::optional<BytesPerSecond> unjudged_rise(const Report& report, const Resource& resource) {
  if (resource.forecast.verdict != Verdict::stable || !resource.alerts.empty()) return std::nullopt;
  const auto curve = report.curve_of(resource.series.id);
  if (!curve) return std::nullopt;
  const Seconds length = curve->last_sample().time - curve->start();
  const auto slope = length < brief_run ? late_slope_of(*curve) : std::nullopt;
  return slope && *slope * length / 2 > notable_rise * resource.peak ? slope : std::nullopt;
}

}  // namespace oomcast
