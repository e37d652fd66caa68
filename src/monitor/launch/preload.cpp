#include "monitor/launch/preload.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "collect/system_files.hpp"
#include "core/environment.hpp"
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

bool can_be_preloaded(const fs::path& path) { return path.native().find_first_of(" :$") == std::string::npos; }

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

/// Another name for `probe`, under `home`. Empty if none can be made.
fs::path link_to(const fs::path& probe, const fs::path& home) {
  std::error_code error;
  const fs::path folder = fs::absolute(home, error) / "probe" / fmt::format("{:x}", fs::hash_value(probe));
  const fs::path link = folder / probe.filename();
  if (!can_be_preloaded(link) || !create_private_folders(folder)) return {};
  fs::create_symlink(probe, link, error);
  return fs::equivalent(link, probe, error) ? link : fs::path();
}

}  // namespace

Preload plan_preload(const fs::path& home) {
  const std::string others = environment_variable("LD_PRELOAD").value_or("");
  std::error_code ignored;
  const fs::path installed =
      fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() / "lib" / probe_file_for(others);
  const auto without = [&](std::string_view why) {
    return Preload{
        .notices = {fmt::format("findings will name no line or library: {} {}", printable(installed.native()), why)}};
  };
  if (::access(installed.c_str(), R_OK) != 0) return without("is missing; install oomcast again");
  const fs::path probe = can_be_preloaded(installed) ? installed : link_to(installed, home);
  if (probe.empty()) return without("cannot be preloaded; move it, or OOMCAST_HOME, to a path with no space or colon");

  // The probe comes first, so that it sees the calls to an allocator that is preloaded too. An outer oomcast's goes.
  std::string libraries = probe;
  for (const std::string_view library : words(others, separators)) {
    if (library.find(probe_stem) == std::string_view::npos) libraries.append(":").append(library);
  }
  const std::string name = fmt::format("oomcast-{}-{:08x}", ::getpid(), std::random_device()());
  return {
      .socket_name = name,
      .environment = {{"LD_PRELOAD", libraries}, {wire::socket_variable, fmt::format("{},{}", name, confinement())}}};
}

}  // namespace oomcast::monitor
