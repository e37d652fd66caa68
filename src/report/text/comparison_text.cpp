#include "report/text/comparison_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/text.hpp"
#include "base/units.hpp"
#include "report/words/findings.hpp"
#include "report/words/phrases.hpp"

namespace oomcast::report {
namespace {

constexpr std::string_view nothing = "-";

/// With these widths, the table fits a terminal of 80 columns.
constexpr int label_columns = 19;
constexpr int side_columns = 30;
constexpr int side_gap = 2;

std::string signed_size(Bytes size) { return (size.rounded() > 0 ? "+" : "") + format_size(bytes(size.rounded())); }

std::string growth_of(const std::optional<RunFigures>& figures, bool by_steps, Translator translator) {
  if (!figures || !figures->growth) return std::string(nothing);
  if (by_steps && figures->growth_per_step)
    return translator.say("{} per step", "每步 {}", signed_size(*figures->growth_per_step));
  return translator.say("{} per hour", "每小时 {}", signed_size(*figures->growth * 1h));
}

std::string doubt_text(const ResourceChange& change, const std::string& subject, Translator translator) {
  switch (change.doubt.value_or(Doubt::after_too_short)) {
    case Doubt::before_too_short:
      return change.after && change.after->verdict == Verdict::leak
                 ? translator.say("{} leaks now, but the first run is too short to judge.",
                                  "{}现在存在泄漏，但前一次运行太短，无法判断。", subject)
                 : translator.say("the first run is too short to judge.", "前一次运行太短，无法判断。");
    case Doubt::after_too_short:
      return change.needed
                 ? translator.say("the second run ended before the leak would have shown. Run it for {} or more.",
                                  "后一次运行结束得太早，泄漏还来不及显现。请至少运行 {}。",
                                  translator.duration(*change.needed))
                 : translator.say("the second run is too short to judge.", "后一次运行太短，无法判断。");
    case Doubt::still_grows:
      return translator.say("{} still grew by {} at the end, but not enough to call it a leak. Run it for longer.",
                            "{}在结束时仍在增长（{}），但还不足以判定为泄漏。请运行更长时间。", subject,
                            growth_of(change.after, change.is_by_steps, translator));
    case Doubt::freed:
      return translator.say("{} still grew by {} in the second run, until the job freed it.",
                            "{}在后一次运行中仍在增长（{}），直到任务将其释放。", subject,
                            growth_of(change.after, change.is_by_steps, translator));
    case Doubt::not_watched:
      return translator.say("{} leaked before, but the second run did not measure it.",
                            "{}之前存在泄漏，但后一次运行没有它的记录。", subject);
    case Doubt::killed:
      return translator.say("the second run shows no leak, but ran out of memory.",
                            "后一次运行未见泄漏，但耗尽了内存。");
    case Doubt::failed:
      return translator.say("the second run shows no leak, but it failed.", "后一次运行未见泄漏，但任务失败了。");
  }
  return {};
}

Assessment assess_change(const ResourceChange& change, Translator translator) {
  const std::string subject = change.series.id.title(translator);
  const std::string before = growth_of(change.before, change.is_by_steps, translator);
  const std::string after = growth_of(change.after, change.is_by_steps, translator);
  const double remaining = change.remaining.value_or(1);
  const auto assessed = [](Tone tone, std::string brief, const std::string& detail) {
    return Assessment{.tone = tone, .verdict = {std::move(brief), capitalised(detail)}};
  };
  switch (change.change) {
    case Change::no_leak:
      return assessed(Tone::good, translator.say("No leak in either run", "两次运行都没有泄漏"), "");
    case Change::fixed:
      return assessed(
          Tone::good, translator.say("Fixed", "已修复"),
          translator.say("{} grew by {} before, and is stable now.", "{}之前增长 {}，现在已稳定。", subject, before));
    case Change::inconclusive:
      return assessed(Tone::plain, translator.say("Cannot tell", "无法判断"), doubt_text(change, subject, translator));
    case Change::improved:
      return assessed(
          Tone::warning, translator.say("Better, but it still leaks", "有所改善，但仍在泄漏"),
          translator.say("{} grows by {}, which is {:.0f}% less than before.", "{}增长 {}，比之前少了 {:.0f}%。",
                         subject, after, std::min(99.0, 100 * (1 - remaining))));
    case Change::not_fixed:
      return assessed(
          Tone::bad, translator.say("Not fixed", "未修复"),
          translator.say("{} grows by {}, compared with {} before.", "{}增长 {}，之前是 {}。", subject, after, before));
    case Change::worse:
      return assessed(Tone::bad, translator.say("Worse", "更严重了"),
                      translator.say("{} grows by {}, {:.1f} times as much as before.",
                                     "{}增长 {}，是之前的 {:.1f} 倍。", subject, after, remaining));
    case Change::new_leak:
      return assessed(
          Tone::bad, translator.say("A new leak", "出现了新的泄漏"),
          translator.say("{} grows by {}, and did not leak before.", "{}增长 {}，之前并没有泄漏。", subject, after));
  }
  return {};
}

ComparisonGroup runs_group(const Comparison& comparison, Translator translator) {
  ComparisonGroup group{.title = translator.say("run", "运行")};
  const auto add = [&](std::string label, const std::function<std::string(const Run&)>& text) {
    group.rows.push_back({std::move(label), text(comparison.before.report.run.value_or(Run())),
                          text(comparison.after.report.run.value_or(Run()))});
  };
  add("id", &Run::id);
  add(translator.say("command", "命令"), &Run::command);
  add(translator.say("lasted", "时长"), [&](const Run& run) { return translator.duration(run.duration); });
  add(translator.say("ending", "结局"), [&](const Run& run) { return ending_phrase(run, translator); });
  const auto rate_of = [&](const ComparedRun& run) {
    if (!run.steps_per_s) return std::string(nothing);
    return translator.say("{:.{}f} per second", "每秒 {:.{}f} 步", *run.steps_per_s, *run.steps_per_s < 1 ? 3 : 1);
  };
  group.rows.push_back({translator.say("steps", "训练速度"), rate_of(comparison.before), rate_of(comparison.after)});
  return group;
}

ComparisonGroup resource_group(const ResourceChange& change, Translator translator) {
  ComparisonGroup group{.title = change.series.id.title(translator)};
  const auto add = [&](std::string label, const std::function<std::string(const RunFigures&)>& text) {
    const auto side = [&](const std::optional<RunFigures>& figures) {
      const std::string value = figures ? text(*figures) : "";
      return value.empty() ? std::string(nothing) : value;
    };
    group.rows.push_back({std::move(label), side(change.before), side(change.after)});
  };
  add(translator.say("verdict", "结论"),
      [&](const RunFigures& each) { return verdict_text(each.verdict, translator); });
  add(translator.say("start", "起始用量"), [](const RunFigures& each) { return format_size(each.start); });
  add(translator.say("growth per hour", "每小时增长"),
      [](const RunFigures& each) { return each.growth ? signed_size(*each.growth * 1h) : ""; });
  add(translator.say("growth per step", "每步增长"),
      [](const RunFigures& each) { return each.growth_per_step ? signed_size(*each.growth_per_step) : ""; });
  add(translator.say("peak", "峰值"), [](const RunFigures& each) { return format_size(each.peak); });
  return group;
}

/// What makes two findings the same. The line number is left out, because a fix moves it.
auto identity_of(const Finding& finding) {
  const Frame place = finding.place.value_or(Frame());
  return std::tuple(finding.resource, finding.cause, std::string(base_name(place.file)), place.function,
                    finding.library);
}

ComparisonGroup findings_group(const Comparison& comparison, Translator translator) {
  const auto text_of = [](const Finding& finding) {
    const std::string path = call_path_of(finding);
    return format_rate(finding.growth) + (path.empty() ? "" : " " + path);
  };
  ComparisonGroup group{.title = translator.say("findings", "泄漏来源")};
  std::vector<Finding> unmatched = comparison.after.report.findings;
  for (const Finding& old : comparison.before.report.findings) {
    ComparisonRow& compared =
        group.rows.emplace_back(ComparisonRow{cause_phrase(old.cause, translator), text_of(old), std::string(nothing)});
    const auto same = std::ranges::find(unmatched, identity_of(old), identity_of);
    if (same == unmatched.end()) continue;
    compared.after = text_of(*same);
    unmatched.erase(same);
  }
  for (const Finding& finding : unmatched)
    group.rows.push_back({cause_phrase(finding.cause, translator), std::string(nothing), text_of(finding)});
  return group;
}

std::string comparison_lines(const ComparisonRow& compared) {
  const std::vector<std::string> before = wrapped(compared.before, side_columns - side_gap);
  const std::vector<std::string> after = wrapped(compared.after, side_columns - side_gap);
  std::string text;
  for (std::size_t i = 0; i < std::max(before.size(), after.size()); ++i) {
    text += fmt::format("  {} {}{}", cell(i == 0 ? compared.label : "", label_columns, true),
                        cell(i < before.size() ? before[i] : "", side_columns, true), i < after.size() ? after[i] : "");
    text.erase(text.find_last_not_of(' ') + 1);
    text += "\n";
  }
  return text;
}

}  // namespace

Assessment assess(const Comparison& comparison, Translator translator) {
  if (comparison.resources.empty()) {
    return {.verdict = {translator.say("Cannot tell", "无法判断"),
                        translator.say("No sample was taken.", "没有采到任何样本。")}};
  }
  return assess_change(comparison.resources.front(), translator);
}

std::vector<ComparisonGroup> comparison_table(const Comparison& comparison, Translator translator) {
  std::vector<ComparisonGroup> groups{runs_group(comparison, translator)};
  for (const ResourceChange& change : comparison.resources) groups.push_back(resource_group(change, translator));
  if (auto findings = findings_group(comparison, translator); !findings.rows.empty())
    groups.push_back(std::move(findings));
  return groups;
}

std::string comparison_text(const Comparison& comparison, const Style& style) {
  std::string text = comparison_lines({"", "BEFORE", "AFTER"});
  for (const auto& [title, rows] : comparison_table(comparison)) {
    text += printable(title) + "\n";
    for (const ComparisonRow& compared : rows) text += comparison_lines(compared);
  }
  const Assessment assessment = assess(comparison);
  return text + "\n" + style.paint(assessment.tone, printable(sentence_of(assessment.verdict))) + "\n";
}

}  // namespace oomcast::report
