#include "doctor/gather/gather.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <future>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "collect/cgroup/cgroup.hpp"
#include "collect/gpu/gpu_driver.hpp"
#include "doctor/gather/folders.hpp"
#include "doctor/gather/interpreter.hpp"
#include "doctor/gather/packages.hpp"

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

Host read_host(const collect::SystemFiles& files, const collect::Environment& variables) {
  const auto cgroup = collect::Cgroup::of(files, ::getpid());
  const auto rollup = collect::read_rollup(files, ::getpid());
  return {.dev_shm = volume_at(files.path("/dev/shm")),
          .memory = collect::tightest_limit(files, cgroup, variables, [] { return Bytes(); }),
          .descriptors = limit_of(RLIMIT_NOFILE),
          .address_space = limit_of(RLIMIT_AS),
          .locked_memory = limit_of(RLIMIT_MEMLOCK),
          .has_cgroup = cgroup.has_value(),
          .has_proportional_sizes = rollup && rollup->proportional,
          .in_pid_namespace = collect::in_pid_namespace(files)};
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

Gpu gpu_from(const collect::GpuState& state) {
  Gpu gpu{.index = state.index,
          .is_mig = state.mig_slot.has_value(),
          .is_lost = state.lost,
          .uuid = std::string(state.uuid.view()),
          .model = std::string(state.model.view()),
          .used = state.used,
          .utilization_percent = state.utilization_percent};
  if (state.capability) gpu.capability = Version::of({state.capability->major, state.capability->minor});
  if (!state.lists_processes) return gpu;
  auto& users = gpu.users.emplace();
  for (const collect::GpuProcess& process : state.processes()) {
    const auto stat = collect::read_stat(collect::SystemFiles(), process.pid);
    users.push_back({process.pid, stat ? stat->name : "", process.used});
  }
  return gpu;
}

Driver unavailable_driver(collect::nvml::Status status) {
  if (status == collect::nvml::driver_not_loaded) return {.state = Driver::State::absent};
  if (status == collect::nvml::version_mismatch) return {.state = Driver::State::mismatched};
  return {.state = Driver::State::failing, .nvml_error = status};
}

/// Reads the state of every GPU once, through the NVML helper process.
Driver read_driver(Deadline deadline) {
  collect::NvmlHelper helper("/proc/self/exe", 1h);
  Driver driver{.state = Driver::State::working};
  while (const auto message =
             receive_message<collect::GpuMessage>(helper.socket(), deadline - std::chrono::steady_clock::now())) {
    if (std::holds_alternative<collect::GpuPollEnd>(*message)) return driver;
    if (const auto* unavailable = std::get_if<collect::GpuUnavailable>(&*message))
      return unavailable_driver(unavailable->status);
    if (const auto* state = std::get_if<collect::GpuState>(&*message)) {
      driver.version = Version::parse(state->driver_version.view());
      driver.gpus.push_back(gpu_from(*state));
    }
  }
  return {.state = Driver::State::unresponsive};
}

/// An import may use up the whole timeout. Imports run at a low priority, so that the loader's queries finish first on
/// a machine with few cores.
constexpr int import_niceness = 10;

Attempt import_in_background(const Interpreter& interpreter, const std::string& module) {
  // On Linux this changes the priority of the calling thread only, and its child processes inherit it.
  ::setpriority(PRIO_PROCESS, 0, ::getpriority(PRIO_PROCESS, 0) + import_niceness);
  return interpreter.try_import(module);
}

Attempt start_with_probe(const Interpreter& interpreter, const PythonPaths& python_paths) {
  // The probe is passed as a descriptor, because LD_PRELOAD cannot hold a path with spaces or colons.
  const Descriptor probe(::open(probe_file().c_str(), O_RDONLY | O_CLOEXEC));
  ProgramResult result =
      interpreter.run({python_paths.executable, "--version"}, {{"LD_PRELOAD", "/proc/self/fd/0"}}, probe.get());
  if (contains(result.output, "cannot be preloaded")) result.failure = "the loader did not load the probe";
  return attempt_of(result);
}

void inspect_python(const Interpreter& interpreter, const std::shared_future<Driver>& driver, const Rules& rules,
                    Python& python, Facts& facts) {
  const auto python_paths = interpreter.describe(rules.imports, python);
  if (!python_paths) return;
  std::vector<std::pair<std::string, std::future<Attempt>>> imports;
  for (const std::string& module : rules.imports) {
    if (python_paths->locations.contains(module)) {
      imports.emplace_back(module,
                           std::async(std::launch::async, import_in_background, std::cref(interpreter), module));
    }
  }
  if (facts.installation.has_probe) python.with_probe = start_with_probe(interpreter, *python_paths);
  python.packages = read_packages(*python_paths, rules, interpreter.deadline());
  python.has_unread_files = has_passed(interpreter.deadline());
  facts.frameworks = read_frameworks(interpreter, *python_paths, python, driver, rules);
  for (auto& [module, attempt] : imports) python.imports.emplace_back(module, attempt.get());
}

}  // namespace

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

Facts gather(const GatherOptions& options, const Rules& rules) {
  const Deadline deadline =
      std::chrono::steady_clock::now() + std::chrono::duration_cast<Deadline::duration>(options.timeout);
  const auto command = find_python(options.python);
  const Reaper reaper;
  const std::shared_future<Driver> driver = std::async(std::launch::async, read_driver, deadline);

  const collect::SystemFiles files;
  const collect::Environment variables = collect::read_environment(files, ::getpid());
  Facts facts{.timeout = options.timeout,
              .variables = with_nccl_files(files, variables),
              .network = read_network(files),
              .host = read_host(files, variables),
              .installation = read_installation(options.home)};
  if (command) {
    Python python{.command = *command};
    inspect_python(Interpreter(*command, variables, deadline), driver, rules, python, facts);
    if (options.python && !python.is_python) {
      throw UserError(fmt::format("--python: {} is not a Python ({}); name the job's Python, such as .venv/bin/python",
                                  printable(*command), python.start.reason));
    }
    facts.python = std::move(python);
  }
  facts.driver = driver.get();
  return facts;
}

}  // namespace oomcast::doctor
