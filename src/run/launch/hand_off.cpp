#include "run/launch/hand_off.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "base/command_line.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace oomcast::run {
namespace {

struct Launcher {
  std::string_view name;
  AdviceId advice;
  std::string_view pattern;  ///< The general form, for when the training command cannot be found.
  bool can_rewrite = false;  ///< False for a container engine, where `python` may be the name of the image.
};

constexpr std::array launchers{
    Launcher{"srun", AdviceId::wrap_inside_launcher, "srun [OPTIONS] oomcast run -- COMMAND", true},
    Launcher{"docker", AdviceId::wrap_inside_launcher, "docker run [OPTIONS] IMAGE oomcast run -- COMMAND"},
    Launcher{"podman", AdviceId::wrap_inside_launcher, "podman run [OPTIONS] IMAGE oomcast run -- COMMAND"},
    Launcher{"kubectl", AdviceId::wrap_inside_launcher, "kubectl exec POD -- oomcast run -- COMMAND"},
    Launcher{"ssh", AdviceId::wrap_inside_launcher, "ssh HOST oomcast run -- COMMAND", true},
    Launcher{"sbatch", AdviceId::wrap_inside_script, "srun oomcast run -- python train.py"},
    Launcher{"qsub", AdviceId::wrap_inside_script, "oomcast run -- python train.py"},
    Launcher{"bsub", AdviceId::wrap_inside_script, "oomcast run -- python train.py"},
};

/// Whether `word` is a program that runs the rest of its command line, or a variable, option or number given to one.
bool is_prefix(const std::string& word) {
  const std::string_view name = base_name(word);
  return name == "sudo" || name == "env" || name == "nohup" || name == "time" || name == "timeout" || name == "nice" ||
         word.find('=') != std::string::npos || word.starts_with('-') || parse_duration(word);
}

bool is_trainer(std::string_view argument) {
  const std::string_view name = base_name(next_word(argument));
  const bool is_python =
      name.starts_with("python") && name.find_first_not_of("0123456789.", 6) == std::string_view::npos;
  return is_python || name == "torchrun" || name == "accelerate" || name == "deepspeed";
}

/// Inserts `oomcast run --` before the training command. Each launcher has its own options, so that command is
/// recognised by its name. A wrong suggestion is worse than the general form, so a word that may be the value of an
/// option is not accepted.
std::optional<std::string> rewritten_command(std::span<const std::string> command,
                                             std::span<const std::string>::iterator launcher) {
  const auto work = std::find_if(launcher + 1, command.end(), is_trainer);
  if (work == command.end() || work->starts_with('-')) return std::nullopt;
  const std::string& before = *(work - 1);
  const bool may_take_value =
      before.starts_with("--") ? before.find('=') == std::string::npos : before.starts_with('-') && before.size() == 2;
  if (may_take_value) return std::nullopt;
  std::vector<std::string> words(command.begin(), work);
  words.insert(words.end(), {"oomcast", "run", "--"});
  words.insert(words.end(), work, command.end());
  return display_command(words);
}

}  // namespace

std::optional<Advice> hand_off_advice(std::span<const std::string> command) {
  const auto program = std::ranges::find_if_not(command, is_prefix);
  if (program == command.end()) return std::nullopt;
  const auto* const launcher = std::ranges::find(launchers, base_name(*program), &Launcher::name);
  if (launcher == launchers.end()) return std::nullopt;

  const auto form = launcher->can_rewrite ? rewritten_command(command, program) : std::nullopt;
  return Advice{launcher->advice, {std::string(launcher->name), form.value_or(std::string(launcher->pattern))}};
}

}  // namespace oomcast::run
