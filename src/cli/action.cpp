#include "cli/action.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace oomcast::cli {
namespace {

struct NamedSignal {
  std::string_view name;
  int number;
};

/// Those that programs save on. Runtimes and debuggers catch the others for purposes of their own.
constexpr std::array rescue_signals{NamedSignal{"SIGUSR1", SIGUSR1}, NamedSignal{"SIGUSR2", SIGUSR2},
                                    NamedSignal{"SIGTERM", SIGTERM}, NamedSignal{"SIGINT", SIGINT},
                                    NamedSignal{"SIGHUP", SIGHUP},   NamedSignal{"SIGQUIT", SIGQUIT},
                                    NamedSignal{"SIGALRM", SIGALRM}, NamedSignal{"SIGXCPU", SIGXCPU}};

monitor::RescueAction read_signal(std::string_view place, std::string_view text) {
  const std::string wanted = lowercase(text);
  const auto* const signal = std::ranges::find_if(rescue_signals, [&](const NamedSignal& each) {
    const std::string name = lowercase(each.name);
    return name == wanted || name == "sig" + wanted || to_number<int>(text) == each.number;
  });
  if (signal != rescue_signals.end()) return {signal->number, std::string(signal->name)};
  throw UserError(fmt::format("{}: {} is not a signal to save on; use USR1, USR2, TERM, INT, HUP, QUIT, ALRM or XCPU",
                              place, excerpt(text)));
}

monitor::RescueAction read_program(std::string_view place, std::string_view text) {
  const std::string path = environment_variable("PATH").value_or("");
  const auto folders = text.find('/') == std::string_view::npos ? words(path, ":") : std::vector<std::string_view>{"."};
  for (const std::string_view folder : folders) {
    std::error_code error;
    const auto program = std::filesystem::absolute(std::filesystem::path(folder) / text, error).lexically_normal();
    if (std::filesystem::is_regular_file(program, error) && ::access(program.c_str(), X_OK) == 0)
      return {.name = program};
  }
  throw UserError(fmt::format("{}: {} is not an executable file; name one without arguments, such as exec:./save.sh",
                              place, excerpt(text)));
}

}  // namespace

monitor::RescueAction read_action(std::string_view place, std::string_view text) {
  const std::string_view argument = text.substr(text.find(':') + 1);
  if (text.starts_with("signal:")) return read_signal(place, argument);
  if (text.starts_with("exec:")) return read_program(place, argument);
  throw UserError(fmt::format("{}: {} is not an action; write signal:USR1 or exec:PROGRAM", place, excerpt(text)));
}

}  // namespace oomcast::cli
