#include "cli/command.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "present/json.hpp"
#include "present/report_text.hpp"
#include "store/catalog.hpp"
#include "store/recording_reader.hpp"

namespace oomcast::cli {
namespace {

int report(const Arguments& arguments) {
  const JsonOutput json(arguments.value(flag::json));
  const auto path = store::Catalog(home_folder())
                        .find(arguments.operands.empty() ? std::nullopt : std::optional(arguments.operands.front()));
  json.protect(path);
  const Report recorded = store::read_recording(path);
  json.deliver(present::report_json(recorded), present::report_text(recorded, present::Style::of(STDOUT_FILENO)));
  return verdict_status(arguments, recorded.verdict());
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .summary = "Report on a recorded run; by default the last",
          .operands = Operands::optional,
          .operand_usage = "[RUN]",
          .flags = {flag::json, flag::fail_on_leak, flag::config},
          .examples =
              "  oomcast report\n"
              "  oomcast report 20260314-0930    # any part of an id that fits one run, or a file\n"
              "  oomcast report --json - | jq '.resources[0].verdict'\n",
          .run = report};
}

}  // namespace oomcast::cli
