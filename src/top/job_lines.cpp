#include "top/job_lines.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/command_line.hpp"
#include "core/text.hpp"
#include "core/unit_text.hpp"
#include "present/text_chart.hpp"
#include "top/cells.hpp"

namespace oomcast::top {
namespace {

constexpr int use_columns = 15;
constexpr int growth_columns = 9;
constexpr int left_columns = 7;
constexpr int reply_margin = 10;
constexpr int lowest_chart = 3;
constexpr int highest_chart = 16;

/// Zero for a column that there is no room for.
struct Columns {
  int name = 0;
  int history = 0;
  int use = use_columns;
  int growth = growth_columns;
  int cause = 0;

  static Columns within(int width) {
    Columns columns;
    if (width < 56) columns.growth = 0;
    if (width < 40) columns.use = 0;
    const int rest = width - 2 - left_columns - (columns.use + 1) - (columns.growth + 1);
    if (width >= 64) columns.history = std::clamp(rest / 6, 6, 32);
    if (width >= 76) columns.cause = std::clamp(2 * rest / 5, 12, 44);
    columns.name = std::max(1, rest - columns.history - columns.cause - 2);
    return columns;
  }
};

struct Cells {
  std::string name;
  std::string history;
  std::string use;
  std::string growth;
  std::string left;
  std::string cause;
};

std::string joined(char mark, const Cells& cells, const Canvas& canvas) {
  const Columns columns = Columns::within(canvas.width);
  std::string text(1, mark);
  for (const auto& [content, width] : {std::pair(&cells.name, columns.name),
                                       {&cells.history, columns.history},
                                       {&cells.use, columns.use},
                                       {&cells.growth, columns.growth},
                                       {&cells.left, left_columns},
                                       {&cells.cause, columns.cause}}) {
    if (width > 0) text += cell(*content, width, canvas.has_unicode) + " ";
  }
  text.pop_back();
  return text;
}

/// `7.7M/s` for `7.7 MiB/s`.
std::string terse(const std::string& figure) { return replaced(replaced(figure, "iB", ""), " ", ""); }

std::string use_text(const present::Glance& job) {
  if (job.resource.empty()) return {};
  const std::string share =
      job.limit > Bytes() ? fmt::format("{:.0f}%", 100 * (job.used / job.limit.value_or(Bytes()))) : "";
  const std::string_view resource = whole_characters(job.resource, std::min<std::size_t>(4, job.resource.find('.')));
  return fmt::format("{:<4}{:>6}{:>5}", resource, terse(format_size(job.used)), share);
}

std::string growth_text(const present::Glance& job) {
  if (job.growth) return replaced(terse(format_rate(*job.growth)), "/min", "/m");
  return job.verdict == Verdict::stable ? "stable" : "-";
}

std::string left_text(const present::Glance& job) {
  if (job.has_ended) return "ended";
  if (!job.time_left) return "-";
  if (*job.time_left > 99 * 24h) return ">99 d";
  return *job.time_left < 1s ? "now" : replaced(format_duration(*job.time_left), "days", "d");
}

std::string cause_text(const present::Glance& job, int columns) {
  const std::string& cause = job.english.why.brief;
  const std::string both = job.place + " " + cause;
  if (job.place.empty()) return cause;
  return columns_of(both) <= columns ? both : job.place;
}

void add_reply(std::string_view label, const std::string& text, const Canvas& canvas, std::vector<Line>& lines) {
  for (const std::string& line : wrapped(text, canvas.width - reply_margin))
    lines.push_back({fmt::format("{:<{}}{}", std::exchange(label, {}), reply_margin, line)});
}

}  // namespace

std::string short_name(const present::Glance& job) {
  const std::string command = without_folders(job.name);
  std::vector<std::string_view> parts = words(command, " ");
  if (parts.size() > 1 && base_name(parts[0]).starts_with("python") && parts[1].ends_with(".py"))
    parts.erase(parts.begin());
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string list_headings(const Canvas& canvas) {
  return joined(' ', {"JOB", "HISTORY", "USE", "GROWTH", "LEFT", "CAUSE"}, canvas);
}

Line list_row(const present::Glance& job, bool is_selected, const Canvas& canvas) {
  const Columns columns = Columns::within(canvas.width);
  const auto values = present::in_columns(job.history, static_cast<std::size_t>(columns.history));
  const auto scale = present::TextScale::of(values, job.verdict == Verdict::leak);
  const Cells cells{short_name(job), present::bar_rows(values, scale, 1, canvas.has_unicode).front(),
                    use_text(job),   growth_text(job),
                    left_text(job),  cause_text(job, columns.cause)};
  const present::Tone tone = job.english.tone;
  return {joined(is_selected ? '>' : ' ', cells, canvas), tone == present::Tone::good ? present::Tone::plain : tone,
          is_selected};
}

std::vector<Line> job_lines(const present::Glance& job, const Canvas& canvas) {
  const present::Answer& answer = job.english;
  std::vector<Line> lines{{}};
  const std::string name = short_name(job);
  const int name_columns = std::max(1, canvas.width - reply_margin);
  add_reply("Job", cell(name, name_columns, canvas.has_unicode), canvas, lines);
  add_reply(
      "On",
      job.node + (job.pid > 0 ? fmt::format(", pid {}", job.pid) : "") + (job.user.empty() ? "" : ", user " + job.user),
      canvas, lines);
  lines.emplace_back();
  for (std::string& line : wrapped(sentence_of(answer.verdict), canvas.width))
    lines.push_back({std::move(line), answer.tone});

  std::vector<Line> below{{}};
  add_reply("Runs out", sentence_of(answer.when), canvas, below);
  add_reply("Why", replaced(sentence_of(answer.why), "`", ""), canvas, below);
  for (const std::string& action : answer.actions)
    add_reply(&action == answer.actions.data() ? "To do" : "", action, canvas, below);
  if (!job.run.empty()) add_reply("More", "oomcast report " + job.run, canvas, below);

  const int room = canvas.height - static_cast<int>(lines.size() + below.size()) - 1;
  const auto values =
      present::in_columns(job.history, static_cast<std::size_t>(std::max(0, canvas.width - present::chart_margin)));
  if (!values.empty()) {
    for (std::string& row : present::chart_rows(values, job.span, job.verdict == Verdict::leak,
                                                std::clamp(room, lowest_chart, highest_chart), canvas.has_unicode))
      lines.push_back({std::move(row)});
  }
  std::ranges::move(below, std::back_inserter(lines));
  // Last, and with no room kept for it, because a command with many flags would crowd out the chart and the answer.
  if (name != job.name || columns_of(name) > name_columns) add_reply("Command", job.name, canvas, lines);
  return lines;
}

}  // namespace oomcast::top
