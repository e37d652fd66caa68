#include <set>

#include "base/text.hpp"
#include "base/units.hpp"
#include "doctor/checks/families.hpp"

namespace oomcast::doctor {
namespace {

/// A CUDA context with no tensors in it takes 0.3 to 1 GiB.
constexpr Bytes largest_bare_context = 1_GiB;
/// A display server and the driver's own use stay below this.
constexpr Bytes least_notable_hold = 200_MiB;

/// What CUDA makes of `CUDA_VISIBLE_DEVICES`.
struct Selection {
  std::vector<const Gpu*> gpus;
  std::optional<std::string> stopped_at;
  std::optional<std::string> repeated;
  bool has_numbers = false;
};

/// CUDA numbers the cards that it may open from 0, whatever NVML calls them.
const Gpu* gpu_named(const std::vector<Gpu>& gpus, std::string_view entry) {
  if (const auto number = to_number<std::size_t>(entry)) {
    std::map<unsigned, const Gpu*> cards;
    for (const Gpu& gpu : gpus) cards.emplace(gpu.index, &gpu);
    return *number < cards.size() ? std::next(cards.begin(), static_cast<std::ptrdiff_t>(*number))->second : nullptr;
  }
  const auto matches = [&](const Gpu& gpu) { return !entry.empty() && gpu.uuid.starts_with(entry); };
  if (std::ranges::count_if(gpus, matches) == 1) return &*std::ranges::find_if(gpus, matches);
  // The UUID of a card that is divided is not known here, so a name that is made from one cannot be faulted.
  const auto instance = std::ranges::find_if(gpus, &Gpu::is_mig);
  return instance != gpus.end() && (entry.starts_with("GPU-") || entry.starts_with("MIG-GPU-")) ? &*instance : nullptr;
}

Selection select_gpus(const Facts& facts) {
  Selection selection;
  const auto setting = facts.variable("CUDA_VISIBLE_DEVICES");
  if (!setting) {
    for (const Gpu& gpu : facts.driver.gpus) selection.gpus.push_back(&gpu);
    return selection;
  }
  for (const std::string_view piece : words(*setting, ",")) {
    const std::string_view entry = trim(piece);
    const Gpu* gpu = gpu_named(facts.driver.gpus, entry);
    if (gpu == nullptr) {
      selection.stopped_at = entry;
      break;
    }
    if (!gpu->is_mig && std::ranges::count(selection.gpus, gpu) > 0) return {.repeated = std::string(entry)};
    selection.gpus.push_back(gpu);
    selection.has_numbers |= to_number<unsigned>(entry).has_value();
  }
  return selection;
}

std::map<std::string, int> count_models(const std::vector<Gpu>& gpus) {
  std::map<std::string, int> models;
  for (const Gpu& gpu : gpus) ++models[gpu.model];
  return models;
}

/// The GPU on which the process holds more than a bare context, if there is one.
const Gpu* workplace_of(int pid, const std::vector<Gpu>& gpus) {
  const auto found = std::ranges::find_if(gpus, [&](const Gpu& gpu) {
    return gpu.users && std::ranges::any_of(*gpu.users, [&](const GpuUser& user) {
             return user.pid == pid && user.used > largest_bare_context;
           });
  });
  return found == gpus.end() ? nullptr : &*found;
}

void note_contexts(const Gpu& gpu, const Driver& driver, Notes& notes) {
  Bytes listed;
  for (const GpuUser& user : gpu.users.value_or(std::vector<GpuUser>())) {
    const Bytes used = user.used.value_or(Bytes());
    listed += used;
    if (used < least_notable_hold) continue;
    const std::string holding =
        fmt::format("pid {}{} holds {} on GPU {}", user.pid, user.name.empty() ? "" : " (" + user.name + ")",
                    format_size(used), gpu.index);
    if (const Gpu* home = workplace_of(user.pid, driver.gpus); home != nullptr && used <= largest_bare_context) {
      notes.warn(fmt::format("{}, a stray context: it works on GPU {}", holding, home->index),
                 "Have each process call torch.cuda.set_device before any other use of CUDA and load checkpoints with "
                 "map_location, or give it one GPU in CUDA_VISIBLE_DEVICES.");
    } else if (gpu.utilization_percent == 0U) {
      notes.warn(holding + ", which is idle",
                 "If it is a notebook or the remains of a job, end it to free the memory.");
    } else {
      notes.ok(holding);
    }
  }
  const Bytes unlisted = gpu.used.value_or(Bytes()) - listed;
  if (unlisted > largest_bare_context) {
    notes.warn(
        fmt::format("{} of GPU {} is held by no process that can be seen from here", format_size(unlisted), gpu.index),
        "Look for it on the host, with nvidia-smi or fuser -v /dev/nvidia*.");
  }
}

}  // namespace

std::vector<const Gpu*> visible_gpus(const Facts& facts, Notes& notes) {
  auto gpus = select_gpus(facts).gpus;
  if (gpus.empty()) notes.skip("no GPU is visible");
  return gpus;
}

void check_driver(const Case& given, Notes& notes) {
  const Driver& driver = given.facts.driver;
  switch (driver.state) {
    case Driver::State::absent: notes.skip("there is no NVIDIA driver"); return;
    case Driver::State::mismatched:
      notes.fail("the NVIDIA driver in the kernel and its libraries differ in version",
                 "Reboot if the driver has been upgraded. In a container, remove the image's own driver libraries.");
      return;
    case Driver::State::refusing:
      notes.fail(fmt::format("the NVIDIA driver refuses with NVML error {}", driver.refusal),
                 "Run nvidia-smi, and look at the rights on /dev/nvidia*.");
      return;
    case Driver::State::silent:
      notes.warn(fmt::format("the NVIDIA driver gave no answer within {:g} s", given.facts.timeout.count()),
                 "Without persistence mode it is slow to start: give --timeout 60s. If nvidia-smi hangs too, look for "
                 "an Xid in dmesg.");
      return;
    case Driver::State::working: break;
  }
  if (driver.gpus.empty()) {
    notes.skip("the NVIDIA driver shows no GPU");
    return;
  }
  std::vector<std::string> models;
  for (const auto& [model, count] : count_models(driver.gpus)) models.push_back(fmt::format("{} x {}", count, model));
  notes.ok(fmt::format("driver {}, {}", driver.version ? driver.version->text : "of unknown version",
                       fmt::join(models, ", ")));
  for (const Gpu& gpu : driver.gpus) {
    if (gpu.is_lost)
      notes.fail(fmt::format("GPU {} is lost", gpu.index), "It needs a reset or a reboot; dmesg has its Xid.");
  }
}

void check_visible_devices(const Case& given, Notes& notes) {
  const std::vector<Gpu>& all = given.facts.driver.gpus;
  const auto setting = given.facts.variable("CUDA_VISIBLE_DEVICES");
  if (all.empty()) {
    notes.skip("there is no GPU");
    return;
  }
  if (!setting) {
    notes.ok("CUDA_VISIBLE_DEVICES is not set, so every GPU is visible");
    return;
  }
  const Selection selection = select_gpus(given.facts);
  const std::string subject = fmt::format("CUDA_VISIBLE_DEVICES={}", *setting);
  const std::string shown = fmt::format("{} of {} GPUs", selection.gpus.size(), all.size());
  const std::string advice =
      "List each GPU once, by its UUID from nvidia-smi -L or by its number, counting from 0 "
      "within this container or allocation.";
  if (selection.repeated) {
    notes.fail(fmt::format("{} names {} twice, so CUDA does not start", subject, *selection.repeated), advice);
  } else if (trim(*setting).empty() || (selection.gpus.empty() && selection.stopped_at == "-1")) {
    notes.warn(subject + " hides every GPU", "Unless the job is meant for the CPU:", {"unset CUDA_VISIBLE_DEVICES"});
  } else if (selection.stopped_at && selection.stopped_at != "-1") {
    notes.add(
        selection.gpus.empty() ? CheckStatus::error : CheckStatus::warning,
        fmt::format("{}: {} is no GPU here, and CUDA stops at it, with {}", subject, *selection.stopped_at, shown),
        advice);
  } else {
    notes.ok(fmt::format("{} shows {}", subject, shown));
  }
  if (selection.has_numbers && count_models(all).size() > 1 &&
      given.facts.variable("CUDA_DEVICE_ORDER") != "PCI_BUS_ID") {
    notes.warn("the GPUs differ, and CUDA numbers the fastest first, unlike nvidia-smi",
               "Have both count alike:", {"export CUDA_DEVICE_ORDER=PCI_BUS_ID"});
  }
}

void check_contexts(const Case& given, Notes& notes) {
  for (const Gpu* gpu : visible_gpus(given.facts, notes)) {
    if (!gpu->users) notes.skip(fmt::format("the driver does not list the processes of GPU {}", gpu->index));
    note_contexts(*gpu, given.facts.driver, notes);
  }
  if (notes.empty()) notes.ok("no process holds memory on the visible GPUs");
}

}  // namespace oomcast::doctor
