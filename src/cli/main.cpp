#include <fcntl.h>

#include <cstdlib>
#include <exception>
#include <span>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/output.hpp"
#include "cli/parser.hpp"
#include "collect/gpu/gpu_driver.hpp"

namespace oomcast::cli {
namespace {

/// If oomcast is started with a standard stream closed, the next file that it opens would take that number. These
/// placeholders close on exec, so the job finds the same streams closed.
void reserve_standard_streams() {
  for (int number = STDIN_FILENO; number <= STDERR_FILENO; ++number) {
    if (::fcntl(number, F_GETFD) < 0) ::open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

Command program() {
  static const std::vector<Command> commands{run_command(),     watch_command(),  agent_command(),   analyze_command(),
                                             explain_command(), doctor_command(), status_command(),  top_command(),
                                             runs_command(),    report_command(), compare_command(), model_command(),
                                             alert_command(),   config_command()};
  return {.name = "oomcast",
          .summary = "oomcast warns before a training job runs out of GPU or host memory.",
          .examples =
              "  oomcast run -- python train.py\n"
              "  oomcast run --help    # the options of one command\n"
              "  oomcast watch 12345\n"
              "  oomcast analyze gpu.csv\n"
              "  oomcast report\n",
          .subcommands = commands};
}

int run(const std::vector<std::string>& arguments) {
  reserve_standard_streams();
  if (arguments.size() == 2 && arguments[0] == collect::nvml_helper_command) {
    collect::serve_nvml(Seconds(to_number<double>(arguments[1]).value_or(1)));
    // The helper is killed once it has answered. A child process that an exit handler starts, as LeakSanitizer's does,
    // would then be orphaned and be mistaken for one of the job's.
    std::_Exit(exit_code::done);
  }
  return run_command_line(program(), arguments);
}

}  // namespace
}  // namespace oomcast::cli

int main(int argc, char** argv) {
  namespace cli = oomcast::cli;
  try {
    const auto words = std::span(argv, static_cast<std::size_t>(argc)).subspan(argc > 0 ? 1 : 0);
    return cli::run({words.begin(), words.end()});
  } catch (const oomcast::UserError& error) {
    cli::remark(error.what());
    return cli::exit_code::bad_input;
  } catch (const std::exception& error) {
    cli::remark(error.what());
    return cli::exit_code::failed;
  }
}
