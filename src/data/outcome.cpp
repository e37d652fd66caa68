#include "data/outcome.hpp"

#include <algorithm>
#include <ranges>

namespace oomcast {
namespace {

/// A brief run is still rising if its late slope would add this share of its peak in half the run's length.
constexpr double notable_rise = 0.1;

Seconds length_of(const Report& report, const Resource& resource) {
  return report.curve_store ? report.curve_store->length_of(resource.series.id) : 0s;
}

std::optional<BytesPerSecond> rise_of_brief_run(const Report& report, const Resource& resource) {
  const Seconds length = length_of(report, resource);
  const auto curve = length < brief_run ? report.curve_of(resource.series.id) : std::nullopt;
  const auto slope = curve ? late_slope_of(*curve) : std::nullopt;
  return slope && *slope * length / 2 > notable_rise * resource.peak ? slope : std::nullopt;
}

}  // namespace

const Event* last_fatal_oom(std::span<const Event> events, Kind kind) {
  const EventKind wanted = kind == Kind::gpu ? EventKind::gpu_oom : EventKind::oom_kill;
  for (const Event& event : events | std::views::reverse) {
    if (event.kind == wanted && event.is_fatal_oom()) return &event;
  }
  return nullptr;
}

std::optional<Kind> kind_of_memory_in(const Problem& problem) {
  if (problem.kind.starts_with(problem_kind_of(GpuOomCause::full))) return Kind::gpu;
  return problem.kind == "host-oom" ? std::optional(Kind::host) : std::nullopt;
}

std::optional<CauseOfDeath> cause_of_death(const Report& report) {
  if (!report.run || report.run->state != RunState::finished) return std::nullopt;
  const Run& run = *report.run;
  const auto last_oom_within = [&](Kind kind, Seconds delay) {
    const Event* const event = last_fatal_oom(report.events, kind);
    return event != nullptr && run.duration - event->time < delay ? std::optional(*event) : std::nullopt;
  };
  if (run.exit.oom_killed) return CauseOfDeath{Kind::host, last_oom_within(Kind::host, death_delay)};
  if (run.exit.code == 0) return std::nullopt;

  const auto& problems = report.explanation.problems;
  const auto named = problems.empty() ? std::nullopt : kind_of_memory_in(problems.front());
  if (named == Kind::host) return CauseOfDeath{Kind::host};
  if (named) return CauseOfDeath{Kind::gpu, last_oom_within(Kind::gpu, Seconds::max())};
  if (const auto event = last_oom_within(Kind::gpu, run.exit.has_crashed() ? rank_timeout : death_delay))
    return CauseOfDeath{Kind::gpu, event};

  // Under `ulimit -v`, or with /dev/shm full, a job fails without a word from the kernel.
  const Resource* const worst = most_urgent(report.resources);
  if (!run.exit.has_crashed() || worst == nullptr || worst->level() != Level::critical) return std::nullopt;
  return CauseOfDeath{.kind = worst->series.id.kind(), .is_certain = false};
}

std::optional<Kind> fatal_kind(const Report& report) {
  const auto cause = cause_of_death(report);
  return cause && cause->is_certain ? std::optional(cause->kind) : std::nullopt;
}

std::optional<BytesPerSecond> early_rise(const Report& report, const Resource& resource) {
  return resource.forecast.is_withheld() ? rise_of_brief_run(report, resource) : std::nullopt;
}

void withhold_early_verdicts(Report& report) {
  for (Resource& resource : report.resources) {
    const bool is_judged =
        resource.forecast.verdict == Verdict::leak || resource.forecast.matches_profile || resource.has_growth_alert();
    if (is_judged || !rise_of_brief_run(report, resource)) continue;
    resource.forecast.verdict = Verdict::unknown;
    resource.forecast.lasted = length_of(report, resource);
  }
}

}  // namespace oomcast
