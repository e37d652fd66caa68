#include "collect/proc/ranks.hpp"

#include <algorithm>
#include <charconv>
#include <csignal>
#include <map>

#include "base/names.hpp"
#include "base/text.hpp"

namespace oomcast::collect {
namespace {

constexpr std::array shell_names = name_list("sh", "bash", "dash", "zsh", "ksh", "ash");
constexpr std::array wrapper_names = name_list("timeout", "time", "uv", "conda", "mamba", "micromamba", "pixi", "make");

/// All the rank variables that a process has. Empty outside a launcher.
std::string rank_settings(const SystemFiles& files, int pid) {
  const Environment environment = read_environment(files, pid);
  std::string rank;
  for (const std::string_view name : rank_variables) {
    if (const auto found = environment.find(name); found != environment.end())
      rank.append(name).append("=").append(found->second);
  }
  return rank;
}

bool stands_for_children(const SystemFiles& files, const ProcessStat& stat, int signal) {
  // A script takes its own name, so the program is asked.
  const std::string program = files.read_link(proc_path(stat.key.pid, "exe")).value_or("");
  if (std::ranges::count(shell_names, base_name(program)) == 0) return std::ranges::count(wrapper_names, stat.name) > 0;
  // With a trap on EXIT, bash catches every fatal signal, SIGILL too, only to run that and die. It always catches
  // SIGINT.
  return signal == SIGINT || !catches(files, stat.key.pid, signal) || catches(files, stat.key.pid, SIGILL);
}

std::vector<ProcessStat> ranks_among(const SystemFiles& files, const std::vector<Process>& processes) {
  std::map<int, std::string> ranks;
  for (const auto& [stat, counters] : processes) ranks[stat.key.pid] = rank_settings(files, stat.key.pid);
  std::vector<ProcessStat> found;
  for (const auto& [stat, counters] : processes) {
    // A process that sets its title wipes what /proc shows of its environment, and a forked one has no other.
    const auto parent = ranks.find(stat.parent);
    const std::string& rank = ranks.at(stat.key.pid);
    if (!stat.forked && !rank.empty() && parent != ranks.end() && parent->second != rank) found.push_back(stat);
  }
  return found;
}

}  // namespace

std::optional<int> read_rank(const SystemFiles& files, int pid) {
  const Environment environment = read_environment(files, pid);
  for (const std::string_view name : rank_variables) {
    if (const auto found = environment.find(name); found != environment.end()) return to_number<int>(found->second);
  }
  return std::nullopt;
}

bool catches(const SystemFiles& files, int pid, int signal) {
  constexpr std::string_view key = "\nSigCgt:";
  const std::string status = files.read(proc_path(pid, "status")).value_or("");
  const std::size_t at = status.find(key);
  if (at == std::string::npos) return false;
  std::string_view rest = std::string_view(status).substr(at + key.size());
  const std::string_view digits = next_word(rest);
  std::uint64_t mask = 0;
  std::from_chars(digits.begin(), digits.end(), mask, 16);
  return (mask >> static_cast<unsigned>(signal - 1) & 1U) != 0;
}

bool may_be_lightning_under_slurm(const SystemFiles& files, int pid) {
  if (!read_environment(files, pid).contains("SLURM_JOB_ID")) return false;
  const std::string maps = files.read(proc_path(pid, "maps")).value_or("");
  const std::size_t end = maps.find("/torch/_C.");
  if (end == std::string::npos) return false;
  const std::size_t start = maps.find('/', maps.rfind('\n', end) + 1);
  const std::string packages = proc_path(pid, "root") + maps.substr(start, end - start);
  return !files.list(packages + "/lightning").empty() || !files.list(packages + "/pytorch_lightning").empty();
}

std::vector<ProcessStat> main_processes(const SystemFiles& files, const std::vector<Process>& processes, int main_pid,
                                        const std::set<int>& stepping, int signal) {
  const auto where = [&](const auto& fits) {
    std::vector<ProcessStat> found;
    for (const auto& [stat, counters] : processes) {
      if (fits(stat)) found.push_back(stat);
    }
    return found;
  };
  // Only one rank may be counting steps, as only one logs. Its siblings must save with it all the same.
  const auto steppers = where([&](const ProcessStat& stat) { return stepping.contains(stat.key.pid); });
  auto open = where([&](const ProcessStat& stat) {
    return std::ranges::any_of(steppers, [&](const ProcessStat& stepper) {
      return stat.key == stepper.key ||
             (stepper.key.pid != main_pid && stat.parent == stepper.parent && stat.name == stepper.name);
    });
  });
  std::ranges::move(ranks_among(files, processes), std::back_inserter(open));
  std::vector<ProcessStat> chosen;
  if (open.empty()) open = where([&](const ProcessStat& stat) { return stat.key.pid == main_pid; });
  for (std::size_t i = 0; i < open.size() && i < 4 * processes.size(); ++i) {
    const ProcessStat next = open[i];
    const auto children = where([&](const ProcessStat& stat) { return stat.parent == next.key.pid; });
    if (!children.empty() && stands_for_children(files, next, signal)) {
      open.insert(open.end(), children.begin(), children.end());
    } else if (std::ranges::count(chosen, next.key, &ProcessStat::key) == 0) {
      chosen.push_back(next);
    }
  }
  return chosen;
}

}  // namespace oomcast::collect
