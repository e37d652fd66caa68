#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/fleet_flags.hpp"
#include "cli/options.hpp"
#include "cli/report_files.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "monitor/watch_job.hpp"

namespace oomcast::cli {
namespace {

constexpr Flag hook_socket{"--hook-socket", "NAME", "Where the job's Python reports; oomcast.start() passes this"};

int watch(const Arguments& arguments) {
  const ReportFiles files(arguments, OutputFile::Earlier::discard);
  const int pid = to_number<int>(arguments.operands.front()).value_or(0);
  if (pid <= 0) {
    throw UserError(fmt::format("watch: {} is not a process id; find the job's with, for example, pgrep -f train.py",
                                excerpt(arguments.operands.front())));
  }
  const monitor::Settings settings = live_settings(arguments);
  const Report report = monitor::watch_job(pid, settings, arguments.value(hook_socket).value_or(""));
  files.write(report);
  return verdict_status(arguments, report.verdict());
}

}  // namespace

Command watch_command() {
  return {.name = "watch",
          .summary = "Watch a job that is already running, until it ends or you press Ctrl-C",
          .operands = Operands::one,
          .operand_usage = "PID",
          .flags = {flag::limit, flag::interval, flag::engine, flag::name, flag::json, flag::html, flag::notify,
                    flag::language, flag::on_critical, fleet_flag::listen, fleet_flag::remote_write,
                    fleet_flag::prometheus, fleet_flag::node, flag::fail_on_leak, flag::config, hook_socket},
          .examples =
              "  oomcast watch 12345\n"
              "  oomcast watch --limit 32GiB \"$(pgrep -of train.py)\"\n",
          .run = watch};
}

}  // namespace oomcast::cli
