#include "report/text/report_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "base/command_line.hpp"
#include "base/units.hpp"
#include "data/outcome.hpp"
#include "explain/printer.hpp"
#include "report/text/model_text.hpp"
#include "report/text/text_chart.hpp"
#include "report/words/assessment.hpp"
#include "report/words/findings.hpp"
#include "report/words/phrases.hpp"

namespace oomcast::report {
namespace {

constexpr std::size_t most_timeline_lines = 40;
constexpr std::size_t most_process_lines = 8;
constexpr std::size_t longest_command = 60;

/// Whether `resource` is the only process on its GPU. Its line would then repeat the GPU's line.
bool is_only_part(const Resource& resource, const Report& report) {
  const auto is_sibling = [&](const Resource& each) { return each.series.id.is_part_of(resource.series.id.whole()); };
  return resource.series.id.is_part() && std::ranges::count_if(report.resources, is_sibling) == 1;
}

std::string gauge_text(const GaugeSummary& gauge) {
  const std::string& name = gauge.last.name;
  if (name == "device_used_bytes") return format_size(Bytes(gauge.peak)) + " used on the device";
  if (name == "utilization_percent") return fmt::format("{:.0f}% busy", gauge.peak);
  if (name == "temperature_c") return fmt::format("{:.0f} C", gauge.peak);
  constexpr std::string_view size_ending = "_bytes";
  std::string label = name.substr(0, name.size() - (name.ends_with(size_ending) ? size_ending.size() : 0));
  std::ranges::replace(label, '_', ' ');
  return label + " " +
         (name.ends_with(size_ending) ? format_size(Bytes(gauge.peak)) : fmt::format("{:.0f}", gauge.peak));
}

std::string gauges_text(const Series& series, const Report& report, std::string_view indent) {
  std::string gauges;
  for (const GaugeSummary& gauge : report.gauges) {
    // These gauges are only for the page's chart of memory by kind.
    if (gauge.last.name == "private_bytes" || gauge.last.name == "copied_bytes" || gauge.last.name == "shared_bytes")
      continue;
    if (gauge.last.subject == series.id) gauges += (gauges.empty() ? "" : ", ") + gauge_text(gauge);
  }
  return gauges.empty() ? "" : fmt::format("{}at most: {}\n", indent, gauges);
}

std::string label_of(const Series& series, const std::string& name) {
  const auto found = series.labels.find(name);
  return found == series.labels.end() ? "" : fmt::format(" ({})", found->second);
}

std::string unwatched_gpus_line(const Report& report, std::string_view indent) {
  const auto problem = report.environment.find("gpu_problem");
  return problem == report.environment.end() ? "" : fmt::format("{}GPUs: not watched; {}\n", indent, problem->second);
}

std::string resource_text(const Resource& resource, const Report& report, const Style& style) {
  const Series& series = resource.series;
  std::string text =
      fmt::format("{}{}: {}\n", series.id.title(), label_of(series, "model"), describe(resource, report, style));
  text += fmt::format(
      "  last {}, peak {}, {}, {} samples\n", format_size(resource.used), format_size(resource.peak),
      resource.limit ? "limit " + format_size(*resource.limit) + label_of(series, "limit_source") : "limit unknown",
      resource.points);
  text += gauges_text(series, report, "  ");
  if (&resource == main_resource(report)) text += chart_lines(report, resource, style.has_unicode());
  for (const Resource& part : report.resources) {
    if (!part.series.id.is_part_of(series.id)) continue;
    text += fmt::format("  {}: peak {}; {}\n", part.series.id.title(), format_size(part.peak),
                        describe(part.forecast, style)) +
            gauges_text(part.series, report, "    ");
  }
  return text;
}

std::string timeline_text(const Report& report, const Style& style) {
  std::multimap<Seconds, std::string> lines;
  for (const Resource& resource : report.resources) {
    for (const Alert& alert : resource.alerts)
      lines.emplace(alert.time, describe(resource.series, alert, style) + "\n");
  }
  for (const Event& event : report.events)
    lines.emplace(event.time, describe(event, style) + "\n" + advice_lines(event) + event.memory_summary);
  if (lines.empty()) return "\nNo alerts.\n";

  std::string text = "\nAlerts, by time from the start:\n";
  if (lines.size() > most_timeline_lines) {
    text += fmt::format("  ({} earlier alerts are in --json)\n", lines.size() - most_timeline_lines);
    lines.erase(lines.begin(), std::prev(lines.end(), most_timeline_lines));
  }
  for (const auto& [time, line] : lines) text += fmt::format("  {} {}", clock_text(time), line);
  return text;
}

std::string processes_text(const Report& report) {
  if (report.processes.size() < 2) return {};
  std::string text = "\nLargest processes, counting each page once:\n";
  for (const auto& [last, peak] :
       std::span(report.processes).first(std::min(most_process_lines, report.processes.size()))) {
    text += fmt::format("  {:>7} {:<15} peak {:>9}, last {:>9}\n", last.pid, last.name, format_size(peak),
                        format_size(last.used));
  }
  return text;
}

std::string short_outcome(const Run& run) {
  if (run.state != RunState::finished) return std::string(name_of(run.state));
  if (run.exit.oom_killed) return "OOM-killed";
  if (run.exit.signal) return fmt::format("signal {}", *run.exit.signal);
  return run.exit.code ? fmt::format("exit {}", *run.exit.code) : "ended";
}

}  // namespace

std::string gpu_list(const std::vector<std::string>& models) {
  std::string list;
  for (auto model = models.begin(); model != models.end(); ++model) {
    if (std::find(models.begin(), model, *model) != model) continue;
    list += fmt::format("{}{} x {}", list.empty() ? "" : ", ", std::ranges::count(models, *model), *model);
  }
  return list;
}

std::string stamped_line(std::chrono::system_clock::time_point time, std::string_view text) {
  return fmt::format("oomcast {} {}\n", local_time(time, "%T"), text);
}

std::string notice_line(std::string_view notice) { return fmt::format("oomcast: {}\n", notice); }

std::string advice_lines(const Advice& advice) { return notice_line(describe(advice)); }

bool is_uneventful(const Report& report) {
  const auto is_calm = [](const Resource& resource) { return resource.level() < Level::warning; };
  return !report.leaks() && !cause_of_death(report) && report.explanation.problems.empty() &&
         std::ranges::all_of(report.resources, is_calm) && std::ranges::all_of(report.events, &Event::was_caught);
}

std::string summary_lines(const Report& report, bool recorded, const Style& style) {
  if (!report.run) return {};
  const Run& run = *report.run;
  const std::string outcome = style.paint(run.exit.oom_killed ? Tone::bad : Tone::plain, ending_phrase(run));
  const bool killed_otherwise = run.exit.signal == SIGKILL && !run.exit.oom_killed;
  std::string text = notice_line(fmt::format("the job {} after {}{}", outcome, format_duration(run.duration),
                                             killed_otherwise ? "; the kernel counted no OOM kill" : ""));
  // A job that oomcast stopped early may still exit with 0, so the summary says what oomcast did.
  const auto action = std::ranges::find_if(report.events.rbegin(), report.events.rend(), &Event::is_intervention);
  if (action != report.events.rend()) text += "  " + describe(*action, style) + "\n";
  std::vector<Finding> findings = report.findings;
  const Resource* const charted = is_uneventful(report) ? nullptr : main_resource(report);
  for (const Resource& resource : report.resources) {
    if (!resource.is_notable() || is_only_part(resource, report)) continue;
    text += fmt::format(
        "  {}: peak {}{}; {}\n", resource.series.id.title(), format_size(resource.peak),
        resource.limit ? " of " + format_size(*resource.limit) + label_of(resource.series, "limit_source") : "",
        describe(resource, report, style));
    if (const Alert* const alert = resource.neighbour_alert()) {
      text += fmt::format("    the free memory was being taken by {}\n", neighbour_phrase(*alert));
      // The job's own, slower leak was not the danger, so its cause is left to the report.
      std::erase_if(findings, [&](const Finding& finding) { return finding.resource == resource.series.id; });
    }
    if (&resource == charted) text += chart_lines(report, resource, style.has_unicode());
  }
  text += unwatched_gpus_line(report, "  ");
  if (report.has_excused_growth()) text += fmt::format("  {}\n", excused_growth_notice);
  // The job may have printed the error that it caught. Without this line, a reader or `explain` would think it fatal.
  if (std::ranges::any_of(report.events, &Event::was_caught) && last_fatal_oom(report.events, Kind::gpu) == nullptr)
    text += fmt::format("  a GPU allocation failed{}\n", caught_suffix);
  text += brief_findings(findings) + explain::root_cause_lines(report.explanation, style);
  if (recorded && !is_uneventful(report)) text += fmt::format("  details: oomcast report {}\n", run.id);
  return text;
}

std::string report_text(const Report& report, const Style& style) {
  std::string text;
  if (const auto& run = report.run) {
    text +=
        fmt::format("{}\n  run {} on {}, pid {}, from {}\n  the job {} after {}\n\n", run->command, run->id, run->host,
                    run->pid, local_time(run->started, "%F %T"), ending_phrase(*run), format_duration(run->duration));
  }
  for (const Resource& resource : report.resources) {
    if (!resource.series.id.is_part()) text += resource_text(resource, report, style);
  }
  if (report.resources.empty()) text += "No sample was taken.\n";
  text += unwatched_gpus_line(report, "");
  text += full_findings(report.findings);
  if (report.explanation.has_failure()) text += "\n" + explain::explanation_text(report.explanation, style);
  text += timeline_text(report, style) + shadow_text(report) + processes_text(report);
  if (!report.notices.empty()) text += "\n";
  for (const std::string& notice : report.notices) text += fmt::format("Note: {}\n", notice);
  return text;
}

std::string runs_text(std::span<const Report> reports, const Style& style) {
  const auto line = [](const auto&... cells) {
    return fmt::format(fmt::runtime("{:<24}  {:<16}  {:>9}  {:<11}  {}  {}\n"), cells...);
  };
  std::string text = line("RUN", "STARTED", "LASTED", "ENDING", "VERDICT", "COMMAND");
  for (const Report& report : reports) {
    if (!report.run) continue;
    const Run& run = *report.run;
    const std::string verdict =
        style.paint(report.leaks() ? Tone::bad : Tone::plain, fmt::format("{:<7}", name_of(report.verdict())));
    text += line(run.id, local_time(run.started, "%F %R"), format_duration(run.duration), short_outcome(run), verdict,
                 shortened_command(run.command, longest_command));
  }
  return text;
}

std::string status_line(const Report& report, const Style& style) {
  if (!report.run) return {};
  std::string state = "starting";
  if (const Resource* const worst = most_urgent(report.resources)) {
    state = fmt::format("{} at {}: {}", worst->series.id.title(), usage_of(worst->used, worst->limit),
                        describe(worst->forecast, style));
  }
  const Run& run = *report.run;
  return fmt::format("{}  {}:{}  up {}  {}  {}\n", run.id, run.host, run.pid, format_duration(run.duration), state,
                     shortened_command(run.command, longest_command));
}

}  // namespace oomcast::report
