#include "cli/command.hpp"
#include "cli/listing.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "present/json.hpp"
#include "present/report_text.hpp"
#include "store/catalog.hpp"

namespace oomcast::cli {
namespace {

int runs(const Arguments& arguments) {
  const OutputFile json(arguments, flag::json);
  const auto reports = recorded_runs(store::Catalog(home_folder()).list());
  if (reports.empty()) remark("there are no recordings yet; make one with: oomcast run -- python train.py");
  json.deliver(present::reports_json(reports),
               reports.empty() ? "" : present::runs_text(reports, present::Style::of(STDOUT_FILENO)));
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

}  // namespace oomcast::cli
