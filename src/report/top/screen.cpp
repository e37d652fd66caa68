#include "report/top/screen.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/command_line.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/text/text_chart.hpp"

namespace oomcast::top {
namespace {

using report::JobRow;

constexpr std::array order_names = name_list("time left", "use", "growth", "name");
/// The lines of the title, the column headings and the key help.
constexpr int frame_lines = 3;
constexpr int use_columns = 15;
constexpr int growth_columns = 9;
constexpr int left_columns = 7;
constexpr int label_margin = 10;
constexpr int lowest_chart = 3;
constexpr int highest_chart = 16;

/// The width of each column. Zero for a column that there is no room for.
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

std::string use_text(const JobRow& job) {
  if (job.resource.empty()) return {};
  const std::string share =
      job.limit > Bytes() ? fmt::format("{:.0f}%", 100 * (job.used / job.limit.value_or(Bytes()))) : "";
  const std::string resource = cut(job.resource.substr(0, job.resource.find('.')), 4, true);
  return fmt::format("{:<4}{:>6}{:>5}", resource, terse(format_size(job.used)), share);
}

std::string growth_text(const JobRow& job) {
  if (job.growth) return replaced(terse(format_rate(*job.growth)), "/min", "/m");
  return job.verdict == Verdict::stable ? "stable" : "-";
}

std::string left_text(const JobRow& job) {
  if (job.has_ended) return "ended";
  if (!job.time_left) return "-";
  if (*job.time_left > 99 * 24h) return ">99 d";
  return *job.time_left < 1s ? "now" : replaced(format_duration(*job.time_left), "days", "d");
}

std::string cause_text(const JobRow& job, int columns) {
  const std::string& cause = job.english.why.brief;
  const std::string both = job.place + " " + cause;
  if (job.place.empty()) return cause;
  return columns_of(both) <= columns ? both : job.place;
}

void add_labelled(std::string_view label, const std::string& text, const Canvas& canvas, std::vector<Line>& lines) {
  for (const std::string& line : wrapped(text, canvas.width - label_margin))
    lines.push_back({fmt::format("{:<{}}{}", std::exchange(label, {}), label_margin, line)});
}

/// `train.py` for `/opt/conda/bin/python /home/me/train.py`.
std::string short_name(const JobRow& job) {
  const std::string command = without_folders(job.name);
  std::vector<std::string_view> parts = words(command, " ");
  if (parts.size() > 1 && base_name(parts[0]).starts_with("python") && parts[1].ends_with(".py"))
    parts.erase(parts.begin());
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string list_headings(const Canvas& canvas) {
  return joined(' ', {"JOB", "HISTORY", "USE", "GROWTH", "LEFT", "CAUSE"}, canvas);
}

Line list_row(const JobRow& job, bool is_selected, const Canvas& canvas) {
  const Columns columns = Columns::within(canvas.width);
  const auto values = report::in_columns(job.history, static_cast<std::size_t>(columns.history));
  const auto scale = report::TextScale::of(values, job.verdict == Verdict::leak);
  const Cells cells{short_name(job), report::bar_rows(values, scale, 1, canvas.has_unicode).front(),
                    use_text(job),   growth_text(job),
                    left_text(job),  cause_text(job, columns.cause)};
  const Tone tone = job.english.tone;
  return {joined(is_selected ? '>' : ' ', cells, canvas), tone == Tone::good ? Tone::plain : tone, is_selected};
}

bool comes_before(const JobRow& a, const JobRow& b, JobOrder order) {
  if (order == JobOrder::use && a.used != b.used) return a.used > b.used;
  if (order == JobOrder::growth && a.growth != b.growth) return a.growth > b.growth;
  if (order == JobOrder::name) return std::pair(short_name(a), a.key) < std::pair(short_name(b), b.key);
  return report::is_more_urgent(a, b);
}

void fit(std::vector<Line>& lines, const Canvas& canvas) {
  for (Line& line : lines) line.text = cut(line.text, canvas.width, canvas.has_unicode);
}

}  // namespace

void Screen::show(Snapshot snapshot) {
  snapshot_ = std::move(snapshot);
  sort();
}

void Screen::sort() {
  std::ranges::sort(snapshot_.jobs, [&](const JobRow& a, const JobRow& b) { return comes_before(a, b, order_); });
  if (is_reversed_) std::ranges::reverse(snapshot_.jobs);
}

void Screen::sort_by(JobOrder order) {
  order_ = order;
  is_reversed_ = false;
  sort();
}

std::ptrdiff_t Screen::selected() const {
  const auto found = std::ranges::find(snapshot_.jobs, chosen_, &JobRow::key);
  return found != snapshot_.jobs.end() ? found - snapshot_.jobs.begin() : 0;
}

void Screen::select(std::ptrdiff_t index) {
  const auto& jobs = snapshot_.jobs;
  if (!jobs.empty()) chosen_ = jobs.begin()[std::clamp<std::ptrdiff_t>(index, 0, std::ssize(jobs) - 1)].key;
}

void Screen::press(ScreenAction action, const Canvas& canvas) {
  const auto move = [&](std::ptrdiff_t lines) {
    if (is_open_) {
      first_line_ += lines;
    } else {
      select(selected() + lines);
    }
  };
  const int page = std::max(1, canvas.height - frame_lines);
  constexpr int all_the_way = 1'000'000;
  switch (action) {
    case ScreenAction::up: move(-1); break;
    case ScreenAction::down: move(1); break;
    case ScreenAction::page_up: move(-page); break;
    case ScreenAction::page_down: move(page); break;
    case ScreenAction::first: move(-all_the_way); break;
    case ScreenAction::last: move(all_the_way); break;
    case ScreenAction::open:
      if (!is_open_) select(selected());
      is_open_ = !snapshot_.jobs.empty();
      first_line_ = 0;
      break;
    case ScreenAction::back: is_open_ = false; break;
    case ScreenAction::next_order:
      sort_by(static_cast<JobOrder>((static_cast<std::size_t>(order_) + 1) % order_names.size()));
      break;
    case ScreenAction::reverse:
      is_reversed_ = !is_reversed_;
      sort();
      break;
  }
}

Line Screen::title() const {
  const std::size_t count = snapshot_.jobs.size() + snapshot_.left_out;
  const auto leaking = std::ranges::count(snapshot_.jobs, Verdict::leak, &JobRow::verdict);
  return {fmt::format("{}: {} job{}{}, {} leaking, by {}{}", snapshot_.title, count, count == 1 ? "" : "s",
                      snapshot_.left_out > 0 ? fmt::format(" ({} shown)", snapshot_.jobs.size()) : "", leaking,
                      order_names.at(static_cast<std::size_t>(order_)), is_reversed_ ? ", reversed" : "")};
}

std::vector<Line> Screen::list_page(const Canvas& canvas, int height) {
  const auto& jobs = snapshot_.jobs;
  std::vector<Line> lines{{list_headings(canvas)}};
  if (jobs.empty() && snapshot_.problem.empty())
    lines.insert(lines.end(), {{}, {"  No job is being watched. Start one with: oomcast run -- python train.py"}});
  const std::ptrdiff_t rows = std::max(1, height - 1);
  const std::ptrdiff_t chosen = selected();
  first_row_ =
      std::clamp(std::min(first_row_, std::ssize(jobs) - rows), std::max<std::ptrdiff_t>(0, chosen - rows + 1), chosen);
  for (std::ptrdiff_t index = first_row_; index < std::min(std::ssize(jobs), first_row_ + rows); ++index)
    lines.push_back(list_row(jobs.begin()[index], index == chosen, canvas));
  return lines;
}

std::vector<Line> Screen::job_page(const Canvas& canvas, int height) {
  const auto job = std::ranges::find(snapshot_.jobs, chosen_, &JobRow::key);
  if (job == snapshot_.jobs.end()) return {{}, {"This job has ended, or is no longer watched."}};
  std::vector<Line> lines = job_lines(*job, {canvas.width, height, canvas.has_unicode});
  first_line_ = std::clamp<std::ptrdiff_t>(first_line_, 0, std::max<std::ptrdiff_t>(0, std::ssize(lines) - height));
  lines.erase(lines.begin(), lines.begin() + first_line_);
  return lines;
}

std::vector<Line> Screen::draw(const Canvas& canvas) {
  std::vector<Line> lines{title()};
  for (std::string& text : wrapped(snapshot_.problem, canvas.width)) lines.push_back({std::move(text), Tone::bad});
  const int room = std::max(0, canvas.height - 1 - static_cast<int>(lines.size()));
  std::ranges::move(is_open_ ? job_page(canvas, room) : list_page(canvas, room), std::back_inserter(lines));
  lines.resize(static_cast<std::size_t>(std::max(canvas.height - 1, 0)));
  lines.push_back({is_open_ ? "q quit  Esc back  Up/Down scroll"
                            : "q quit  Enter open  Up/Down move  r reverse  sort: t time u use g growth n name"});
  fit(lines, canvas);
  return lines;
}

std::vector<Line> Screen::list(const Canvas& canvas) const {
  std::vector<Line> lines{title(), {list_headings(canvas)}};
  for (const JobRow& job : snapshot_.jobs) lines.push_back(list_row(job, false, canvas));
  fit(lines, canvas);
  return lines;
}

std::vector<Line> job_lines(const JobRow& job, const Canvas& canvas) {
  const report::Assessment& assessment = job.english;
  std::vector<Line> lines{{}};
  const std::string name = short_name(job);
  const int name_columns = std::max(1, canvas.width - label_margin);
  add_labelled("Job", cell(name, name_columns, canvas.has_unicode), canvas, lines);
  add_labelled(
      "On",
      job.node + (job.pid > 0 ? fmt::format(", pid {}", job.pid) : "") + (job.user.empty() ? "" : ", user " + job.user),
      canvas, lines);
  lines.emplace_back();
  for (std::string& line : wrapped(sentence_of(assessment.verdict), canvas.width))
    lines.push_back({std::move(line), assessment.tone});

  std::vector<Line> below{{}};
  add_labelled("Runs out", sentence_of(assessment.when), canvas, below);
  add_labelled("Why", replaced(sentence_of(assessment.why), "`", ""), canvas, below);
  for (const std::string& action : assessment.actions)
    add_labelled(&action == assessment.actions.data() ? "To do" : "", action, canvas, below);
  if (!job.run.empty()) add_labelled("More", "oomcast report " + job.run, canvas, below);

  const int room = canvas.height - static_cast<int>(lines.size() + below.size()) - 1;
  const auto values =
      report::in_columns(job.history, static_cast<std::size_t>(std::max(0, canvas.width - report::chart_margin)));
  if (!values.empty()) {
    for (std::string& row : report::chart_rows(values, job.span, job.verdict == Verdict::leak,
                                               std::clamp(room, lowest_chart, highest_chart), canvas.has_unicode))
      lines.push_back({std::move(row)});
  }
  std::ranges::move(below, std::back_inserter(lines));
  // The whole command comes last, and gets no room of its own, so that a long one cannot push out the chart or the
  // advice.
  if (name != job.name || columns_of(name) > name_columns) add_labelled("Command", job.name, canvas, lines);
  return lines;
}

}  // namespace oomcast::top
