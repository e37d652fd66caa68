#include "base/error.hpp"
#include "cli/flags.hpp"
#include "cli/output.hpp"
#include "cli/parser.hpp"
#include "report/json/json.hpp"
#include "report/text/report_text.hpp"
#include "store/recording/reader.hpp"
#include "store/recording_store.hpp"

namespace oomcast::cli {
namespace {

/// A recording that cannot be read is left out, with a notice.
std::vector<Report> recorded_runs(const std::vector<std::filesystem::path>& paths) {
  std::vector<Report> reports;
  for (const auto& path : paths) {
    if (std::error_code gone; !std::filesystem::exists(path, gone)) continue;
    try {
      reports.push_back(store::read_recording(path));
    } catch (const UserError& error) {
      remark(error.what());
    }
  }
  return reports;
}

int runs(const Arguments& arguments) {
  const OutputFile json(arguments, flag::json);
  const auto reports = recorded_runs(store::RecordingStore(home_folder()).list());
  if (reports.empty()) remark("there are no recordings yet; make one with: oomcast run -- python train.py");
  json.deliver(report::reports_json(reports),
               reports.empty() ? "" : report::runs_text(reports, Style::of(STDOUT_FILENO)));
  return exit_code::done;
}

int status(const Arguments& arguments) {
  const OutputFile json(arguments, flag::json);
  auto reports = recorded_runs(store::RecordingStore(home_folder()).list_recent());
  std::erase_if(reports, [](const Report& report) { return !report.run || report.run->state != RunState::running; });
  if (reports.empty()) remark("no job is being watched now");
  std::string text;
  for (const Report& report : reports) text += report::status_line(report, Style::of(STDOUT_FILENO));
  json.deliver(report::reports_json(reports), text);
  return exit_code::done;
}

}  // namespace

Command runs_command() {
  return {.name = "runs",
          .summary = "List the recorded runs, oldest first",
          .flags = {flag::json, flag::config},
          .examples =
              "  oomcast runs\n"
              "  oomcast runs --json - | jq -r '.runs[] | select(.verdict == \"leak\") | .run.id'\n",
          .run = runs};
}

Command status_command() {
  return {.name = "status",
          .summary = "Show one line for each job that is being watched now",
          .flags = {flag::json, flag::config},
          .examples =
              "  oomcast status\n"
              "  watch oomcast status\n",
          .run = status};
}

}  // namespace oomcast::cli
