#include <set>

#include "base/command_line.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "doctor/checks/families.hpp"

namespace oomcast::doctor {
namespace {

/// Between nodes, gradients of any size take longer than the step on a link below this.
constexpr double slow_link_megabits = 10'000;
/// NCCL registers tens of MiB with the adapter for each peer.
constexpr Bytes least_locked_memory = 1_GiB;

/// NCCL's lists: prefixes, or after `=` whole names, each with an optional `:port`. A leading `^` turns the list round.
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

/// Those that lead nowhere but to this machine and its containers.
constexpr std::string_view local_interfaces = "lo,docker,virbr,br-,veth,cni";

std::optional<Interface> fastest_outward(const Network& network) {
  const auto outward = interfaces_in(network, fmt::format("^{}", local_interfaces));
  if (outward.empty()) return std::nullopt;
  return std::ranges::max(outward, {}, &Interface::megabits_per_second);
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
  const auto best = fastest_outward(network);
  if (!best) return {fmt::format("unset {}", variable)};
  return {fmt::format("export {}={}", variable, shell_quoted(std::string(sign) + best->name))};
}

bool uses_infiniband(const Facts& facts) {
  return setting_of(facts, "NCCL_IB_DISABLE") != "1" &&
         std::ranges::any_of(facts.network.ports, &InfinibandPort::is_active);
}

void note_link_speed(const Facts& facts, Notes& notes) {
  const auto chosen = nccl_interfaces(facts);
  const auto best = fastest_outward(facts.network);
  if (!spans_nodes(facts) || uses_infiniband(facts) || chosen.empty() || !best) return;
  const Interface used = std::ranges::max(chosen, {}, &Interface::megabits_per_second);
  if (!used.megabits_per_second) return;
  const std::string link =
      fmt::format("the nodes talk over {} at {:g} Gb/s", used.name, *used.megabits_per_second / 1000);
  if (best->megabits_per_second > used.megabits_per_second) {
    notes.warn(fmt::format("{}, though {} is faster", link, best->name),
               "If it reaches the other nodes, use it:", choose_interface(facts.network, "NCCL_SOCKET_IFNAME", "="));
  } else if (*used.megabits_per_second < slow_link_megabits) {
    notes.warn(link, "Exchange gradients less often, by accumulating them under no_sync(), or keep to one node.");
  }
}

}  // namespace

void check_interfaces(const Case& given, Notes& notes) {
  const Facts& facts = given.facts;
  if (facts.network.interfaces.empty()) {
    notes.skip("the network interfaces cannot be listed");
    return;
  }
  const std::string usable = names_of(interfaces_in(facts.network, "^"));
  const std::string list = setting_of(facts, "NCCL_SOCKET_IFNAME");
  const auto chosen = nccl_interfaces(facts);
  const auto is_local = [](const Interface& each) { return nccl_selects(local_interfaces, each.name); };
  const std::string subject = list.empty() ? "with NCCL_SOCKET_IFNAME unset, NCCL" : "NCCL_SOCKET_IFNAME=" + list;
  const std::string advice = "Name an interface by which the other nodes can be reached, such as:";
  if (chosen.empty() && !list.empty()) {
    notes.fail(fmt::format("{} matches none of the interfaces that are up ({})", subject, usable), advice,
               choose_interface(facts.network, "NCCL_SOCKET_IFNAME", "="));
  } else if (spans_nodes(facts) && std::ranges::any_of(chosen, is_local)) {
    notes.add(
        std::ranges::all_of(chosen, is_local) ? CheckStatus::error : CheckStatus::warning,
        fmt::format("{} selects {}: the job has several nodes, and stalls on an interface that does not leave this one",
                    subject, names_of(chosen)),
        advice, choose_interface(facts.network, "NCCL_SOCKET_IFNAME", "="));
  } else {
    notes.ok(fmt::format("{} selects {}", subject, names_of(chosen)));
  }
  // Gloo takes whole names only.
  const std::string gloo = setting_of(facts, "GLOO_SOCKET_IFNAME");
  for (const std::string_view name : words(gloo, ",")) {
    if (!interfaces_in(facts.network, fmt::format("={}", name)).empty()) continue;
    notes.fail(
        fmt::format("GLOO_SOCKET_IFNAME names {}, which is not among the interfaces that are up ({})", name, usable),
        advice, choose_interface(facts.network, "GLOO_SOCKET_IFNAME", ""));
  }
}

void check_infiniband(const Case& given, Notes& notes) {
  const Facts& facts = given.facts;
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
    notes.warn(
        fmt::format("NCCL_IB_HCA={} matches no active port, so NCCL falls back to sockets", list),
        active.empty() ? "Give the container the host's /dev/infiniband, or unset it." : "Name the active ports:",
        {active.empty() ? "unset NCCL_IB_HCA"
                        : "export NCCL_IB_HCA=" + shell_quoted(fmt::format("={}", fmt::join(active, ",")))});
  } else if (const auto locked = facts.host.locked_memory.soft; locked && bytes(*locked) < least_locked_memory) {
    notes.warn(fmt::format("only {} of memory may be locked, and InfiniBand needs more", format_size(bytes(*locked))),
               "Give a container --ulimit memlock=-1. Elsewhere:", {"ulimit -l unlimited"});
  } else {
    notes.ok(fmt::format("NCCL can use {}", fmt::join(chosen, ", ")));
  }
}

void check_scaling(const Case& given, Notes& notes) {
  const auto gpus = visible_gpus(given.facts, notes);
  if (gpus.size() < 2 && !spans_nodes(given.facts)) {
    if (!gpus.empty()) notes.skip("there is one GPU, on one node");
    return;
  }
  for (const SlowSetting& setting : given.rules.slow_settings) {
    const std::string value = setting_of(given.facts, setting.name);
    if (value.empty() || lowercase(setting.value.value_or(value)) != lowercase(value)) continue;
    notes.warn(fmt::format("with {}={}, {}", setting.name, value, setting.effect),
               "Keep such a setting only while it works round a fault. It may also be in an nccl.conf.",
               {"unset " + setting.name});
  }
  std::set<std::string> models;
  for (const Gpu* gpu : gpus) models.insert(gpu->model);
  if (models.size() > 1) {
    notes.warn(fmt::format("the GPUs differ ({}), and every step waits for the slowest", fmt::join(models, ", ")),
               "Keep to one model, with CUDA_VISIBLE_DEVICES.");
  }
  note_link_speed(given.facts, notes);
  notes.ok("no setting is known to slow a job on several GPUs",
           "If it scales badly all the same: use DistributedDataParallel and not DataParallel, raise the batch of each "
           "GPU, give each enough loader workers, and see in nvidia-smi topo -m and under NCCL_DEBUG=INFO which links "
           "are used.");
}

}  // namespace oomcast::doctor
