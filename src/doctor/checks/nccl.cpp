// Checks of the network settings for training on several GPUs or nodes.
#include <set>

#include "base/command_line.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "doctor/checks/notes.hpp"

namespace oomcast::doctor {
namespace {

/// On a link slower than this, exchanging gradients between nodes takes longer than the step itself.
constexpr double slow_link_megabits = 10'000;
/// NCCL registers tens of MiB with the adapter for each peer.
constexpr Bytes minimum_locked_memory = 1_GiB;

/// Whether one of NCCL's lists selects `name`. A list holds prefixes, or whole names if it starts with `=`. Each entry
/// may end in `:port`. A leading `^` inverts the selection.
bool nccl_selects(std::string_view list, std::string_view name, std::optional<int> port = std::nullopt) {
  const bool excludes = list.starts_with('^');
  list.remove_prefix(excludes ? 1 : 0);
  const bool is_exact = list.starts_with('=');
  list.remove_prefix(is_exact ? 1 : 0);
  return excludes != std::ranges::any_of(words(list, ","), [&](std::string_view entry) {
           const std::string_view wanted = next_word(entry, ":");
           const auto wanted_port = to_number<int>(next_word(entry, ":"));
           return (is_exact ? name == wanted : name.starts_with(wanted)) &&
                  (!wanted_port || !port || wanted_port == port);
         });
}

std::vector<Interface> interfaces_in(const Network& network, std::string_view list) {
  std::vector<Interface> chosen;
  std::ranges::copy_if(network.interfaces, std::back_inserter(chosen),
                       [&](const Interface& each) { return each.is_usable && nccl_selects(list, each.name); });
  return chosen;
}

std::string names_of(const std::vector<Interface>& interfaces) {
  std::string text;
  for (const Interface& each : interfaces) text += (text.empty() ? "" : ", ") + each.name;
  return text.empty() ? "none" : text;
}

/// Interfaces that reach only this machine and its containers.
constexpr std::string_view local_interfaces = "lo,docker,virbr,br-,veth,cni";

std::optional<Interface> fastest_external(const Network& network) {
  const auto external = interfaces_in(network, fmt::format("^{}", local_interfaces));
  if (external.empty()) return std::nullopt;
  return std::ranges::max(external, {}, &Interface::megabits_per_second);
}

std::string setting_of(const Facts& facts, std::string_view name) { return facts.variable(name).value_or(""); }

std::vector<Interface> nccl_interfaces(const Facts& facts) {
  if (const std::string list = setting_of(facts, "NCCL_SOCKET_IFNAME"); !list.empty())
    return interfaces_in(facts.network, list);
  for (const std::string_view list : {"ib", "^docker,lo", "docker"}) {
    if (auto chosen = interfaces_in(facts.network, list); !chosen.empty()) return chosen;
  }
  return interfaces_in(facts.network, "lo");
}

bool spans_nodes(const Facts& facts) {
  const auto local_ranks = to_number<int>(setting_of(facts, "LOCAL_WORLD_SIZE"));
  if (local_ranks && to_number<int>(setting_of(facts, "WORLD_SIZE")) > local_ranks) return true;
  return std::ranges::any_of(
      name_list("SLURM_JOB_NUM_NODES", "SLURM_NNODES", "NNODES", "PET_NNODES", "GROUP_WORLD_SIZE"),
      [&](std::string_view name) { return to_number<int>(setting_of(facts, name)) > 1; });
}

Notes::Commands choose_interface(const Network& network, std::string_view variable, std::string_view sign) {
  const auto best = fastest_external(network);
  if (!best) return {fmt::format("unset {}", variable)};
  return {fmt::format("export {}={}", variable, shell_quoted(std::string(sign) + best->name))};
}

bool uses_infiniband(const Facts& facts) {
  return setting_of(facts, "NCCL_IB_DISABLE") != "1" &&
         std::ranges::any_of(facts.network.ports, &InfinibandPort::is_active);
}

void note_link_speed(const Facts& facts, Notes& notes) {
  const auto chosen = nccl_interfaces(facts);
  const auto best = fastest_external(facts.network);
  if (!spans_nodes(facts) || uses_infiniband(facts) || chosen.empty() || !best) return;
  const Interface used = std::ranges::max(chosen, {}, &Interface::megabits_per_second);
  if (!used.megabits_per_second) return;
  const std::string link =
      fmt::format("the nodes communicate over {} at {:g} Gb/s", used.name, *used.megabits_per_second / 1000);
  if (best->megabits_per_second > used.megabits_per_second) {
    notes.warn(fmt::format("{}, though {} is faster", link, best->name),
               "If the faster interface reaches the other nodes, use it:",
               choose_interface(facts.network, "NCCL_SOCKET_IFNAME", "="));
  } else if (*used.megabits_per_second < slow_link_megabits) {
    notes.warn(link, "Exchange gradients less often by accumulating them under no_sync(), or use a single node.");
  }
}

void check_interfaces(const CheckInput& input, Notes& notes) {
  const Facts& facts = input.facts;
  if (facts.network.interfaces.empty()) {
    notes.skip("the network interfaces cannot be listed");
    return;
  }
  const std::string usable = names_of(interfaces_in(facts.network, "^"));
  const std::string list = setting_of(facts, "NCCL_SOCKET_IFNAME");
  const auto chosen = nccl_interfaces(facts);
  const auto is_local = [](const Interface& each) { return nccl_selects(local_interfaces, each.name); };
  const std::string subject = list.empty() ? "with NCCL_SOCKET_IFNAME unset, NCCL" : "NCCL_SOCKET_IFNAME=" + list;
  const std::string advice = "Choose an interface that reaches the other nodes, for example:";
  if (chosen.empty() && !list.empty()) {
    notes.fail(fmt::format("{} matches none of the interfaces that are up ({})", subject, usable), advice,
               choose_interface(facts.network, "NCCL_SOCKET_IFNAME", "="));
  } else if (spans_nodes(facts) && std::ranges::any_of(chosen, is_local)) {
    notes.add(std::ranges::all_of(chosen, is_local) ? CheckStatus::error : CheckStatus::warning,
              fmt::format(
                  "{} selects {}: the job has several nodes, and will hang on an interface that reaches only this node",
                  subject, names_of(chosen)),
              advice, choose_interface(facts.network, "NCCL_SOCKET_IFNAME", "="));
  } else {
    notes.ok(fmt::format("{} selects {}", subject, names_of(chosen)));
  }
  // Gloo accepts only whole names, not prefixes.
  const std::string gloo = setting_of(facts, "GLOO_SOCKET_IFNAME");
  for (const std::string_view name : words(gloo, ",")) {
    if (!interfaces_in(facts.network, fmt::format("={}", name)).empty()) continue;
    notes.fail(
        fmt::format("GLOO_SOCKET_IFNAME names {}, which is not among the interfaces that are up ({})", name, usable),
        advice, choose_interface(facts.network, "GLOO_SOCKET_IFNAME", ""));
  }
}

void check_infiniband(const CheckInput& input, Notes& notes) {
  const Facts& facts = input.facts;
  const std::string list = setting_of(facts, "NCCL_IB_HCA");
  std::vector<std::string> active;
  std::vector<std::string> chosen;
  for (const InfinibandPort& port : facts.network.ports) {
    if (!port.is_active) continue;
    active.push_back(fmt::format("{}:{}", port.device, port.number));
    if (list.empty() || nccl_selects(list, port.device, port.number)) chosen.push_back(active.back());
  }
  const bool is_disabled = setting_of(facts, "NCCL_IB_DISABLE") == "1";
  if (active.empty() && (list.empty() || is_disabled)) {
    notes.skip("there is no active InfiniBand or RoCE port");
  } else if (is_disabled) {
    notes.warn(fmt::format("NCCL_IB_DISABLE=1 leaves {} unused", fmt::join(active, ", ")),
               "Between nodes, sockets are several times slower.", {"export NCCL_IB_DISABLE=0"});
  } else if (chosen.empty()) {
    notes.warn(fmt::format("NCCL_IB_HCA={} matches no active port, so NCCL falls back to sockets", list),
               active.empty() ? "Give the container the host's /dev/infiniband, or unset the variable:"
                              : "Name the active ports:",
               {active.empty() ? "unset NCCL_IB_HCA"
                               : "export NCCL_IB_HCA=" + shell_quoted(fmt::format("={}", fmt::join(active, ",")))});
  } else if (const auto locked = facts.host.locked_memory.soft; locked && bytes(*locked) < minimum_locked_memory) {
    notes.warn(fmt::format("only {} of memory may be locked, and InfiniBand needs more", format_size(bytes(*locked))),
               "Start a container with --ulimit memlock=-1. Outside a container, run:", {"ulimit -l unlimited"});
  } else {
    notes.ok(fmt::format("NCCL can use {}", fmt::join(chosen, ", ")));
  }
}

void check_scaling(const CheckInput& input, Notes& notes) {
  const auto gpus = visible_gpus(input.facts, notes);
  if (gpus.size() < 2 && !spans_nodes(input.facts)) {
    if (!gpus.empty()) notes.skip("there is only one GPU and one node");
    return;
  }
  for (const SlowSetting& setting : input.rules.slow_settings) {
    const std::string value = setting_of(input.facts, setting.name);
    if (value.empty() || lowercase(setting.value.value_or(value)) != lowercase(value)) continue;
    notes.warn(fmt::format("with {}={}, {}", setting.name, value, setting.effect),
               "Keep such a setting only if it works around a fault. It may also be set in an nccl.conf file.",
               {"unset " + setting.name});
  }
  std::set<std::string> models;
  for (const Gpu* gpu : gpus) models.insert(gpu->model);
  if (models.size() > 1) {
    notes.warn(fmt::format("the GPUs are different models ({}), and every step waits for the slowest",
                           fmt::join(models, ", ")),
               "Select GPUs of one model with CUDA_VISIBLE_DEVICES.");
  }
  note_link_speed(input.facts, notes);
  notes.ok("found no setting that is known to slow a job on several GPUs",
           "If the job still scales badly: use DistributedDataParallel instead of DataParallel, raise the batch size "
           "per GPU, and give each GPU enough loader workers. nvidia-smi topo -m and NCCL_DEBUG=INFO show which links "
           "are used.");
}

}  // namespace

std::vector<CheckRow> nccl_checks() {
  return {
      {"nccl.interfaces", check_interfaces}, {"nccl.infiniband", check_infiniband}, {"nccl.scaling", check_scaling}};
}

}  // namespace oomcast::doctor
