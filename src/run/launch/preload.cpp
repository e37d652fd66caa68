#include "run/launch/preload.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <random>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "collect/proc/system_files.hpp"
#include "probe/launch/injection.hpp"
#include "probe/wire.hpp"

namespace oomcast::run {
namespace {

namespace fs = std::filesystem;

/// LD_PRELOAD and PYTHONPATH are split at these characters or expand them, and have no way to quote them.
bool can_be_listed(const fs::path& path) {
  return path.native().find_first_of(" :$") == std::string::npos && path.native().size() < probe::longest_folder;
}

/// The CONFINEMENT field of `wire::probe_variable`.
int confinement() {
  const std::string status = collect::SystemFiles().read("/proc/self/status").value_or("");
  return static_cast<int>(collect::field(status, "Seccomp").value_or(0) +
                          collect::field(status, "Seccomp_filters").value_or(0));
}

/// A path to `target` that LD_PRELOAD can hold: its own, or else a link under `home`. Empty if neither works.
fs::path listable(const fs::path& target, const fs::path& home) {
  if (can_be_listed(target)) return target;
  std::error_code error;
  const fs::path folder = fs::absolute(home, error) / "links" / fmt::format("{:x}", fs::hash_value(target));
  const fs::path link = folder / target.filename();
  if (!can_be_listed(link) || !create_private_folders(folder)) return {};
  fs::create_symlink(target, link, error);
  return fs::equivalent(link, target, error) ? link : fs::path();
}

/// Whether `name` is installed and can be preloaded. If not, this adds a notice that begins with `lost`.
bool is_usable(const fs::path& name, std::string_view lost, Preload& preload) {
  const fs::path path = installed_file(name);
  const bool exists = ::access(path.c_str(), R_OK) == 0;
  if (exists && !preload.folder.empty()) return true;
  preload.notices.push_back(
      fmt::format("{}: {} {}", lost, printable(path.native()),
                  exists ? "cannot be preloaded; move it, or OOMCAST_HOME, to a path with no space or colon"
                         : "is missing; install oomcast again"));
  return false;
}

/// Without the probe, the hook can be loaded only through the job's own PYTHONPATH.
void put_hook_in_path(const std::string& setting, Preload& preload) {
  const auto others = environment_variable("PYTHONPATH");
  preload.variables["PYTHONPATH"] =
      fmt::format("{0}/{1}:{0}/{1}/{2}{3}", preload.folder, wire::startup_folder, setting, others ? ":" + *others : "");
}

}  // namespace

Preload plan_preload(const Settings& settings) {
  const std::string name = fmt::format("oomcast-{}-{:08x}", ::getpid(), std::random_device()());
  Preload preload;
  if (!settings.use_probe && !settings.use_hook) return preload;
  preload.folder = listable(installed_file("").parent_path(), settings.home);

  std::string hook_setting;
  if (settings.use_hook &&
      is_usable(wire::startup_folder, "steps and the frameworks' counters will not be seen", preload)) {
    preload.hook_socket = name + "-python";
    hook_setting = fmt::format("{},{}", preload.hook_socket, settings.interval.count());
    preload.variables[wire::hook_variable] = hook_setting;
    if (!settings.use_probe) put_hook_in_path(hook_setting, preload);
  }
  if (settings.use_probe &&
      is_usable(fmt::format("{}.so", probe::probe_stem), "findings will name no line or library", preload)) {
    preload.probe_socket = name;
    preload.probe_setting = fmt::format("{},{},{}", name, confinement(), hook_setting);
  }
  return preload;
}

int exec_job(char* const* arguments, const Preload& preload) {
  for (const auto& [name, value] : preload.variables) ::setenv(name.c_str(), value.c_str(), 1);
  const auto exec = [&](char* const* environment) {
    ::execvpe(arguments[0], arguments, environment);
    return errno;
  };
  if (!preload.probe_setting) return exec(environ);
  probe::Injection injection{.loader = probe::own_loader()};
  probe::join(injection.folder, {preload.folder});
  probe::join(injection.entry, {wire::probe_variable, "=", *preload.probe_setting});
  return probe::start_with_probe(injection, {.path = arguments[0], .is_searched = true}, environ, exec);
}

}  // namespace oomcast::run
