#include <algorithm>

#include "cli/command.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/values.hpp"
#include "doctor/checks/checks.hpp"
#include "doctor/gather/gather.hpp"
#include "present/check_json.hpp"
#include "present/check_text.hpp"

namespace oomcast::cli {
namespace {

constexpr Flag python_flag{"--python", "PATH", "The job's Python, or its environment (default: python on the PATH)"};
constexpr Flag patience_flag{"--timeout", "TIME", "How long to wait for imports and the driver (default 2.5s)"};

int examine(const Arguments& arguments) {
  const OutputFile json(arguments, flag::json);
  doctor::Request request{.python = arguments.value(python_flag), .home = home_folder()};
  if (const auto time = arguments.value(patience_flag))
    request.patience = read_duration(patience_flag.name, *time, 100ms, 1h);
  const doctor::Rules& rules = doctor::built_in_rules();
  const std::vector<Check> checks = doctor::run_checks(doctor::gather(request, rules), rules);
  json.deliver(present::checks_json(checks), present::checks_text(checks, present::Style::of(STDOUT_FILENO)));
  return std::ranges::count(checks, CheckStatus::error, &Check::status) > 0 ? exit_code::failed : exit_code::done;
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .summary = "Find what is wrong with this environment before a job does",
          .flags = {python_flag, patience_flag, flag::json},
          .examples =
              "  oomcast doctor\n"
              "  oomcast doctor --python .venv/bin/python --json -\n"
              "  srun --gpus 1 oomcast doctor --timeout 30s\n",
          .run = examine};
}

}  // namespace oomcast::cli
