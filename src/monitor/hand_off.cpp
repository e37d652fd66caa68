#include "monitor/hand_off.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "core/command_line.hpp"
#include "core/text.hpp"

namespace oomcast::monitor {
namespace {

struct Launcher {
  std::string_view name;
  AdviceId advice;
  std::string_view pattern;  ///< The right form, for when the work cannot be picked out of the command.
};

constexpr std::array launchers{
    Launcher{"srun", AdviceId::wrap_inside_launcher, "srun [OPTIONS] oomcast run -- COMMAND"},
    Launcher{"docker", AdviceId::wrap_inside_launcher, "docker run [OPTIONS] IMAGE oomcast run -- COMMAND"},
    Launcher{"podman", AdviceId::wrap_inside_launcher, "podman run [OPTIONS] IMAGE oomcast run -- COMMAND"},
    Launcher{"kubectl", AdviceId::wrap_inside_launcher, "kubectl exec POD -- oomcast run -- COMMAND"},
    Launcher{"ssh", AdviceId::wrap_inside_launcher, "ssh HOST oomcast run -- COMMAND"},
    Launcher{"sbatch", AdviceId::wrap_inside_script, "srun oomcast run -- python train.py"},
    Launcher{"qsub", AdviceId::wrap_inside_script, "oomcast run -- python train.py"},
    Launcher{"bsub", AdviceId::wrap_inside_script, "oomcast run -- python train.py"},
};

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// Programs that run the rest of their command line, and the settings that they take before it.
bool is_prefix(const std::string& word) {
  const std::string_view name = base_name(word);
  return name == "sudo" || name == "env" || name == "nohup" || name == "time" || word.find('=') != std::string::npos;
}

/// Each launcher has options of its own that take values, so the work is found by what it usually looks like.
bool starts_work(std::string_view argument) {
  const std::string_view word = next_word(argument);
  const std::string_view name = base_name(word);
  const bool is_python =
      name.starts_with("python") && name.find_first_not_of("0123456789.", 6) == std::string_view::npos;
  const bool is_script = name.ends_with(".py") || name.ends_with(".sh");
  const bool is_value = word.starts_with('-') || word.find_first_of(":=") != std::string_view::npos;
  return !is_value && (is_python || is_script || name == "torchrun" || name == "accelerate" || name == "deepspeed" ||
                       name == "bash" || name == "sh");
}

}  // namespace

std::optional<Advice> hand_off_advice(std::span<const std::string> command) {
  const auto program = std::ranges::find_if_not(command, is_prefix);
  if (program == command.end()) return std::nullopt;
  const auto* const launcher = std::ranges::find(launchers, base_name(*program), &Launcher::name);
  if (launcher == launchers.end()) return std::nullopt;

  std::string form(launcher->pattern);
  const auto work = std::find_if(program + 1, command.end(), starts_work);
  if (launcher->advice == AdviceId::wrap_inside_launcher && work != command.end()) {
    std::vector<std::string> mended(command.begin(), work);
    mended.insert(mended.end(), {"oomcast", "run", "--"});
    mended.insert(mended.end(), work, command.end());
    form = display_command(mended);
  }
  return Advice{launcher->advice, {std::string(launcher->name), form}};
}

}  // namespace oomcast::monitor
