#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/flags.hpp"
#include "cli/output.hpp"
#include "cli/parser.hpp"
#include "run/run_job.hpp"
#include "training/tuning.hpp"

namespace oomcast::cli {
namespace {

constexpr Flag json_file{flag::json.name, flag::json.value, "Write the result as JSON to this file"};
constexpr Flag no_probe{"--no-probe", "", "Preload no library into the job; host findings then name no line"};
constexpr Flag no_hook{"--no-hook", "", "Leave Python's start-up alone; steps and frameworks are then not seen"};

int run(const Arguments& arguments) {
  const ReportFiles files(arguments, OutputFile::Earlier::discard);
  for (const auto& [file, name] : {std::pair(&files.json, "json"), {&files.html, "html"}}) {
    if (file->takes_standard_output() || file->is_same_as("/proc/self/fd/2")) {
      throw UserError(
          fmt::format("run: --{0} cannot go to the job's own output; name a file, for example --{0} report.{0}", name));
    }
  }
  run::Settings settings = live_settings(arguments);
  if (arguments.has(no_probe)) settings.use_probe = false;
  if (arguments.has(no_hook)) settings.use_hook = false;
  const auto result = run::run_job(arguments.operands, settings, [&](const Report& report) { files.write(report); });
  training::tune_in_background(settings.learning);
  if (result.status != 0 || !arguments.has(flag::fail_on_leak)) return result.status;
  return result.verdict ? verdict_status(arguments, *result.verdict) : exit_code::failed;
}

constexpr Flag hook_socket{"--hook-socket", "NAME", "Where the job's Python reports; oomcast.start() passes this"};

int watch(const Arguments& arguments) {
  const ReportFiles files(arguments, OutputFile::Earlier::discard);
  const int pid = to_number<int>(arguments.operands.front()).value_or(0);
  if (pid <= 0) {
    throw UserError(fmt::format("watch: {} is not a process id; find the job's with, for example, pgrep -f train.py",
                                excerpt(arguments.operands.front())));
  }
  run::Settings settings = live_settings(arguments);
  settings.project = run::project_of(pid);
  const Report report = run::watch_job(pid, settings, arguments.value(hook_socket).value_or(""));
  files.write(report);
  return verdict_status(arguments, report.verdict());
}

}  // namespace

Command run_command() {
  return {
      .name = "run",
      .summary = "Start a job and watch its whole process tree",
      .operands = Operands::command_line,
      .operand_usage = "-- COMMAND...",
      .flags = {flag::limit, flag::interval, flag::engine, flag::name, json_file, flag::html, flag::notify,
                flag::language, flag::on_critical, no_probe, no_hook, cluster_flag::listen, cluster_flag::remote_write,
                cluster_flag::prometheus, cluster_flag::node, flag::fail_on_leak, flag::quiet, flag::config},
      .examples =
          "  oomcast run -- python train.py\n"
          "  oomcast run --limit 64GiB -- torchrun --nproc-per-node 8 train.py\n"
          "  oomcast run --on-critical signal:USR1 -- python train.py\n"
          "  oomcast run --notify \"$WEBHOOK_URL\" -- python train.py\n"
          "  oomcast run --html report.html --listen 8080 -- python train.py\n"
          "  srun oomcast run -- python train.py\n"
          "  oomcast run --fail-on-leak --json report.json -- python train.py --steps 500\n",
      .run = run};
}

Command watch_command() {
  return {.name = "watch",
          .summary = "Watch a job that is already running, until it ends or you press Ctrl-C",
          .operands = Operands::one,
          .operand_usage = "PID",
          .flags = {flag::limit, flag::interval, flag::engine, flag::name, flag::json, flag::html, flag::notify,
                    flag::language, flag::on_critical, cluster_flag::listen, cluster_flag::remote_write,
                    cluster_flag::prometheus, cluster_flag::node, flag::fail_on_leak, flag::quiet, flag::config,
                    hook_socket},
          .examples =
              "  oomcast watch 12345\n"
              "  oomcast watch --limit 32GiB \"$(pgrep -of train.py)\"\n",
          .run = watch};
}

}  // namespace oomcast::cli
