#include "report/words/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/words/phrases.hpp"

namespace oomcast::report {
namespace {

/// A report shows this many Python frames, the innermost, and this many native frames, half from each end.
constexpr std::ptrdiff_t shown_frames = 8;

/// The words that follow the cause in a headline, such as ` in 4 processes, most in pid 42 (python)`.
std::string location_text(const Finding& finding) {
  const std::string rank = finding.rank ? fmt::format(", rank {}", *finding.rank) : "";
  const std::string name = finding.process_name.empty() ? "" : " (" + finding.process_name + rank + ")";
  const std::string process = finding.pid ? fmt::format("pid {}{}", *finding.pid, name) : "";
  const int count = finding.processes.value_or(1);
  if (finding.cause == Cause::process_pileup)
    return fmt::format(", {} so far{}", count, process.empty() ? "" : ", such as " + process);
  std::string text;
  if (finding.cause == Cause::unattributed && finding.mapping)
    text = *finding.mapping == MappingKind::heap ? " growth of the heap" : " growth of anonymous mappings";
  if (finding.threads) text = fmt::format(", {} so far,", *finding.threads);
  if (process.empty()) return text;
  return text + (count > 1 ? fmt::format(" in {} processes, most in {}", count, process) : " in " + process);
}

std::string headline(const Finding& finding) {
  return fmt::format("{}{}: {:.0f}% of the growth{}, {}{}", cause_phrase(finding.cause), location_text(finding),
                     100 * finding.share, finding.resource == host_memory ? "" : " of " + finding.resource.title(),
                     format_rate(finding.growth), finding.phase.empty() ? "" : ", during " + finding.phase);
}

std::string place_text(const Frame& place) {
  // ipykernel gives each cell the name of a temporary file, which means nothing to the user.
  const std::string_view file = contains(place.file, "/ipykernel_") ? "<notebook cell>" : base_name(place.file);
  return fmt::format("{}:{} {}", file, place.line, place.function);
}

/// `950`, `32 k`, `1.2 M`
std::string count_text(double count) {
  if (count >= 999'500) return fmt::format("{:.{}f} M", count / 1e6, count < 9'950'000 ? 1 : 0);
  if (count >= 999.5) return fmt::format("{:.{}f} k", count / 1e3, count < 9'950 ? 1 : 0);
  return fmt::format("{:.{}f}", count, count < 9.95 && count != std::round(count) ? 1 : 0);
}

std::string call_path_lines(const Finding& finding) {
  const std::string text = call_path_of(finding);
  return (text.empty() ? text : row("", text)) + (finding.holder ? row("holder", holder_text(*finding.holder)) : "") +
         (finding.generator ? row("input", "from_generator at " + place_text(*finding.generator)) : "");
}

std::string stack_lines(const Finding& finding) {
  if (finding.stacks.empty()) return {};
  const auto& frames = finding.stacks.front().frames;
  const auto native = std::ranges::find_if(frames, &Frame::is_native);
  std::string lines;
  bool in_gap = false;
  for (auto frame = frames.begin(); frame != frames.end(); ++frame) {
    const bool is_shown = frame < native ? native - frame <= shown_frames || *frame == finding.place
                                         : std::min(frame - native + 1, frames.end() - frame) <= shown_frames / 2;
    if (is_shown || !in_gap) lines += row(lines.empty() ? "stack" : "", is_shown ? frame_text(*frame) : "...");
    in_gap = !is_shown;
  }
  return lines;
}

}  // namespace

std::string call_path_of(const Finding& finding) {
  std::string text;
  const auto add = [&](const std::string& step) { text += (text.empty() ? "" : " > ") + step; };
  if (finding.place) add(place_text(*finding.place));
  if (!finding.library.empty()) add(finding.library);
  if (finding.allocator) add(symbol_of(*finding.allocator));
  return text;
}

std::string symbol_of(const Frame& frame) {
  return frame.function.empty() ? fmt::format("{}+{:#x}", base_name(frame.module), frame.offset) : frame.function;
}

std::string frame_text(const Frame& frame) {
  if (!frame.is_native()) return fmt::format("{} ({}:{})", frame.function, frame.file, frame.line);
  if (frame.function.empty()) return symbol_of(frame);
  return fmt::format("{} ({}{})", frame.function, base_name(frame.module),
                     frame.file.empty() ? "" : fmt::format(", {}:{}", base_name(frame.file), frame.line));
}

std::string share_text(const Finding& finding, Translator translator) {
  return translator.say("{0}, {1:.0f}% of the growth of {2}", "{0}，占{2}增长的 {1:.0f}%", format_rate(finding.growth),
                        100 * finding.share, finding.resource.title(translator));
}

std::vector<std::pair<std::string, std::string>> facts_of(const Finding& finding, Translator translator) {
  std::vector<std::pair<std::string, std::string>> facts;
  const auto add = [&](std::string label, std::string value) {
    if (!value.empty()) facts.emplace_back(std::move(label), std::move(value));
  };
  add(translator.say("At", "位置"), call_path_of(finding));
  if (finding.holder) add(translator.say("Held by", "持有者"), holder_text(*finding.holder));
  if (finding.generator) add(translator.say("Input", "数据来源"), "from_generator, " + place_text(*finding.generator));
  add(translator.say("Phase", "阶段"), finding.phase);
  if (finding.pid)
    add(translator.say("Process", "进程"), std::string(trim(fmt::format("{} {}", *finding.pid, finding.process_name))));
  if (finding.rank) add("Rank", std::to_string(*finding.rank));
  if (finding.processes > 1) add(translator.say("Processes", "进程数"), std::to_string(finding.processes.value_or(0)));
  if (finding.threads) add(translator.say("Threads", "线程数"), std::to_string(*finding.threads));
  return facts;
}

std::string holder_text(const Holder& holder) {
  const double rate = holder.items_per_s;
  auto [factor, unit] = std::pair(1, "s");
  if (rate < 1) std::tie(factor, unit) = rate * 60 >= 1 ? std::pair(60, "min") : std::pair(3600, "h");
  return fmt::format("{}: {}, {} items, +{}/{}", holder.path, holder.type,
                     count_text(static_cast<double>(holder.items)), count_text(rate * factor), unit);
}

std::string advice_lines(const Event& event) {
  return event.advice ? labelled("advice", describe(Advice{*event.advice})) : "";
}

std::string advice_of(const Finding& finding) {
  std::string text;
  for (const Advice& advice : finding.advice) text += (text.empty() ? "" : " ") + describe(advice);
  return text;
}

std::string brief_findings(std::span<const Finding> findings) {
  if (findings.empty()) return {};
  const auto cause_lines = [](std::string_view label, const Finding& finding) {
    return row(label, headline(finding)) + call_path_lines(finding);
  };
  std::string text = cause_lines("cause", findings.front()) + labelled("advice", advice_of(findings.front()));
  for (const Finding& finding : findings.subspan(1)) {
    if (finding.share >= notable_share) text += cause_lines("also", finding);
  }
  return text;
}

std::string full_findings(std::span<const Finding> findings) {
  std::string text;
  for (auto first = findings.begin(); first != findings.end(); ++first) {
    if (std::ranges::find(findings, first->resource, &Finding::resource) != first) continue;
    text += fmt::format("\nWhy {} grows:", first->resource.title());
    for (const Finding& finding : findings) {
      if (finding.resource != first->resource) continue;
      text += "\n" + row("cause", headline(finding)) + call_path_lines(finding) + stack_lines(finding) +
              labelled("advice", advice_of(finding));
    }
    if (!first->memory_summary.empty()) text += "\n" + first->memory_summary;
  }
  return text;
}

}  // namespace oomcast::report
