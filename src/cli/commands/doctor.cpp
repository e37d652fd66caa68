#include <algorithm>

#include "cli/config/values.hpp"
#include "cli/flags.hpp"
#include "cli/output.hpp"
#include "cli/parser.hpp"
#include "doctor/checks/checks.hpp"
#include "doctor/gather/gather.hpp"
#include "doctor/printer.hpp"

namespace oomcast::cli {
namespace {

constexpr Flag python_flag{"--python", "PATH", "The job's Python, or its environment (default: python on the PATH)"};
constexpr Flag timeout_flag{"--timeout", "TIME", "How long to wait for imports and the driver (default 2.5s)"};

int examine(const Arguments& arguments) {
  const OutputFile json(arguments, flag::json);
  doctor::GatherOptions request{.python = arguments.value(python_flag), .home = home_folder()};
  if (const auto time = arguments.value(timeout_flag))
    request.timeout = read_duration(timeout_flag.name, *time, 100ms, 1h);
  const doctor::Rules& rules = doctor::built_in_rules();
  const std::vector<doctor::Check> checks = doctor::run_checks(doctor::gather(request, rules), rules);
  json.deliver(doctor::checks_json(checks), doctor::checks_text(checks, Style::of(STDOUT_FILENO)));
  return std::ranges::count(checks, doctor::CheckStatus::error, &doctor::Check::status) > 0 ? exit_code::failed
                                                                                            : exit_code::done;
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .summary = "Find what is wrong with this environment before a job does",
          .flags = {python_flag, timeout_flag, flag::json},
          .examples =
              "  oomcast doctor\n"
              "  oomcast doctor --python .venv/bin/python --json -\n"
              "  srun --gpus 1 oomcast doctor --timeout 30s\n",
          .run = examine};
}

}  // namespace oomcast::cli
