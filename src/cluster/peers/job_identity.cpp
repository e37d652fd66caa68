#include "cluster/peers/job_identity.hpp"

#include <pwd.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "collect/proc/process_tree.hpp"

namespace oomcast::cluster {
namespace {

/// The calls further out differ with the launcher, and with the thread or worker that runs the code.
constexpr std::size_t digested_python_frames = 3;

/// Prefixes of program names that say nothing about the code that is run.
constexpr std::array generic_programs = name_list("ipykernel", "ipython", "from multiprocessing.", "ray::IDLE");

bool is_number(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

std::string_view script_in(std::span<const std::string> arguments) {
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    const bool has_next = word + 1 != arguments.end();
    if (*word == "-c" && has_next) return *(word + 1);
    if (!word->starts_with('-')) return base_name(*word);
    if ((*word == "-W" || *word == "-X") && has_next) ++word;
  }
  return {};
}

/// `bert` for `bert-worker-3` and `bert-master-0`, and for `bert-3-x7k2p` of an indexed Job.
std::string_view set_of_pod(std::string_view pod) {
  const auto last = [&] { return pod.substr(pod.rfind('-') + 1); };
  const auto drop_last = [&] { pod = pod.substr(0, pod.rfind('-') == std::string_view::npos ? 0 : pod.rfind('-')); };
  constexpr std::size_t random_suffix = 5;
  if (last().size() == random_suffix) drop_last();
  if (!is_number(last()) || last().size() >= random_suffix) return {};
  drop_last();
  if (last() == "worker" || last() == "master" || last() == "chief") drop_last();
  return pod;
}

}  // namespace

std::string program_of(const JobIdentity& identity, std::span<const std::string> command) {
  if (command.empty()) return {};
  const std::string_view executable = base_name(command.front());
  const std::string_view name = executable.starts_with("python") ? script_in(command.subspan(1)) : executable;
  const auto begins_name = [&](std::string_view start) { return name.starts_with(start); };
  if (name.empty() || std::ranges::any_of(generic_programs, begins_name)) return {};
  return Digest().add(identity.user).add("/").add(identity.name_space).add("/").add(name).text();
}

std::string group_of(const JobIdentity& identity, const std::map<std::string, std::string, std::less<>>& environment) {
  if (!identity.slurm_job.empty()) return "slurm-" + identity.slurm_job;
  if (const std::string_view set = set_of_pod(identity.pod); !set.empty())
    return identity.name_space + "/" + std::string(set);
  const auto value = [&](std::string_view name) {
    const auto found = environment.find(name);
    return found != environment.end() ? found->second : "";
  };
  const std::string master = value("MASTER_ADDR");
  if (master.empty() || to_number<int>(value("WORLD_SIZE")).value_or(0) < 2) return {};
  const bool is_local = master == "localhost" || master.starts_with("127.");
  // The job writes its own environment. With its owner in the name, it cannot join anyone else's group.
  Digest digest;
  for (const std::string& part : {identity.user, identity.name_space, is_local ? identity.node : master})
    digest.add(part).add("/");
  return "ranks-" + digest.add(value("MASTER_PORT")).text();
}

std::string stack_digest(std::span<const Frame> frames) {
  if (frames.empty()) return {};
  Digest digest;
  std::size_t python_frames = 0;
  for (const Frame& frame : frames | std::views::reverse) {
    if (!frame.is_native() && ++python_frames > digested_python_frames) break;
    // Wheels rename what they bundle, as in libavutil-5c2a8f1e.so.56.
    const std::string_view file = base_name(frame.is_native() ? frame.module : frame.file);
    digest.add(file.substr(0, file.find_first_of(frame.is_native() ? ".-" : ""))).add(":");
    digest.add(frame.function.empty() ? std::to_string(frame.offset) : frame.function).add(";");
  }
  return digest.text();
}

std::string job_key_of(const JobIdentity& identity) {
  return identity.group.empty() ? identity.node + "/" + identity.id : identity.group;
}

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
  if (!command.empty()) identity.program = program_of(identity, command);
  // The group is a label of every series, so it must not change once it is known.
  if (identity.group.empty()) identity.group = group_of(identity, environment);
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

}  // namespace oomcast::cluster
