#include "monitor/outpost/identity.hpp"

#include <pwd.h>

#include <array>

#include "collect/ranks.hpp"
#include "core/text.hpp"
#include "fleet/naming.hpp"

namespace oomcast::monitor {

std::string user_name(unsigned user) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> strings{};
  ::getpwuid_r(user, &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? printable(entry.pw_name) : std::to_string(user);
}

std::vector<std::string> command_behind(const collect::SystemFiles& files, const collect::ProcessStat& process) {
  auto command = collect::read_command(files, process.key.pid);
  return !command.empty() && command.back() == "--multiprocessing-fork" ? collect::read_command(files, process.parent)
                                                                        : command;
}

void identify_by(const collect::ProcessStat& largest, std::span<const std::string> command,
                 const collect::Environment& environment, const Masker& masker, JobIdentity& identity) {
  identity.process = masker.text(largest.name);
  if (!command.empty()) identity.program = fleet::program_of(identity, command);
  // It is a label of every series, so once it is known it stays.
  if (identity.group.empty()) identity.group = fleet::group_of(identity, environment);
}

std::map<int, Bytes> RankSums::of(std::span<const ProcessUsage> processes) {
  const auto known = std::exchange(ranks_, {});
  std::map<int, Bytes> sums;
  for (const ProcessUsage& process : processes) {
    const collect::ProcessKey key{process.start_ticks, process.pid};
    const auto before = known.find(key);
    const auto rank = ranks_[key] = before != known.end() ? before->second : collect::read_rank(files_, process.pid);
    if (rank) sums[*rank] += process.used;
  }
  return sums;
}

}  // namespace oomcast::monitor
