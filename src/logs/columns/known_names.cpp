#include "logs/columns/known_names.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.hpp"

namespace oomcast::logs {
namespace {

struct KnownName {
  std::string_view name;  ///< `#` stands for the number of a GPU.
  Role role;
  std::optional<Kind> kind;
  std::string_view unit;
  std::string_view scope;
  bool is_fallback = false;
};

constexpr auto known_names = std::to_array<KnownName>({
    {"t_s", Role::time},
    {"used_bytes", Role::usage, {}, "B"},
    // nvidia-smi, whose `nounits` leaves out MiB
    {"memory.used", Role::usage, Kind::gpu, "MiB"},
    {"memory.total", Role::total, Kind::gpu, "MiB"},
    {"memory.free", Role::free, Kind::gpu, "MiB"},
    {"memory.reserved", Role::unrelated},
    {"used_gpu_memory", Role::usage, Kind::gpu, "MiB"},
    {"utilization.memory", Role::bandwidth},
    {"utilization.gpu", Role::utilization},
    {"temperature.gpu", Role::temperature},
    {"uuid", Role::gpu},
    {"gpu_uuid", Role::gpu},
    {"pci.bus_id", Role::gpu},
    {"gpu_bus_id", Role::gpu},
    {"serial", Role::gpu},
    {"gpu_serial", Role::gpu},
    {"gpu_name", Role::model},
    {"pid", Role::subject},
    // dmon and pmon
    {"fb", Role::usage, Kind::gpu, "MiB"},
    {"sm", Role::utilization},
    {"gtemp", Role::temperature},
    // psrecord
    {"real", Role::usage, Kind::host},
    {"mem_real", Role::usage, Kind::host, "MiB"},
    // Weights & Biases
    {"_timestamp", Role::time},
    {"gpu.#.memoryallocatedbytes", Role::usage, Kind::gpu, "B"},
    {"gpu.#.memoryallocated", Role::usage, Kind::gpu, "%"},
    {"gpu.#.memory_allocated", Role::usage, Kind::gpu, "%"},
    {"gpu.#.memory", Role::bandwidth},
    {"gpu.#.gpu", Role::utilization},
    {"gpu.#.temp", Role::temperature},
    {"gpu.process.#.memoryallocatedbytes", Role::usage, Kind::gpu, "B", "", true},
    {"gpu.process.#.memoryallocated", Role::usage, Kind::gpu, "%", "", true},
    {"gpu.process.#.memory", Role::bandwidth},
    {"proc.memory.rssmb", Role::usage, Kind::host, "MiB"},
    {"proc.memory.percent", Role::usage, Kind::host, "%"},
    {"proc.memory.availablemb", Role::free, Kind::host, "MiB"},  // The machine's, in spite of its name.
    {"system.memory", Role::usage, Kind::host, "%", "machine"},
    {"system.memory_percent", Role::usage, Kind::host, "%", "machine"},
    // dcgm-exporter and cAdvisor
    {"dcgm_fi_dev_fb_used", Role::usage, Kind::gpu, "MiB"},
    {"dcgm_fi_dev_fb_free", Role::free, Kind::gpu, "MiB"},
    {"dcgm_fi_dev_fb_total", Role::total, Kind::gpu, "MiB"},
    {"dcgm_fi_dev_fb_reserved", Role::unrelated},
    {"dcgm_fi_dev_mem_copy_util", Role::bandwidth},
    {"container_memory_rss", Role::usage, Kind::host, "B"},
});

}  // namespace

std::optional<Meaning> known_meaning(std::string_view name) {
  constexpr std::string_view system = "system.";
  std::string pattern = replaced(name, "/", ".");
  const std::size_t start = pattern.find_first_of("0123456789");
  std::optional<int> gpu;
  if (start != std::string::npos) {
    const std::size_t length = pattern.find_first_not_of("0123456789", start) - start;
    gpu = to_number<std::uint8_t>(std::string_view(pattern).substr(start, length));
    pattern.replace(start, length, "#");
  }
  const auto* const known = std::ranges::find_if(known_names, [&](const KnownName& each) {
    return pattern == each.name || (pattern.starts_with(system) && pattern.substr(system.size()) == each.name);
  });
  if (known == known_names.end()) return std::nullopt;
  return Meaning{.role = known->role,
                 .kind = known->kind,
                 .unit = unit_named(known->unit),
                 .time_unit = 1s,
                 .gpu = gpu,
                 .scope = known->scope,
                 .is_exact = true,
                 .is_implied = known->unit == "MiB" && !known->name.ends_with("mb"),
                 .is_fallback = known->is_fallback};
}

}  // namespace oomcast::logs
