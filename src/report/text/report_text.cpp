#include "report/text/report_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/command_line.hpp"
#include "base/units.hpp"
#include "explain/printer.hpp"
#include "report/text/model_text.hpp"
#include "report/text/text_chart.hpp"
#include "report/words/answer.hpp"
#include "report/words/findings.hpp"
#include "report/words/phrases.hpp"

namespace oomcast::report {
namespace {

constexpr std::size_t most_timeline_lines = 40;
constexpr std::size_t most_process_lines = 8;
constexpr std::size_t longest_command = 60;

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
    // These are for the chart of memory by kind.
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

std::string resource_text(const Resource& resource, const Report& report, const Style& style) {
  const Series& series = resource.series;
  std::string text =
      fmt::format("{}{}: {}\n", subject_of(series), label_of(series, "model"), describe(resource, report, style));
  text += fmt::format(
      "  last {}, peak {}, {}, {} samples\n", format_size(resource.used), format_size(resource.peak),
      resource.limit ? "limit " + format_size(*resource.limit) + label_of(series, "limit_source") : "limit unknown",
      resource.points);
  text += gauges_text(series, report, "  ");
  if (&resource == resource_in_question(report)) text += chart_lines(report, resource, style.has_unicode());
  for (const Resource& part : report.resources) {
    if (!part.series.id.is_part_of(series.id)) continue;
    text += fmt::format("  {}: peak {}; {}\n", subject_of(part.series), format_size(part.peak),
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
    text += fmt::format("  ({} earlier ones are in --json)\n", lines.size() - most_timeline_lines);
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

std::string report_text(const Report& report, const Style& style) {
  std::string text;
  if (const auto& run = report.run) {
    text +=
        fmt::format("{}\n  run {} on {}, pid {}, from {}\n  the job {} after {}\n\n", run->command, run->id, run->host,
                    run->pid, local_time(run->started, "%F %T"), outcome_of(*run), format_duration(run->duration));
  }
  for (const Resource& resource : report.resources) {
    if (!resource.series.id.is_part()) text += resource_text(resource, report, style);
  }
  if (report.resources.empty()) text += "No sample was taken.\n";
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
  if (const Resource* const worst = most_pressing(report.resources)) {
    state = fmt::format("{} at {}: {}", subject_of(worst->series), usage_of(worst->used, worst->limit),
                        describe(worst->forecast, style));
  }
  const Run& run = *report.run;
  return fmt::format("{}  {}:{}  up {}  {}  {}\n", run.id, run.host, run.pid, format_duration(run.duration), state,
                     shortened_command(run.command, longest_command));
}

}  // namespace oomcast::report
