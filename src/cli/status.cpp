#include "cli/command.hpp"
#include "cli/listing.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "present/json.hpp"
#include "present/report_text.hpp"
#include "store/catalog.hpp"

namespace oomcast::cli {
namespace {

int status(const Arguments& arguments) {
  const OutputFile json(arguments, flag::json);
  auto reports = recorded_runs(store::Catalog(home_folder()).list_recent());
  std::erase_if(reports, [](const Report& report) { return !report.run || report.run->state != RunState::running; });
  if (reports.empty()) remark("no job is being watched now");
  std::string text;
  for (const Report& report : reports) text += present::status_line(report, present::Style::of(STDOUT_FILENO));
  json.deliver(present::reports_json(reports), text);
  return exit_code::done;
}

}  // namespace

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
