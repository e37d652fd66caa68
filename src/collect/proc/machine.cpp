#include "collect/proc/machine.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "base/text.hpp"
#include "base/units.hpp"

namespace oomcast::collect {
namespace {

/// Only these variables are recorded, since any other may hold a secret.
constexpr std::array reported_variables =
    name_list("CUDA_VISIBLE_DEVICES", "GLIBC_TUNABLES", "MALLOC_ARENA_MAX", "MALLOC_CONF", "MALLOC_MMAP_THRESHOLD_",
              "MALLOC_TRIM_THRESHOLD_", "OMP_NUM_THREADS", "PYTHONMALLOC", "PYTORCH_ALLOC_CONF",
              "PYTORCH_CUDA_ALLOC_CONF", "RANK", "SLURM_JOB_ID", "TF_FORCE_GPU_ALLOW_GROWTH", "TF_GPU_ALLOCATOR",
              "WORLD_SIZE", "XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_PREALLOCATE");

/// The packages whose versions are recorded, by the names of their folders.
constexpr std::array reported_packages = name_list("av", "decord", "h5py", "jaxlib", "numpy", "pandas", "pyarrow",
                                                   "tensorflow", "torch", "torchaudio", "torchvision");

void add_fact(Labels& facts, std::string_view name, std::string_view value) {
  if (!trim(value).empty()) facts[std::string(name)] = printable(trim(value));
}

/// The folders of the `reported_packages` from which the process has loaded a library.
std::set<std::filesystem::path> loaded_packages(const SystemFiles& files, int pid) {
  constexpr std::string_view mark = "-packages/";
  std::set<std::filesystem::path> folders;
  for_each_mapping(files, pid, mark, [&](const MapEntry& entry) {
    const std::string_view folder = entry.name.substr(0, entry.name.find('/', entry.name.find(mark) + mark.size()));
    if (std::ranges::count(reported_packages, base_name(folder)) > 0) folders.emplace(folder);
  });
  return folders;
}

/// Takes the version from a folder name such as `tensorflow_cpu-2.22.0.dist-info`. Empty if there is no such folder.
std::string installed_version(const SystemFiles& files, const std::filesystem::path& package) {
  constexpr std::string_view ending = ".dist-info";
  const std::string name = package.filename();
  for (const auto& [entry, inode] : files.list(package.parent_path().native())) {
    const std::string project = entry.substr(0, entry.find('-'));
    if (entry.ends_with(ending) && contains(entry, "-") && (project == name || project == name + "_cpu"))
      return entry.substr(project.size() + 1, entry.size() - project.size() - 1 - ending.size());
  }
  return {};
}

}  // namespace

Labels describe_machine(const SystemFiles& files, const Environment& environment) {
  Labels facts;
  add_fact(facts, "kernel", files.read("/proc/sys/kernel/osrelease").value_or(""));
  const std::string release = files.read("/etc/os-release").value_or("");
  for (const std::string_view line : words(release, "\n")) {
    if (line.starts_with("PRETTY_NAME="))
      add_fact(facts, "system", replaced(line.substr(line.find('=') + 1), "\"", ""));
  }
  if (const auto memory = read_meminfo(files, "MemTotal")) add_fact(facts, "memory", format_size(*memory));
  for (const std::string_view name : reported_variables)
    add_fact(facts, name, variable_in(environment, name).value_or(""));
  return facts;
}

Labels describe_process(const SystemFiles& files, int pid) {
  Labels facts;
  add_fact(facts, "program", files.read_link(proc_path(pid, "exe")).value_or(""));
  for (const auto& package : loaded_packages(files, pid))
    add_fact(facts, package.filename().native(), installed_version(files, package));
  return facts;
}

std::optional<std::string> find_certificates(const SystemFiles& files, const Environment& environment) {
  std::vector<std::string> paths;
  for (const char* const name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    if (const auto path = variable_in(environment, name); path && !path->empty()) paths.emplace_back(*path);
  }
  paths.insert(paths.end(), {"/etc/ssl/certs/ca-certificates.crt",  // Debian, Ubuntu, Arch, Alpine
                             "/etc/pki/tls/certs/ca-bundle.crt",    // Red Hat and its relatives
                             "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem",  // SUSE
                             "/etc/ssl/cert.pem"});
  for (const std::string& candidate : paths) {
    if (::access(files.path(candidate).c_str(), R_OK) == 0) return candidate;
  }
  return std::nullopt;
}

}  // namespace oomcast::collect
