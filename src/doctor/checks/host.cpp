// Checks of the host's limits, and of what `oomcast run` can see and record on this host.
#include "base/units.hpp"
#include "doctor/checks/notes.hpp"

namespace oomcast::doctor {
namespace {

/// Four workers that each keep two batches of 128 images ready hold about 600 MiB.
constexpr Bytes minimum_shm = 1_GiB;
/// A framework with a CUDA context takes about this much before any data.
constexpr Bytes minimum_headroom = 2_GiB;
/// PyTorch holds a descriptor for each tensor in transit from a worker, so the usual limit of 1024 is too low.
constexpr std::uint64_t minimum_descriptors = 4096;
constexpr std::uint64_t advised_descriptors = 65536;

void check_shm(const CheckInput& input, Notes& notes) {
  const auto& shm = input.facts.host.dev_shm;
  const std::string advice =
      "With Docker, pass --shm-size=8g or --ipc=host. In Kubernetes, mount an emptyDir with medium: Memory at "
      "/dev/shm.";
  if (!shm || !shm->is_writable) {
    notes.warn("/dev/shm is missing or cannot be written, and DataLoader workers and NCCL need it", advice);
    return;
  }
  // A tmpfs with no limit gives its size as 0.
  if (shm->size == Bytes()) {
    notes.ok("/dev/shm has no limit of its own");
    return;
  }
  const std::string room = fmt::format("/dev/shm has {} free of {}", format_size(shm->free), format_size(shm->size));
  if (shm->free >= minimum_shm) {
    notes.ok(room);
  } else {
    notes.warn(room + "; when it is full, DataLoader workers die of a bus error",
               shm->size <= minimum_shm ? advice : "Delete the files that dead jobs have left there.");
  }
}

void check_memory(const CheckInput& input, Notes& notes) {
  const Host& host = input.facts.host;
  if (host.memory) {
    const std::string room =
        fmt::format("{} is available of the {} limit set by {}", format_size(host.memory->headroom),
                    format_size(host.memory->limit), host.memory->source);
    if (host.memory->headroom >= minimum_headroom) {
      notes.ok(room);
    } else {
      notes.warn("only " + room,
                 "Request more memory with Docker's --memory, Slurm's --mem or the pod's limit, or stop other work.");
    }
  } else {
    notes.skip("/proc/meminfo cannot be read");
  }
  if (const auto limit = host.address_space.soft) {
    notes.warn(fmt::format("the address space is limited to {}, and CUDA and threads reserve far more than they use",
                           format_size(bytes(*limit))),
               host.address_space.hard ? "Ask an administrator to remove the hard limit." : "Remove the limit:",
               host.address_space.hard ? Notes::Commands() : Notes::Commands{"ulimit -v unlimited"});
  }
}

void check_descriptors(const CheckInput& input, Notes& notes) {
  const auto [soft, hard] = input.facts.host.descriptors;
  const std::string allowance =
      fmt::format("a process may open {} files", soft ? std::to_string(*soft) : "any number of");
  if (!soft || *soft >= minimum_descriptors) {
    notes.ok(allowance);
    return;
  }
  const std::string detail = allowance + ", and DataLoader workers need one for each tensor in transit";
  const std::uint64_t reachable = std::min(hard.value_or(advised_descriptors), advised_descriptors);
  if (reachable >= minimum_descriptors) {
    notes.warn(detail, "Raise the limit:", {fmt::format("ulimit -Sn {}", reachable)});
  } else {
    notes.warn(detail,
               "Raise the hard limit, for example with Docker's --ulimit nofile=65536, or call "
               "torch.multiprocessing.set_sharing_strategy('file_system').");
  }
}

/// From this version on, the driver reports pids as the container sees them.
constexpr Version::Number first_driver_with_namespaces = 565;

constexpr std::string_view reinstall = "Reinstall oomcast.";

void note_lines(const Python& python, const Version& version, const Rules& rules, Notes& notes) {
  if (python.with_probe && python.with_probe->end == Attempt::End::failed) {
    notes.warn("this Python does not start with the probe: " + python.with_probe->reason,
               "Pass --no-probe to oomcast run. Forecasts still work, but findings will not name a line or a library.");
  } else if (python.implementation != "CPython" || python.is_free_threaded ||
             !rules.probe_pythons.admits(version.series())) {
    notes.warn("findings will name libraries, but no line of Python",
               fmt::format("Naming lines needs CPython {} with the GIL.", rules.probe_pythons.text()));
  } else {
    notes.ok("findings can name the line and the library");
  }
}

void check_host_visibility(const CheckInput& input, Notes& notes) {
  const Host& host = input.facts.host;
  if (!host.has_cgroup) {
    notes.warn("no memory cgroup can be read, so a container's limit and its OOM kills are not seen",
               "If the job has a memory limit, pass it to oomcast run with --limit.");
  }
  if (!host.has_proportional_sizes) {
    notes.warn("the kernel gives no Pss_Anon in smaps_rollup, so pages that workers share are counted less exactly",
               "Pss_Anon needs Linux 5.3 or later, outside a sandbox.");
  }
  notes.ok("the cgroup's limits and each process's share of memory can be read");
}

void check_gpu_visibility(const CheckInput& input, Notes& notes) {
  const Driver& driver = input.facts.driver;
  const std::string advice = "The Python hook still reads the counters of PyTorch, TensorFlow and JAX.";
  for (const Gpu* gpu : visible_gpus(input.facts, notes)) {
    if (!gpu->users) {
      notes.warn(
          fmt::format("the driver does not list the processes of GPU {}, so it is watched as a whole", gpu->index),
          advice);
    } else if (input.facts.host.in_pid_namespace && driver.version &&
               driver.version->part(0) < first_driver_with_namespaces) {
      notes.warn(
          fmt::format(
              "in a container, driver {} may not report the memory of each process, so a GPU may be watched as a whole",
              driver.version->text),
          "Start the container with --pid=host. " + advice);
    } else {
      notes.ok("each process's GPU memory can be read");
    }
  }
}

void check_python_visibility(const CheckInput& input, Notes& notes) {
  const Installation& installation = input.facts.installation;
  if (!installation.has_probe)
    notes.warn("the probe is missing, so findings will name no line or library", std::string(reinstall));
  if (!installation.has_hook)
    notes.warn("the Python hook is missing, so steps will not be seen", std::string(reinstall));
  const Python* python = inspected_python(input.facts, notes);
  if (python == nullptr) return;
  const Version version = python->version.value_or(Version());
  note_lines(*python, version, input.rules, notes);
  if (version.series() < Version::of({3, 9})) {
    notes.warn("steps and the frameworks' counters will not be seen", "The hook needs Python 3.9 or later.");
  } else {
    notes.ok("steps and the frameworks' counters can be seen");
  }
}

void check_recordings(const CheckInput& input, Notes& notes) {
  const Installation& installation = input.facts.installation;
  if (installation.can_write_home) {
    notes.ok("recordings go to " + installation.home);
  } else {
    notes.warn(installation.home + " cannot be written, so nothing will be recorded",
               "Set OOMCAST_HOME to a writable folder.");
  }
}

}  // namespace

std::vector<CheckRow> host_checks() {
  return {{"host.shm", check_shm},
          {"host.memory", check_memory},
          {"host.descriptors", check_descriptors},
          {"oomcast.host", check_host_visibility},
          {"oomcast.gpu", check_gpu_visibility},
          {"oomcast.python", check_python_visibility},
          {"oomcast.recordings", check_recordings}};
}

}  // namespace oomcast::doctor
