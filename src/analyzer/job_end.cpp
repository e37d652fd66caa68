#include "analyzer/job_end.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <iterator>
#include <ranges>

#include "base/text.hpp"
#include "data/outcome.hpp"

namespace oomcast::analyzer {
namespace {

/// Without the job's status, there is no telling whether a job that outlived the killed process has failed. The kill
/// then counts only if the job ended within this time of it.
constexpr Seconds same_moment = 2s;

bool is_gpu_oom(const Problem& problem) { return kind_of_memory_in(problem) == Kind::gpu; }

bool is_about(const Problem& problem, const SeriesId& series) {
  if (problem.kind == "gpu-oom" || problem.kind == "gpu-oom-fragmentation") return series.is_gpu_usage();
  if (problem.kind == "shm-exhausted") return series.type == SeriesType::shm;
  return problem.kind == "host-oom" && series.kind() == Kind::host;
}

/// `cause` is that of the GPU allocation that ended the job, if one did.
void describe_leak(const Resource& resource, BytesPerSecond growth, std::optional<GpuOomCause> cause,
                   const Report& report, Problem& problem) {
  const std::string subject = resource.series.id.title();
  if (cause == GpuOomCause::full) {
    problem.history =
        fmt::format("The request would have failed without a leak too, although {} had been growing ({}).", subject,
                    format_rate(growth));
    return;
  }
  problem.history =
      fmt::format("A leak: {} had been growing ({} for {}), so a smaller batch or more memory only delays it.", subject,
                  format_rate(growth), format_duration(resource.forecast.lasted));
  const auto finding = std::ranges::find(report.findings, resource.series.id.explained_by(), &Finding::resource);
  const bool has_finding = finding != report.findings.end();
  if (const auto place = has_finding ? finding->place : std::nullopt) {
    problem.advice = fmt::format("Fix the leak at {}:{}.", base_name(place->file), place->line);
  } else if (has_finding) {
    problem.advice = "Fix the leak that is described above.";
  } else {
    problem.advice = "Look for what the loop keeps from step to step, such as a list of losses or outputs.";
  }
}

}  // namespace

bool was_oom_killed(const JobEnd& end, Seconds now, std::span<const Event> events) {
  if (end.state != RunState::finished || end.code == 0) return false;
  // A shell reports a child that was sent SIGKILL with this code.
  if ((end.signal == SIGKILL || end.code == 128 + SIGKILL) && end.had_recent_oom_kill) return true;
  const Event* const kill = last_fatal_oom(events, Kind::host);
  const bool is_timing_loose = end.code || end.signal || end.is_noticed_late;
  return kill != nullptr && now - kill->time < (is_timing_loose ? death_delay : same_moment);
}

bool has_gpu_oom(const Explanation& explanation) { return std::ranges::any_of(explanation.problems, is_gpu_oom); }

std::optional<GpuOom> last_gpu_oom(std::span<const Event> events, std::span<const Leak> leaks) {
  // One rank may get past an error of which another has died.
  if (const Event* const fatal = last_fatal_oom(events, Kind::gpu)) return fatal->gpu_oom;
  for (const Event& event : events | std::views::reverse) {
    if (event.gpu_oom) return event.gpu_oom;
  }
  const bool gpu_leaks = std::ranges::any_of(leaks, [](const Leak& leak) { return leak.series.id.is_gpu_usage(); });
  return gpu_leaks ? std::optional(GpuOom{.cause = GpuOomCause::leak}) : std::nullopt;
}

void add_history(Problem& problem, const Report& report, Seconds duration) {
  std::vector<Resource> concerned;
  std::ranges::copy_if(report.resources, std::back_inserter(concerned),
                       [&](const Resource& each) { return is_about(problem, each.series.id); });
  const Resource* const worst = most_pressing(concerned);
  const Event* const event = is_gpu_oom(problem) ? last_fatal_oom(report.events, Kind::gpu) : nullptr;
  const auto cause = event != nullptr && event->gpu_oom ? std::optional(event->gpu_oom->cause) : std::nullopt;
  // The growth may have ended long before the job did. The problem then already says that there was a leak.
  if (cause == GpuOomCause::leak && (worst == nullptr || worst->forecast.verdict != Verdict::leak)) return;

  problem.history.clear();
  if (worst == nullptr) return;
  const Forecast& forecast = worst->forecast;
  if (forecast.verdict == Verdict::leak && forecast.growth) {
    describe_leak(*worst, *forecast.growth, cause, report, problem);
  } else if (forecast.verdict == Verdict::stable && duration >= brief_run) {
    problem.history = fmt::format("No leak: {} did not grow steadily in {}, and peaked at {}.",
                                  worst->series.id.title(), format_duration(duration), format_size(worst->peak));
  } else {
    problem.history = fmt::format("No leak was seen: the job failed after {}.", format_duration(duration));
  }
}

}  // namespace oomcast::analyzer
