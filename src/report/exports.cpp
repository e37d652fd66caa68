#include "report/exports.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "data/outcome.hpp"
#include "report/text/text_chart.hpp"
#include "report/words/assessment.hpp"
#include "report/words/findings.hpp"
#include "report/words/phrases.hpp"

namespace oomcast::report {
namespace {

/// These limits keep a report within the 65,536 characters that GitHub allows in an issue.
constexpr std::size_t most_markdown_findings = 5;
constexpr std::size_t most_markdown_alerts = 20;
constexpr std::size_t most_markdown_frames = 24;
constexpr std::size_t longest_code_line = 200;
constexpr std::size_t longest_markdown_command = 2000;

/// A run of at least `fewest` backticks that is longer than any run in `text`.
std::string fence_for(std::string_view text, std::size_t fewest) {
  std::string fence(fewest, '`');
  while (contains(text, fence)) fence += '`';
  return fence;
}

std::string code_span(std::string_view raw) {
  const std::string text = printable(raw);
  if (trim(text).empty()) return {};
  const std::string fence = fence_for(text, 1);
  return fence.size() == 1 ? fence + text + fence : fmt::format("{0} {1} {0}", fence, text);
}

std::string code_block(std::string_view language, const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += printable(line) + "\n";
  return fmt::format("{0}{1}\n{2}{0}\n\n", fence_for(text, 3), language, text);
}

bool may_be_markup(std::string_view word) {
  // An underscore between letters does not start emphasis.
  const auto borders_underscore = [](char a, char b) {
    return (a == '_' && !is_letter(b)) || (b == '_' && !is_letter(a));
  };
  return word.find_first_of("\\`*[]<>&@#~$") != std::string_view::npos || contains(word, "://") ||
         contains(word, "www.") || contains(word, "GH-") || word.starts_with('_') || word.ends_with('_') ||
         std::ranges::adjacent_find(word, borders_underscore) != word.end();
}

/// Puts each word that could be read as markup into a code span. Issue trackers make no links inside one either.
std::string plain_words(std::string_view raw) {
  const std::string whole = printable(raw);
  std::string text;
  for (std::string_view rest = whole; !rest.empty();) {
    const std::string_view word = rest.substr(0, std::max<std::size_t>(rest.find(' '), 1));
    text += may_be_markup(word) ? code_span(word) : word;
    rest.remove_prefix(word.size());
  }
  return text;
}

/// For oomcast's own sentences. They have code between backticks, and may contain names from the job anywhere.
std::string prose(std::string_view sentence) {
  std::string text;
  for (bool is_code = false; !sentence.empty(); is_code = !is_code) {
    const std::string_view piece = sentence.substr(0, sentence.find('`'));
    const std::string next = is_code ? code_span(piece) : plain_words(piece);
    // Two spans that touch would be read as one longer fence.
    text += text.ends_with('`') && next.starts_with('`') ? " " + next : next;
    sentence.remove_prefix(std::min(sentence.size(), piece.size() + 1));
  }
  return text;
}

std::string table_row(std::initializer_list<std::string> cells) {
  std::string text = "|";
  // A backslash before a bar in the text would cancel the backslash that escapes the bar.
  for (const std::string& cell : cells) text += " " + replaced(replaced(cell, "\\|", "\\ |"), "|", "\\|") + " |";
  return text + "\n";
}

std::string collapsed(const std::string& title, const std::string& content) {
  return fmt::format("<details><summary>{}</summary>\n\n{}</details>\n\n", title, content);
}

std::string assessment_markdown(const Assessment& assessment, Translator translator) {
  std::string text = fmt::format("## {}\n\n{}\n\n", prose(assessment.verdict.brief), prose(assessment.verdict.detail));
  const std::size_t before = text.size();
  const auto add = [&](const std::string& label, const AssessmentItem& item) {
    if (!item.brief.empty()) text += fmt::format("- **{}** {}\n", label, prose(sentence_of(item, translator)));
  };
  add(translator.say("Runs out:", "耗尽时间："), assessment.when);
  add(translator.say("Why:", "原因："), assessment.why);
  for (const std::string& action : assessment.actions)
    text += fmt::format("- **{}** {}\n", translator.say("To do:", "下一步："), prose(action));
  return text.size() > before ? text + "\n" : text;
}

std::string resources_markdown(const Report& report, Translator translator) {
  std::string text;
  for (const Resource& resource : report.resources) {
    if (resource.series.id.is_part()) continue;
    text += table_row({plain_words(resource.series.id.title(translator)),
                       verdict_text(resource.forecast.verdict, translator),
                       resource.forecast.growth ? format_rate(*resource.forecast.growth) : "",
                       format_size(resource.peak), resource.limit ? format_size(*resource.limit) : ""});
  }
  if (text.empty()) return text;
  text = translator.say("| Resource | Verdict | Growth | Peak | Limit |\n", "| 资源 | 结论 | 增长 | 峰值 | 上限 |\n") +
         "|---|---|--:|--:|--:|\n" + text + "\n";
  const Resource& shown = *main_resource(report);
  const std::string chart = chart_lines(report, shown, true);
  if (chart.empty()) return text;
  std::vector<std::string> rows{shown.series.id.title(translator)};
  for (const std::string_view line : words(chart, "\n")) rows.emplace_back(line);
  return text + code_block("text", rows);
}

std::string source_markdown(const SourceLines& source) {
  std::vector<std::string> lines;
  int number = source.first_line;
  for (const std::string& line : source.lines) {
    lines.push_back(fmt::format("{} {:>4}  {}", number == source.line ? '>' : ' ', number, line));
    ++number;
  }
  return code_block("python", lines);
}

std::string finding_markdown(const Finding& finding, const Report& report, Translator translator) {
  std::string text = fmt::format("### {}\n\n{}\n\n", capitalised(cause_phrase(finding.cause, translator)),
                                 plain_words(share_text(finding, translator)));
  for (const auto& [label, value] : facts_of(finding, translator))
    text += fmt::format("- {}: {}\n", label, code_span(value));
  if (!text.ends_with("\n\n")) text += "\n";
  if (const SourceLines* const source = report.source_of(finding)) text += source_markdown(*source);
  if (&finding != &report.findings.front()) {
    for (const Advice& advice : finding.advice) text += prose(describe(advice, translator)) + "\n\n";
  }
  if (finding.stacks.empty()) return text;
  const std::span frames = finding.stacks.front().frames;
  std::vector<std::string> lines;
  if (frames.size() > most_markdown_frames) lines.emplace_back("...");
  for (const Frame& frame : frames.last(std::min(frames.size(), most_markdown_frames)))
    lines.push_back(shortened(frame_text(frame), longest_code_line));
  return text + collapsed(translator.say("Stack", "调用栈"), code_block("text", lines));
}

}  // namespace

std::string report_markdown(const Report& report, Language language) {
  const Translator translator{language};
  std::string text = assessment_markdown(assess(report, translator), translator);
  if (report.run) {
    text += code_block("sh", {shortened(report.run->command, longest_markdown_command)}) +
            plain_words(ending_sentence(*report.run, translator)) + "\n\n";
  }
  text += resources_markdown(report, translator);
  for (const Finding& finding :
       std::span(report.findings).first(std::min(report.findings.size(), most_markdown_findings)))
    text += finding_markdown(finding, report, translator);

  std::vector<std::string> alerts;
  for (const TimelineEntry& each : timeline_of(report, most_markdown_alerts, translator)) {
    alerts.push_back(
        fmt::format("{} {}: {}", clock_text(each.time), each.label, shortened(each.text, longest_code_line)));
  }
  if (!alerts.empty()) text += collapsed(translator.say("Alerts", "告警"), code_block("text", alerts));

  std::vector<std::string> facts;
  facts.reserve(report.environment.size());
  for (const auto& [name, value] : report.environment) facts.push_back(fmt::format("{}: {}", name, value));
  if (!facts.empty()) text += collapsed(translator.say("Environment", "运行环境"), code_block("text", facts));
  text.pop_back();
  return text;
}

std::string csv_cell(std::string_view text) {
  constexpr std::string_view formula_marks = "=+-@";
  std::string cell;
  // Where the list separator is a semicolon, a spreadsheet begins a new cell after one, quoted or not.
  bool begins_cell = true;
  for (const char c : printable(text)) {
    if (begins_cell && formula_marks.find(c) != std::string_view::npos) cell += '\'';
    cell += c;
    begins_cell = c == ';' || (begins_cell && (c == ' ' || c == '"'));
  }
  return cell.find_first_of(",;\"") == std::string::npos ? cell : "\"" + replaced(cell, "\"", "\"\"") + "\"";
}

std::string csv_row(const Reading& reading) {
  const auto& [series, sample] = reading;
  return fmt::format("{:.3f},{},{},{},{},{},{}\n", sample.time.count(), csv_cell(series.id.name()),
                     sample.used.rounded(), sample.highest().rounded(),
                     sample.limit ? std::to_string(sample.limit->rounded()) : "",
                     sample.step ? std::to_string(*sample.step) : "", csv_cell(sample.phase));
}

std::string folded_stacks(std::span<const Finding> findings) {
  std::string text;
  const auto add = [&](const std::string& stack, BytesPerSecond growth) {
    if (const auto per_hour = (growth * 1h).rounded(); per_hour > 0) text += fmt::format("{} {}\n", stack, per_hour);
  };
  for (const Finding& finding : findings) {
    const std::string root(name_of(finding.cause));
    BytesPerSecond rest = finding.growth;
    for (const auto& [frames, growth] : finding.stacks) {
      std::string stack = root;
      for (const Frame& frame : frames) {
        std::string name = frame_text(frame);
        std::ranges::replace(name, ';', ',');
        stack += ";" + name;
      }
      add(stack, growth);
      rest -= growth;
    }
    add(root, rest);
  }
  return text;
}

}  // namespace oomcast::report
