#include "data/masking.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/command_line.hpp"
#include "base/text.hpp"

namespace oomcast {
namespace {

void mask_each(const Masker& masker, auto&... texts) { ((texts = masker.text(texts)), ...); }

void mask_explanation(Explanation& explanation, const Masker& masker) {
  for (Problem& problem : explanation.problems) mask_each(masker, problem.evidence);
  for (Problem& problem : explanation.warnings) mask_each(masker, problem.evidence);
  if (explanation.unexplained) mask_each(masker, explanation.unexplained->evidence);
}

/// The first line may begin inside a string. So each line is masked alone, unless it ends with a bracket or a
/// backslash.
void mask_source(std::span<std::string> lines, const Masker& masker) {
  for (; !lines.empty(); lines = lines.subspan(1)) {
    const std::string_view first = trim(lines.front());
    const auto together = first.empty() || !contains("([{\\", first.substr(first.size() - 1)) ? lines.first(1) : lines;
    const std::string masked = masker.code(fmt::format("{}\n", fmt::join(together, "\n")));
    std::string_view rest = masked;
    for (std::string& line : together) {
      line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    }
  }
}

}  // namespace

void mask_frame(Frame& frame, const Masker& masker) { mask_each(masker, frame.module, frame.function, frame.file); }

void mask_finding(Finding& finding, const Masker& masker) {
  mask_each(masker, finding.library, finding.process_name, finding.phase);
  if (finding.holder) mask_each(masker, finding.holder->path, finding.holder->type);
  for (auto* const frame : {&finding.place, &finding.allocator, &finding.generator}) {
    if (*frame) mask_frame(**frame, masker);
  }
  for (Advice& advice : finding.advice) {
    for (std::string& argument : advice.arguments) mask_each(masker, argument);
  }
  // The stacks of a finding share most of their frames.
  std::map<Frame, Frame> masked;
  for (StackGrowth& stack : finding.stacks) {
    for (Frame& frame : stack.frames) {
      const auto [known, is_new] = masked.try_emplace(frame, frame);
      if (is_new) mask_frame(known->second, masker);
      frame = known->second;
    }
  }
}

void mask_tick(Tick& tick, const Masker& masker) {
  for (ProcessUsage& process : tick.processes) mask_each(masker, process.name);
  if (tick.evidence && !tick.evidence->processes.empty()) tick.evidence->processes = tick.processes;
  for (Event& event : tick.events) mask_each(masker, event.detail);
}

void mask_stored_report(Report& report, const Masker& masker) {
  Masker with_command = masker;
  if (report.run) {
    with_command.add_command(arguments_in(report.run->command));
    report.run->command = masked_command(report.run->command, with_command);
  }
  for (Event& event : report.events) mask_each(with_command, event.detail, event.memory_summary);
  for (ProcessSummary& process : report.processes) mask_each(with_command, process.last.name);
  for (std::string& notice : report.notices) mask_each(with_command, notice);
  for (Finding& finding : report.findings) mask_finding(finding, with_command);
  for (auto& [name, value] : report.environment) mask_each(with_command, value);
  mask_explanation(report.explanation, with_command);
  for (SourceLines& source : report.sources) {
    mask_each(with_command, source.file);
    mask_source(source.lines, with_command);
  }
}

}  // namespace oomcast
