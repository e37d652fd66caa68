#include "monitor/launch/preload.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "collect/system_files.hpp"
#include "core/environment.hpp"
#include "core/files.hpp"
#include "core/folders.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "probe/wire.hpp"

namespace oomcast::monitor {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view probe_stem = "liboomcast_probe";

/// Allocators whose operator new does not call malloc.
constexpr std::array cxx_allocators = name_list("jemalloc", "tcmalloc", "mimalloc", "tbbmalloc");

/// The loader splits LD_PRELOAD at these, and has no way to quote them.
constexpr std::string_view separators = " :";

bool can_be_listed(const fs::path& path) { return path.native().find_first_of(" :$") == std::string::npos; }

std::string probe_file_for(std::string_view preloaded) {
  const bool hooks_operators = std::ranges::any_of(
      cxx_allocators, [&](std::string_view name) { return preloaded.find(name) != std::string_view::npos; });
  return std::string(probe_stem) + (hooks_operators ? "_cxx.so" : ".so");
}

/// As `wire::socket_variable` defines it.
int confinement() {
  const std::string status = collect::SystemFiles().read("/proc/self/status").value_or("");
  return static_cast<int>(collect::field(status, "Seccomp").value_or(0) +
                          collect::field(status, "Seccomp_filters").value_or(0));
}

/// A name for `target` that a list of paths can hold: its own, or else a link under `home`. Empty if there is none.
fs::path listable(const fs::path& target, const fs::path& home) {
  if (can_be_listed(target)) return target;
  std::error_code error;
  const fs::path folder = fs::absolute(home, error) / "links" / fmt::format("{:x}", fs::hash_value(target));
  const fs::path link = folder / target.filename();
  if (!can_be_listed(link) || !create_private_folders(folder)) return {};
  fs::create_symlink(target, link, error);
  return fs::equivalent(link, target, error) ? link : fs::path();
}

/// The path to list for what is installed as `name` in ../lib. If there is none, `notices` says what is `lost`.
fs::path installed(const fs::path& name, const fs::path& home, std::string_view lost,
                   std::vector<std::string>& notices) {
  const fs::path path = installed_file(name);
  const bool exists = ::access(path.c_str(), R_OK) == 0;
  fs::path listed = exists ? listable(path, home) : fs::path();
  if (listed.empty()) {
    notices.push_back(
        fmt::format("{}: {} {}", lost, printable(path.native()),
                    exists ? "cannot be preloaded; move it, or OOMCAST_HOME, to a path with no space or colon"
                           : "is missing; install oomcast again"));
  }
  return listed;
}

void add_probe(const std::string& socket, const Settings& settings, Preload& preload) {
  const std::string others = environment_variable("LD_PRELOAD").value_or("");
  std::string libraries =
      installed(probe_file_for(others), settings.home, "findings will name no line or library", preload.notices);
  if (libraries.empty()) return;
  // The probe comes first, so that it sees the calls to an allocator that is preloaded too. An outer oomcast's goes.
  for (const std::string_view library : words(others, separators)) {
    if (library.find(probe_stem) == std::string_view::npos) libraries.append(":").append(library);
  }
  preload.probe_socket = socket;
  preload.environment["LD_PRELOAD"] = libraries;
  preload.environment[wire::socket_variable] = fmt::format("{},{}", socket, confinement());
}

void add_hook(const std::string& socket, const Settings& settings, Preload& preload) {
  const std::string folder = installed("oomcast/python/oomcast/_startup", settings.home,
                                       "steps and the frameworks' counters will not be seen", preload.notices);
  if (folder.empty()) return;
  const auto others = environment_variable("PYTHONPATH");
  preload.hook_socket = socket;
  preload.environment["PYTHONPATH"] = others ? folder + ":" + *others : folder;
  preload.environment[wire::hook_variable] = fmt::format("{},{},{}", socket, settings.interval.count(), folder);
}

}  // namespace

Preload plan_preload(const Settings& settings) {
  const std::string name = fmt::format("oomcast-{}-{:08x}", ::getpid(), std::random_device()());
  Preload preload;
  if (settings.use_probe) add_probe(name, settings, preload);
  if (settings.use_hook) add_hook(name + "-python", settings, preload);
  return preload;
}

}  // namespace oomcast::monitor
