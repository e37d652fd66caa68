#include "cli/command.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "core/error.hpp"
#include "present/finding_text.hpp"
#include "present/json.hpp"
#include "present/report_text.hpp"
#include "store/catalog.hpp"
#include "store/recording_reader.hpp"

namespace oomcast::cli {
namespace {

constexpr Flag folded_flag{"--folded", "PATH",
                           "Write the growth as folded stacks, for a flame graph; - is standard output"};

int report(const Arguments& arguments) {
  const OutputFile json(arguments, flag::json);
  const OutputFile folded(arguments, folded_flag);
  if (arguments.has(folded_flag) && arguments.value(folded_flag) == arguments.value(flag::json))
    throw UserError("report: --json and --folded go to the same place; give each its own");
  const auto path = store::Catalog(home_folder())
                        .find(arguments.operands.empty() ? std::nullopt : std::optional(arguments.operands.front()));
  json.protect(path);
  folded.protect(path);
  const Report recorded = store::read_recording(path);
  folded.write(present::folded_stacks(recorded.findings));
  if (arguments.has(folded_flag) && recorded.findings.empty())
    remark("this run has no findings, so there are no stacks");
  json.deliver(present::report_json(recorded),
               folded.takes_standard_output() ? "" : present::report_text(recorded, present::Style::of(STDOUT_FILENO)));
  return verdict_status(arguments, recorded.verdict());
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .summary = "Report on a recorded run; by default the last",
          .operands = Operands::optional,
          .operand_usage = "[RUN]",
          .flags = {flag::json, folded_flag, flag::fail_on_leak, flag::config},
          .examples =
              "  oomcast report\n"
              "  oomcast report 20260314-0930    # any part of an id that fits one run, or a file\n"
              "  oomcast report --json - | jq '.resources[0].verdict'\n"
              "  oomcast report --folded - | flamegraph.pl > growth.svg\n",
          .run = report};
}

}  // namespace oomcast::cli
