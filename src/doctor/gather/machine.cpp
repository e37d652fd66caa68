#include "doctor/gather/machine.hpp"

#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "collect/cgroup/cgroup.hpp"
#include "doctor/gather/folders.hpp"

namespace oomcast::doctor {
namespace {

ResourceLimit limit_of(decltype(RLIMIT_AS) resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(resource, &limit);
  const auto finite = [](rlim_t value) {
    return value == RLIM_INFINITY ? std::nullopt : std::optional<std::uint64_t>(value);
  };
  return {finite(limit.rlim_cur), finite(limit.rlim_max)};
}

std::optional<Volume> volume_at(const std::string& path) {
  struct statvfs volume{};
  if (::statvfs(path.c_str(), &volume) != 0) return std::nullopt;
  return Volume{bytes(volume.f_blocks * volume.f_frsize), bytes(volume.f_bavail * volume.f_frsize),
                ::access(path.c_str(), W_OK) == 0};
}

std::vector<Interface> read_interfaces(const collect::SystemFiles& files) {
  std::vector<Interface> interfaces;
  ifaddrs* list = nullptr;
  if (::getifaddrs(&list) != 0) return interfaces;
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(list, ::freeifaddrs);
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    auto known = std::ranges::find(interfaces, std::string_view(entry->ifa_name), &Interface::name);
    if (known == interfaces.end()) {
      // A virtual interface gives -1.
      const auto speed = files.read_number(fmt::format("/sys/class/net/{}/speed", entry->ifa_name));
      known =
          interfaces.insert(known, {.name = entry->ifa_name, .megabits_per_second = speed > 0 ? speed : std::nullopt});
    }
    const int family = entry->ifa_addr == nullptr ? AF_UNSPEC : entry->ifa_addr->sa_family;
    known->is_usable |= (family == AF_INET || family == AF_INET6) && (entry->ifa_flags & IFF_UP) != 0;
  }
  return interfaces;
}

}  // namespace

Host read_host(const collect::SystemFiles& files, const collect::Environment& variables) {
  const auto cgroup = collect::Cgroup::of(files, ::getpid());
  const auto rollup = collect::read_rollup(files, ::getpid());
  return {.dev_shm = volume_at(files.path("/dev/shm")),
          .memory = collect::tightest_bound(files, cgroup, variables, [] { return Bytes(); }),
          .descriptors = limit_of(RLIMIT_NOFILE),
          .address_space = limit_of(RLIMIT_AS),
          .locked_memory = limit_of(RLIMIT_MEMLOCK),
          .has_cgroup = cgroup.has_value(),
          .has_proportional_sizes = rollup && rollup->proportional,
          .in_pid_namespace = collect::in_pid_namespace(files)};
}

Network read_network(const collect::SystemFiles& files) {
  Network network{.interfaces = read_interfaces(files)};
  for (const std::filesystem::path& device : entries_of(files.path("/sys/class/infiniband"))) {
    for (const std::filesystem::path& port : entries_of(device / "ports")) {
      network.ports.push_back({device.filename(), to_number<int>(port.filename().native()).value_or(0),
                               trim(text_of_file(port / "state")).ends_with(" ACTIVE")});
    }
  }
  return network;
}

collect::Environment with_nccl_files(const collect::SystemFiles& files, collect::Environment variables) {
  std::string users_file;
  if (variables.contains("HOME")) users_file = variables.at("HOME") + "/.nccl.conf";
  if (variables.contains("NCCL_CONF_FILE")) users_file = variables.at("NCCL_CONF_FILE");
  for (const std::string& path : {users_file, std::string("/etc/nccl.conf")}) {
    const std::string text = text_of_file(files.path(path));
    for (const std::string_view line : words(text, "\n")) {
      const std::size_t sign = line.find('=');
      if (line.starts_with("NCCL_") && sign != std::string_view::npos)
        variables.emplace(line.substr(0, sign), line.substr(sign + 1));
    }
  }
  return variables;
}

std::filesystem::path probe_file() { return installed_file("liboomcast_probe.so"); }

Installation read_installation(const std::filesystem::path& home) {
  std::error_code ignored;
  std::filesystem::path nearest = std::filesystem::absolute(home, ignored);
  while (nearest.has_relative_path() && !std::filesystem::exists(nearest, ignored)) nearest = nearest.parent_path();
  return {.has_probe = is_file(probe_file()),
          .has_hook = is_file(installed_file("oomcast/python/oomcast/_startup/sitecustomize.py")),
          .home = home,
          .can_write_home = std::filesystem::is_directory(nearest, ignored) && ::access(nearest.c_str(), W_OK) == 0};
}

}  // namespace oomcast::doctor
