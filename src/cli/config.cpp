#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/unit_text.hpp"

namespace oomcast::cli {
namespace {

int config(const Arguments& arguments) {
  if (arguments.operands.front() != "check") {
    throw UserError(
        fmt::format("config: unknown action {}; use `oomcast config check`", excerpt(arguments.operands.front())));
  }
  const monitor::Settings settings = configured_settings(arguments);
  const auto path = config_path(arguments);
  print(path ? fmt::format("{} is valid.\n", printable(path->string()))
             : fmt::format("There is no {}, so the defaults apply.\n", printable(default_config_path().string())));
  print(fmt::format("  interval   {}\n  limit      {}\n  engine     {}\n  GPUs       {}\n  recording  {}\n",
                    format_duration(settings.interval), settings.limit ? format_size(*settings.limit) : "as found",
                    name_of(settings.engine),
                    settings.watch_gpus ? "every " + format_duration(settings.gpu_period()) : "off",
                    settings.record ? "in " + printable(settings.home.string()) : "off"));
  return exit_code::done;
}

}  // namespace

Command config_command() {
  return {.name = "config",
          .summary = "Validate the config file and show the settings in force",
          .operands = Operands::one,
          .operand_usage = "check",
          .flags = {flag::config},
          .examples =
              "  oomcast config check\n"
              "  oomcast config check --config cluster.toml\n",
          .run = config};
}

}  // namespace oomcast::cli
