#include "base/units.hpp"
#include "doctor/checks/families.hpp"

namespace oomcast::doctor {
namespace {

/// Four workers that each keep two batches of 128 images ready hold about 600 MiB.
constexpr Bytes least_shm = 1_GiB;
/// A framework with a CUDA context takes about this much before any data.
constexpr Bytes least_headroom = 2_GiB;
/// PyTorch keeps a descriptor for each tensor on its way from a worker, and the usual 1024 runs out.
constexpr std::uint64_t least_descriptors = 4096;
constexpr std::uint64_t ample_descriptors = 65536;

}  // namespace

void check_shm(const Case& given, Notes& notes) {
  const auto& shm = given.facts.host.dev_shm;
  const std::string advice =
      "Give Docker --shm-size=8g or --ipc=host; in Kubernetes, mount an emptyDir with medium: Memory there.";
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
  if (shm->free >= least_shm) {
    notes.ok(room);
  } else {
    notes.warn(room + "; when it is full, DataLoader workers die of a bus error",
               shm->size <= least_shm ? advice : "Remove what dead jobs have left there.");
  }
}

void check_memory(const Case& given, Notes& notes) {
  const Host& host = given.facts.host;
  if (host.memory) {
    const std::string room =
        fmt::format("{} can still be taken of the {} set by {}", format_size(host.memory->headroom),
                    format_size(host.memory->limit), host.memory->source);
    if (host.memory->headroom >= least_headroom) {
      notes.ok(room);
    } else {
      notes.warn("only " + room,
                 "Ask for more, with Docker's --memory, Slurm's --mem or the pod's limit, or end other work.");
    }
  } else {
    notes.skip("/proc/meminfo cannot be read");
  }
  if (const auto limit = host.address_space.soft) {
    notes.warn(fmt::format("the address space is limited to {}, and CUDA and threads reserve far more than they use",
                           format_size(bytes(*limit))),
               host.address_space.hard ? "Have the hard limit lifted." : "Lift it:",
               host.address_space.hard ? Notes::Commands() : Notes::Commands{"ulimit -v unlimited"});
  }
}

void check_descriptors(const Case& given, Notes& notes) {
  const auto [soft, hard] = given.facts.host.descriptors;
  const std::string allowance =
      fmt::format("a process may open {} files", soft ? std::to_string(*soft) : "any number of");
  if (!soft || *soft >= least_descriptors) {
    notes.ok(allowance);
    return;
  }
  const std::string detail = allowance + ", and DataLoader workers take one for each tensor in flight";
  const std::uint64_t reachable = std::min(hard.value_or(ample_descriptors), ample_descriptors);
  if (reachable >= least_descriptors) {
    notes.warn(detail, "Raise the limit:", {fmt::format("ulimit -Sn {}", reachable)});
  } else {
    notes.warn(detail,
               "Have the hard limit raised, as with Docker's --ulimit nofile=65536, or call "
               "torch.multiprocessing.set_sharing_strategy('file_system').");
  }
}

}  // namespace oomcast::doctor
