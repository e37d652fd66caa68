#include "analyzer/report_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/text.hpp"
#include "data/outcome.hpp"

namespace oomcast::analyzer {
namespace {

bool is_about(const Problem& problem, const SeriesId& series) {
  if (problem.kind == "gpu-oom" || problem.kind == "gpu-oom-fragmentation") return series.is_gpu_usage();
  if (problem.kind == "shm-exhausted") return series.type == SeriesType::shm;
  return problem.kind == "host-oom" && series.kind() == Kind::host;
}

/// `cause` is the cause of the failed GPU allocation that ended the job, if there was one.
void describe_leak(const Resource& resource, BytesPerSecond growth, std::optional<GpuOomCause> cause,
                   const Report& report, Problem& problem) {
  const std::string subject = resource.series.id.title();
  if (cause == GpuOomCause::full) {
    problem.history =
        fmt::format("The request would have failed without a leak too, although {} had been growing ({}).", subject,
                    format_rate(growth));
    return;
  }
  if (const auto& ceiling = resource.forecast.ceiling; ceiling && ceiling->is_excess_data()) {
    problem.history = fmt::format("The job kept more than fits: {} had been growing ({}), and would have reached {}.",
                                  subject, format_rate(growth), format_size(ceiling->usage));
    problem.advice =
        is_buffer(ceiling->kind)
            ? "Make the buffer that was being filled smaller, or keep it in other memory."
            : fmt::format("Keep less of each item in the loop at {}, or keep it in other memory.", ceiling->name);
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

void ReportBuilder::add(const Tick& tick) {
  for (const Reading& reading : tick.readings) curves_->add(reading);
  for (const Gauge& gauge : tick.gauges) {
    GaugeSummary& summary = gauges_[{gauge.subject, gauge.name}];
    summary = {gauge, std::max(summary.peak, gauge.value)};
    curves_->add(gauge, {tick.time, Bytes(gauge.value), Bytes(gauge.value)});
  }
  for (const ProcessUsage& process : tick.processes) curves_->add(process, {tick.time, process.used, process.used});
  if (!tick.processes.empty()) add_processes(tick.processes);
  for (const std::string& notice : tick.notices) add_notice(notice);
}

void ReportBuilder::add(const Event& event) {
  // The events that show how a job ended come last, so extra room is reserved for them.
  const bool may_be_the_end = event.is_fatal_oom() || event.kind == EventKind::stopped;
  if (events_.size() < (may_be_the_end ? 2 : 1) * most_events) {
    events_.push_back(event);
  } else {
    add_notice(
        fmt::format("the report lists only the first {} events, and those that may have ended the job", most_events));
  }
}

void ReportBuilder::forget(const SeriesId& series) {
  curves_->forget(series);
  std::erase_if(gauges_, [&](const auto& entry) { return entry.first.first == series; });
}

void ReportBuilder::add_activity(const SeriesId& series, GpuActivity& activity) const {
  if (series.kind() != Kind::gpu) return;
  for (auto gauge = gauges_.lower_bound({series, ""}); gauge != gauges_.end() && gauge->first.first == series; ++gauge)
    activity.note(gauge->first.second, gauge->second.last.value);
}

Report ReportBuilder::report() const {
  Report report{.events = events_, .processes = processes_, .notices = notices_, .curve_store = curves_};
  for (const auto& [key, gauge] : gauges_) report.gauges.push_back(gauge);
  return report;
}

void ReportBuilder::add_processes(const std::vector<ProcessUsage>& processes) {
  const auto known_count = std::ssize(processes_);
  for (const ProcessUsage& process : processes) {
    const auto known_end = processes_.begin() + known_count;
    const auto known = std::find_if(processes_.begin(), known_end, [&](const ProcessSummary& summary) {
      return summary.last.pid == process.pid && summary.last.start_ticks == process.start_ticks;
    });
    if (known == known_end) {
      processes_.push_back({process, process.used});
    } else {
      *known = {process, std::max(known->peak, process.used)};
    }
  }
  std::ranges::sort(processes_, std::greater(), &ProcessSummary::peak);
  processes_.resize(std::min(processes_.size(), CurveStore::most_processes));
}

void ReportBuilder::add_notice(std::string_view notice) {
  if (std::ranges::count(notices_, notice) == 0) notices_.emplace_back(notice);
}

void add_history(Problem& problem, const Report& report, Seconds duration) {
  std::vector<Resource> concerned;
  std::ranges::copy_if(report.resources, std::back_inserter(concerned),
                       [&](const Resource& each) { return is_about(problem, each.series.id); });
  const Resource* const worst = most_urgent(concerned);
  const Event* const event =
      kind_of_memory_in(problem) == Kind::gpu ? last_fatal_oom(report.events, Kind::gpu) : nullptr;
  const auto cause = event != nullptr && event->gpu_oom ? std::optional(event->gpu_oom->cause) : std::nullopt;
  // The growth may have ended long before the job did. The problem then already says that there was growth.
  const bool blames_growth = cause == GpuOomCause::leak || cause == GpuOomCause::excess_data;
  if (blames_growth && (worst == nullptr || worst->forecast.verdict != Verdict::leak)) return;

  problem.history.clear();
  if (worst == nullptr) return;
  const Forecast& forecast = worst->forecast;
  if (worst->neighbour_alert() != nullptr) {
    problem.history = fmt::format("Processes outside the job had been using up the {}.", worst->series.id.title());
  } else if (forecast.verdict == Verdict::leak && forecast.growth) {
    describe_leak(*worst, *forecast.growth, cause, report, problem);
  } else if (forecast.verdict == Verdict::stable && duration >= brief_run) {
    problem.history = fmt::format("No leak: {} did not grow steadily in {}, and peaked at {}.",
                                  worst->series.id.title(), format_duration(duration), format_size(worst->peak));
  } else {
    problem.history = fmt::format("No leak was seen: the job failed after {}.", format_duration(duration));
  }
}

}  // namespace oomcast::analyzer
