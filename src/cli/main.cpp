#include <fcntl.h>

#include <array>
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

/// If we were started with a standard stream closed, the next file opened would take its number. The stand-ins close
/// on exec, so the job finds things as we did.
void reserve_standard_streams() {
  for (int number = STDIN_FILENO; number <= STDERR_FILENO; ++number) {
    if (::fcntl(number, F_GETFD) < 0) ::open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

int run(const std::vector<std::string>& arguments) {
  reserve_standard_streams();
  if (arguments.size() == 2 && arguments[0] == collect::nvml_helper_command) {
    collect::serve_nvml(Seconds(to_number<double>(arguments[1]).value_or(1)));
    // It is killed once it has answered. The child of an exit handler, as of LeakSanitizer's, would be orphaned and
    // pass for one of the job's.
    std::_Exit(exit_code::done);
  }
  const std::array commands{run_command(),     watch_command(),  agent_command(), analyze_command(), explain_command(),
                            doctor_command(),  status_command(), top_command(),   runs_command(),    report_command(),
                            compare_command(), model_command(),  alert_command(), config_command()};
  return dispatch(commands, arguments);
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
