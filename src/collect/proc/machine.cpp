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

/// Only these are kept, since any other may hold a secret.
constexpr std::array telling_variables =
    name_list("CUDA_VISIBLE_DEVICES", "GLIBC_TUNABLES", "MALLOC_ARENA_MAX", "MALLOC_CONF", "MALLOC_MMAP_THRESHOLD_",
              "MALLOC_TRIM_THRESHOLD_", "OMP_NUM_THREADS", "PYTHONMALLOC", "PYTORCH_ALLOC_CONF",
              "PYTORCH_CUDA_ALLOC_CONF", "RANK", "SLURM_JOB_ID", "TF_FORCE_GPU_ALLOW_GROWTH", "TF_GPU_ALLOCATOR",
              "WORLD_SIZE", "XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_PREALLOCATE");

/// By the names of their folders.
constexpr std::array telling_packages = name_list("av", "decord", "h5py", "jaxlib", "numpy", "pandas", "pyarrow",
                                                  "tensorflow", "torch", "torchaudio", "torchvision");

void note_fact(Labels& facts, std::string_view name, std::string_view value) {
  if (!trim(value).empty()) facts[std::string(name)] = printable(trim(value));
}

/// The folders of the telling packages that have a file in `maps`.
std::set<std::filesystem::path> packages_in(std::string_view maps) {
  constexpr std::string_view mark = "-packages/";
  std::set<std::filesystem::path> folders;
  for (const std::string_view line : words(maps, "\n")) {
    const std::size_t at = line.find(mark);
    if (at == std::string_view::npos) continue;
    const std::string_view folder = line.substr(0, line.find('/', at + mark.size())).substr(line.find('/'));
    if (std::ranges::count(telling_packages, base_name(folder)) > 0) folders.emplace(folder);
  }
  return folders;
}

/// From a name such as `tensorflow_cpu-2.22.0.dist-info`. Empty if there is none.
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
  note_fact(facts, "kernel", files.read("/proc/sys/kernel/osrelease").value_or(""));
  const std::string release = files.read("/etc/os-release").value_or("");
  for (const std::string_view line : words(release, "\n")) {
    if (line.starts_with("PRETTY_NAME="))
      note_fact(facts, "system", replaced(line.substr(line.find('=') + 1), "\"", ""));
  }
  if (const auto memory = size_field(files.read("/proc/meminfo").value_or(""), "MemTotal"))
    note_fact(facts, "memory", format_size(*memory));
  for (const std::string_view name : telling_variables) {
    if (const auto found = environment.find(name); found != environment.end()) note_fact(facts, name, found->second);
  }
  return facts;
}

Labels describe_process(const SystemFiles& files, int pid) {
  Labels facts;
  note_fact(facts, "program", files.read_link(proc_path(pid, "exe")).value_or(""));
  for (const auto& package : packages_in(files.read(proc_path(pid, "maps")).value_or("")))
    note_fact(facts, package.filename().native(), installed_version(files, package));
  return facts;
}

std::optional<std::string> find_certificates(const SystemFiles& files, const Environment& environment) {
  std::vector<std::string> places;
  for (const char* const name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    if (const auto named = environment.find(name); named != environment.end() && !named->second.empty())
      places.push_back(named->second);
  }
  places.insert(places.end(), {"/etc/ssl/certs/ca-certificates.crt",  // Debian, Ubuntu, Arch, Alpine
                               "/etc/pki/tls/certs/ca-bundle.crt",    // Red Hat and its relatives
                               "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem",  // SUSE
                               "/etc/ssl/cert.pem"});
  for (const std::string& place : places) {
    if (::access(files.path(place).c_str(), R_OK) == 0) return place;
  }
  return std::nullopt;
}

}  // namespace oomcast::collect
