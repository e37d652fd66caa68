#include "cli/config/values.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "base/command_line.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "base/url.hpp"

namespace oomcast::cli {

Bytes read_limit(std::string_view place, std::string_view text) {
  const auto size = parse_size(text);
  if (!size || *size < Bytes(1)) {
    throw UserError(
        fmt::format("{}: {} is not a size; write for example 2GiB, 500M or a number of bytes", place, excerpt(text)));
  }
  return *size;
}

Seconds read_duration(std::string_view place, std::string_view text, Seconds least, Seconds most) {
  const auto duration = parse_duration(text);
  if (!duration)
    throw UserError(fmt::format("{}: {} is not a duration; write for example 100ms, 1s or 2min", place, excerpt(text)));
  if (*duration < least || *duration > most) {
    throw UserError(fmt::format("{}: {} is out of range; choose from {} to {}", place, excerpt(text),
                                format_duration(least), format_duration(most)));
  }
  return *duration;
}

Seconds read_sampling_interval(std::string_view place, std::string_view text) {
  return read_duration(place, text, 10ms, 10min);
}

forecast::EngineChoice read_engine(std::string_view place, std::string_view text) {
  const auto engine = from_name<forecast::EngineChoice>(text);
  if (!engine) throw UserError(fmt::format("{}: {} is not an engine; use auto, rules or model", place, excerpt(text)));
  return *engine;
}

training::Learning read_learning(std::string_view place, std::string_view text) {
  const auto learning = from_name<training::Learning>(text);
  if (!learning)
    throw UserError(fmt::format("{}: {} is not a learning mode; use off, shadow or promote", place, excerpt(text)));
  return *learning;
}

Language read_language(std::string_view place, std::string_view text) {
  const auto language = from_name<Language>(lowercase(text));
  if (!language) throw UserError(fmt::format("{}: {} is not a supported language; use en or zh", place, excerpt(text)));
  return *language;
}

std::string read_job_name(std::string_view place, std::string_view text) {
  if (trim(text).empty() || printable(text) != text)
    throw UserError(fmt::format("{}: {} is not a name; write for example resnet-nightly", place, excerpt(text)));
  return masked_command(std::string(text), Masker::of_this_process());
}

std::size_t read_count(std::string_view place, std::string_view text, std::size_t least, std::size_t most) {
  const auto count = to_number<std::size_t>(text);
  if (!count || *count < least || *count > most)
    throw UserError(fmt::format("{}: {} is not a whole number from {} to {}", place, excerpt(text), least, most));
  return *count;
}

Kind read_kind(std::string_view place, std::string_view text) {
  const auto kind = from_name<Kind>(text);
  if (!kind) throw UserError(fmt::format("{}: {} is not a kind of memory; use gpu or host", place, excerpt(text)));
  return *kind;
}

namespace {

struct NamedSignal {
  std::string_view name;
  int number;
};

/// The signals on which programs save a checkpoint. Runtimes and debuggers catch the others for their own purposes.
constexpr std::array rescue_signals{NamedSignal{"SIGUSR1", SIGUSR1}, NamedSignal{"SIGUSR2", SIGUSR2},
                                    NamedSignal{"SIGTERM", SIGTERM}, NamedSignal{"SIGINT", SIGINT},
                                    NamedSignal{"SIGHUP", SIGHUP},   NamedSignal{"SIGQUIT", SIGQUIT},
                                    NamedSignal{"SIGALRM", SIGALRM}, NamedSignal{"SIGXCPU", SIGXCPU}};

run::RescueAction read_signal(std::string_view place, std::string_view text) {
  const std::string wanted = lowercase(text);
  const auto* const signal = std::ranges::find_if(rescue_signals, [&](const NamedSignal& each) {
    const std::string name = lowercase(each.name);
    return name == wanted || name == "sig" + wanted || to_number<int>(text) == each.number;
  });
  if (signal != rescue_signals.end()) return {signal->number, std::string(signal->name)};
  throw UserError(
      fmt::format("{}: {} cannot be used to request a checkpoint; use USR1, USR2, TERM, INT, HUP, QUIT, ALRM or XCPU",
                  place, excerpt(text)));
}

run::RescueAction read_program(std::string_view place, std::string_view text) {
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

http::Address read_address(std::string_view place, std::string_view text) {
  const auto address = http::Address::parse(text);
  if (!address) {
    throw UserError(fmt::format("{}: {} is not an address; write for example 9763, 0.0.0.0:9763 or [::]:9763", place,
                                excerpt(text)));
  }
  return *address;
}

std::string read_server_url(std::string_view place, std::string_view text) {
  const auto url = Url::parse(text);
  if (!url || (url->scheme != "http" && url->scheme != "https")) {
    throw UserError(
        fmt::format("{}: that is not an http or https URL; write for example http://localhost:9090", place));
  }
  return url->text();
}

run::RescueAction read_action(std::string_view place, std::string_view text) {
  const std::string_view argument = text.substr(text.find(':') + 1);
  if (text.starts_with("signal:")) return read_signal(place, argument);
  if (text.starts_with("exec:")) return read_program(place, argument);
  throw UserError(fmt::format("{}: {} is not an action; write signal:USR1 or exec:PROGRAM", place, excerpt(text)));
}

}  // namespace oomcast::cli
