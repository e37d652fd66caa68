#include "data/masking.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <utility>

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

/// Stacks share most of their frames, so each frame is masked only once.
class StackMasker {
 public:
  explicit StackMasker(const Masker& masker) : masker_(&masker) {}

  void mask(std::span<Frame> stack) {
    for (Frame& frame : stack) {
      const auto [known, is_new] = masked_.try_emplace(frame, frame);
      if (is_new) mask_frame(known->second, *masker_);
      frame = known->second;
    }
  }

 private:
  const Masker* masker_;
  std::map<Frame, Frame> masked_;
};

void mask_hook_state(HookState& state, const Masker& masker) {
  mask_each(masker, state.phase);
  if (state.generator) mask_frame(*state.generator, masker);
  for (const auto& [phase, gain] : std::exchange(state.gains, {})) state.gains.emplace(masker.text(phase), gain);
}

void mask_hook_report(HookReport& report, const Masker& masker) {
  mask_hook_state(report.state, masker);
  mask_each(masker, report.memory_summary);
  if (report.census) {
    for (Container& container : *report.census) mask_each(masker, container.path, container.type);
  }
  if (!report.snapshot) return;
  StackMasker stacks(masker);
  for (const auto& [unmasked, live] : std::exchange(*report.snapshot, {})) {
    std::vector<Frame> stack = unmasked;
    stacks.mask(stack);
    (*report.snapshot)[std::move(stack)] += live;
  }
}

}  // namespace

void mask_frame(Frame& frame, const Masker& masker) { mask_each(masker, frame.module, frame.function, frame.file); }

void mask_findings(std::span<Finding> findings, const Masker& masker) {
  StackMasker stacks(masker);
  for (Finding& finding : findings) {
    mask_each(masker, finding.library, finding.process_name, finding.phase, finding.memory_summary);
    if (finding.holder) mask_each(masker, finding.holder->path, finding.holder->type);
    for (auto* const frame : {&finding.place, &finding.allocator, &finding.generator}) {
      if (*frame) mask_frame(**frame, masker);
    }
    for (Advice& advice : finding.advice) {
      for (std::string& argument : advice.arguments) mask_each(masker, argument);
    }
    for (StackGrowth& stack : finding.stacks) stacks.mask(stack.frames);
  }
}

void mask_alert(Alert& alert, const Masker& masker) {
  if (alert.neighbour) mask_each(masker, alert.neighbour->name);
  if (alert.forecast.ceiling) mask_each(masker, alert.forecast.ceiling->name);
}

void mask_tick(Tick& tick, const Masker& masker) {
  for (Reading& reading : tick.readings) mask_each(masker, reading.sample.phase);
  for (ProcessUsage& process : tick.processes) mask_each(masker, process.name);
  for (auto& [series, neighbour] : tick.neighbours) mask_each(masker, neighbour.name);
  for (Event& event : tick.events) mask_each(masker, event.detail, event.memory_summary);
}

void mask_whole_tick(Tick& tick, const Masker& masker) {
  mask_tick(tick, masker);
  for (std::string& notice : tick.notices) mask_each(masker, notice);
  for (Frame& frame : tick.new_sites.frames) mask_frame(frame, masker);
  for (Frame& frame : tick.symbols) mask_frame(frame, masker);
  if (tick.explanation) mask_explanation(*tick.explanation, masker);
  for (Survey& survey : tick.surveys) {
    for (Bound& bound : survey.bounds) mask_each(masker, bound.name);
  }
  if (!tick.hooks) return;
  for (HookReport& report : tick.hooks->reports) mask_hook_report(report, masker);
  for (auto& [pid, state] : tick.hooks->states) mask_hook_state(state, masker);
  for (GpuFailure& failure : tick.hooks->gpu_failures) mask_each(masker, failure.memory_summary);
}

void mask_report(Report& report, const Masker& masker) {
  Masker with_command = masker;
  if (report.run) {
    with_command.add_command(arguments_in(report.run->command));
    report.run->command = masked_command(report.run->command, with_command);
  }
  for (Event& event : report.events) mask_each(with_command, event.detail, event.memory_summary);
  for (ProcessSummary& process : report.processes) mask_each(with_command, process.last.name);
  for (std::string& notice : report.notices) mask_each(with_command, notice);
  for (Resource& resource : report.resources) {
    if (resource.forecast.ceiling) mask_each(with_command, resource.forecast.ceiling->name);
    for (Alert& alert : resource.alerts) mask_alert(alert, with_command);
  }
  mask_findings(report.findings, with_command);
  for (auto& [name, value] : report.environment) mask_each(with_command, value);
  mask_explanation(report.explanation, with_command);
  for (SourceLines& source : report.sources) {
    mask_each(with_command, source.file);
    mask_source(source.lines, with_command);
  }
}

}  // namespace oomcast
