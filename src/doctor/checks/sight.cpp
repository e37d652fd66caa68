// What `oomcast run` will and will not see here.
#include "doctor/checks/families.hpp"

namespace oomcast::doctor {
namespace {

/// From this branch on, the driver gives a container the pids that it knows its processes by.
constexpr Version::Number first_driver_with_namespaces = 565;

constexpr std::string_view reinstall = "Install oomcast again.";

void note_lines(const Python& python, const Version& version, const Rules& rules, Notes& notes) {
  if (python.with_probe && python.with_probe->end == Attempt::End::failed) {
    notes.warn("this Python does not start with the probe: " + python.with_probe->reason,
               "Give oomcast run --no-probe. It will forecast, but name no line or library.");
  } else if (python.implementation != "CPython" || python.is_free_threaded ||
             !rules.probe_pythons.admits(version.series())) {
    notes.warn("findings will name libraries, but no line of Python",
               fmt::format("Lines need CPython {} with the GIL.", rules.probe_pythons.text()));
  } else {
    notes.ok("findings can name the line and the library");
  }
}

}  // namespace

void check_host_sight(const Case& given, Notes& notes) {
  const Host& host = given.facts.host;
  if (!host.has_cgroup) {
    notes.warn("no memory cgroup can be read, so a container's limit and its OOM kills are not seen",
               "If the job has a limit, give it to oomcast run with --limit.");
  }
  if (!host.has_proportional_sizes) {
    notes.warn("the kernel gives no Pss_Anon in smaps_rollup, so pages that workers share are counted less exactly",
               "That needs Linux 5.3 or later, outside a sandbox.");
  }
  notes.ok("the cgroup's limits and each process's share of memory can be read");
}

void check_gpu_sight(const Case& given, Notes& notes) {
  const Driver& driver = given.facts.driver;
  const std::string advice = "The Python hook still reads the counters of PyTorch, TensorFlow and JAX.";
  for (const Gpu* gpu : visible_gpus(given.facts, notes)) {
    if (!gpu->users) {
      notes.warn(
          fmt::format("the driver does not list the processes of GPU {}, so it is watched as a whole", gpu->index),
          advice);
    } else if (given.facts.host.in_pid_namespace && driver.version &&
               driver.version->part(0) < first_driver_with_namespaces) {
      notes.warn(
          fmt::format(
              "in a container, driver {} may not tell which process holds what, so a GPU may be watched as a whole",
              driver.version->text),
          "Give the container --pid=host. " + advice);
    } else {
      notes.ok("each process's GPU memory can be read");
    }
  }
}

void check_python_sight(const Case& given, Notes& notes) {
  const Installation& installation = given.facts.installation;
  if (!installation.has_probe)
    notes.warn("the probe is missing, so findings will name no line or library", std::string(reinstall));
  if (!installation.has_hook)
    notes.warn("the Python hook is missing, so steps will not be seen", std::string(reinstall));
  const Python* python = inspected_python(given.facts, notes);
  if (python == nullptr) return;
  const Version version = python->version.value_or(Version());
  note_lines(*python, version, given.rules, notes);
  if (version.series() < Version::of({3, 9})) {
    notes.warn("steps and the frameworks' counters will not be seen", "The hook needs Python 3.9 or later.");
  } else {
    notes.ok("steps and the frameworks' counters can be seen");
  }
}

void check_recordings(const Case& given, Notes& notes) {
  const Installation& installation = given.facts.installation;
  if (installation.can_write_home) {
    notes.ok("recordings go to " + installation.home);
  } else {
    notes.warn(installation.home + " cannot be written, so nothing will be recorded",
               "Set OOMCAST_HOME to a folder that can.");
  }
}

}  // namespace oomcast::doctor
