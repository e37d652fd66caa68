#include "run/job_secrets.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <system_error>

#include "base/files.hpp"
#include "base/text.hpp"

namespace oomcast::run {
namespace {

/// These bound the memory and the work that a job can cause.
constexpr std::size_t most_known_variables = 16384;
constexpr std::size_t most_numbered_paths = 4096;
constexpr std::size_t largest_launch_script = 256U << 10U;

/// Empty unless `argument` names a shell script.
std::string launch_script_at(const std::string& argument) {
  const auto is_ending = [&](const char* ending) { return argument.ends_with(ending); };
  if (std::ranges::none_of(std::array{".sh", ".bash", ".sbatch", ".slurm"}, is_ending)) return {};
  std::error_code is_no_file;
  if (!std::filesystem::is_regular_file(argument, is_no_file)) return {};
  return try_read_file(argument, largest_launch_script).value_or("");
}

}  // namespace

JobSecrets::JobSecrets(std::span<const std::string> command, const collect::Environment& environment,
                       std::span<const alerts::Channel> channels)
    : masker_(alerts::masker_for(channels)) {
  masker_.add_environment(environment);
  masker_.add_command(command);
  // A program may print what its script has exported, and end before any sample has seen it.
  for (const std::string& argument : command) masker_.add_command(std::array{launch_script_at(argument)});
}

/// Processes share nearly all of their variables, and each is judged once.
void JobSecrets::add_new_variables(std::string_view environment) {
  if (variables_.size() > most_known_variables) variables_.clear();
  for (const std::string_view variable : words(environment, {"\0", 1})) {
    if (variables_.insert(std::hash<std::string_view>()(variable)).second) masker_.add_entry(variable);
  }
}

void JobSecrets::observe(const std::vector<collect::Process>& processes) {
  const collect::SystemFiles files;
  std::set<std::uint64_t> running;
  for (const auto& [stat, counters] : processes) {
    // A fork has its parent's mark, and the same variables.
    if (!running.insert(stat.stack_start).second || std::ranges::binary_search(programs_, stat.stack_start)) continue;
    add_new_variables(files.read_from_memory_of(stat.key.pid, "environ").value_or(""));
    masker_.add_command(collect::read_command(files, stat.key.pid));
  }
  programs_.assign(running.begin(), running.end());
}

void JobSecrets::hide_path_hashes(std::span<Container> census) {
  if (path_numbers_.size() > most_numbered_paths) path_numbers_.clear();
  for (Container& container : census) {
    const auto [known, is_new] = path_numbers_.try_emplace(container.path_hash, paths_numbered_);
    if (is_new) ++paths_numbered_;
    container.path_hash = known->second;
  }
}

}  // namespace oomcast::run
