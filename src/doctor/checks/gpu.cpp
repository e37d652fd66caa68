// Checks of the driver and the GPUs, and of whether each framework's CUDA build supports them.
#include "base/text.hpp"
#include "base/units.hpp"
#include "doctor/checks/notes.hpp"

namespace oomcast::doctor {
namespace {

/// A CUDA context with no tensors in it takes 0.3 to 1 GiB.
constexpr Bytes largest_bare_context = 1_GiB;
/// A display server and the driver itself each use less than this, and are not worth reporting.
constexpr Bytes smallest_reported_use = 200_MiB;

/// How CUDA interprets `CUDA_VISIBLE_DEVICES`.
struct GpuSelection {
  std::vector<const Gpu*> gpus;
  std::optional<std::string> stopped_at;
  std::optional<std::string> repeated;
  bool has_numbers = false;
};

/// The GPU that an entry names. CUDA numbers the cards that it can open from 0, whatever their NVML indices are.
const Gpu* gpu_named(const std::vector<Gpu>& gpus, std::string_view entry) {
  if (const auto number = to_number<std::size_t>(entry)) {
    std::map<unsigned, const Gpu*> cards;
    for (const Gpu& gpu : gpus) cards.emplace(gpu.index, &gpu);
    return *number < cards.size() ? std::next(cards.begin(), static_cast<std::ptrdiff_t>(*number))->second : nullptr;
  }
  const auto matches = [&](const Gpu& gpu) { return !entry.empty() && gpu.uuid.starts_with(entry); };
  if (std::ranges::count_if(gpus, matches) == 1) return &*std::ranges::find_if(gpus, matches);
  // The UUID of a card that is split by MIG is unknown here, so any name of that form is accepted.
  const auto instance = std::ranges::find_if(gpus, &Gpu::is_mig);
  return instance != gpus.end() && (entry.starts_with("GPU-") || entry.starts_with("MIG-GPU-")) ? &*instance : nullptr;
}

GpuSelection select_gpus(const Facts& facts) {
  GpuSelection selection;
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
const Gpu* main_gpu_of(int pid, const std::vector<Gpu>& gpus) {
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
    if (used < smallest_reported_use) continue;
    const std::string holding =
        fmt::format("pid {}{} holds {} on GPU {}", user.pid, user.name.empty() ? "" : " (" + user.name + ")",
                    format_size(used), gpu.index);
    if (const Gpu* home = main_gpu_of(user.pid, driver.gpus); home != nullptr && used <= largest_bare_context) {
      notes.warn(fmt::format("{}, a stray context: the process does its work on GPU {}", holding, home->index),
                 "In each process, call torch.cuda.set_device before any other use of CUDA, and load checkpoints with "
                 "map_location. Or give each process one GPU in CUDA_VISIBLE_DEVICES.");
    } else if (gpu.utilization_percent == 0U) {
      notes.warn(holding + ", which is idle",
                 "If the process is a notebook or is left over from a job, stop it to free the memory.");
    } else {
      notes.ok(holding);
    }
  }
  const Bytes unlisted = gpu.used.value_or(Bytes()) - listed;
  if (unlisted > largest_bare_context) {
    notes.warn(
        fmt::format("{} of GPU {} is held by no process that is visible from here", format_size(unlisted), gpu.index),
        "Look for the process on the host, with nvidia-smi or fuser -v /dev/nvidia*.");
  }
}

void check_driver(const CheckInput& input, Notes& notes) {
  const Driver& driver = input.facts.driver;
  switch (driver.state) {
    case Driver::State::absent: notes.skip("there is no NVIDIA driver"); return;
    case Driver::State::mismatched:
      notes.fail("the NVIDIA driver in the kernel and its libraries differ in version",
                 "Reboot if the driver has been upgraded. In a container, remove the image's own driver libraries.");
      return;
    case Driver::State::failing:
      notes.fail(fmt::format("the NVIDIA driver fails with NVML error {}", driver.nvml_error),
                 "Run nvidia-smi, and check the permissions of /dev/nvidia*.");
      return;
    case Driver::State::unresponsive:
      notes.warn(fmt::format("the NVIDIA driver did not respond within {:g} s", input.facts.timeout.count()),
                 "The driver starts slowly without persistence mode, so try --timeout 60s. If nvidia-smi hangs too, "
                 "look for an Xid error in dmesg.");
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
    if (gpu.is_lost) {
      notes.fail(fmt::format("GPU {} is lost", gpu.index),
                 "Reset the GPU or reboot the node. dmesg shows the Xid error.");
    }
  }
}

void check_visible_devices(const CheckInput& input, Notes& notes) {
  const std::vector<Gpu>& all = input.facts.driver.gpus;
  const auto setting = input.facts.variable("CUDA_VISIBLE_DEVICES");
  if (all.empty()) {
    notes.skip("there is no GPU");
    return;
  }
  if (!setting) {
    notes.ok("CUDA_VISIBLE_DEVICES is not set, so every GPU is visible");
    return;
  }
  const GpuSelection selection = select_gpus(input.facts);
  const std::string subject = fmt::format("CUDA_VISIBLE_DEVICES={}", *setting);
  const std::string shown = fmt::format("{} of {} GPUs", selection.gpus.size(), all.size());
  const std::string advice =
      "List each GPU once, by its UUID from nvidia-smi -L or by its number, counting from 0 "
      "within this container or allocation.";
  if (selection.repeated) {
    notes.fail(fmt::format("{} names {} twice, so CUDA does not start", subject, *selection.repeated), advice);
  } else if (trim(*setting).empty() || (selection.gpus.empty() && selection.stopped_at == "-1")) {
    notes.warn(subject + " hides every GPU", "If the job needs a GPU, run:", {"unset CUDA_VISIBLE_DEVICES"});
  } else if (selection.stopped_at && selection.stopped_at != "-1") {
    notes.add(selection.gpus.empty() ? CheckStatus::error : CheckStatus::warning,
              fmt::format("{}: {} is not a GPU here, so CUDA ignores the rest of the list and sees {}", subject,
                          *selection.stopped_at, shown),
              advice);
  } else {
    notes.ok(fmt::format("{} shows {}", subject, shown));
  }
  if (selection.has_numbers && count_models(all).size() > 1 &&
      input.facts.variable("CUDA_DEVICE_ORDER") != "PCI_BUS_ID") {
    notes.warn("the GPUs are different models, and CUDA numbers the fastest first, unlike nvidia-smi",
               "Make CUDA use the same order as nvidia-smi:", {"export CUDA_DEVICE_ORDER=PCI_BUS_ID"});
  }
}

void check_contexts(const CheckInput& input, Notes& notes) {
  for (const Gpu* gpu : visible_gpus(input.facts, notes)) {
    if (!gpu->users) notes.skip(fmt::format("the driver does not list the processes of GPU {}", gpu->index));
    note_contexts(*gpu, input.facts.driver, notes);
  }
  if (notes.empty()) notes.ok("no process holds memory on the visible GPUs");
}

/// The version of the library that the loader picks for `role`, if it is known.
std::optional<Version> loaded_version(const Framework& framework, LibraryRole role) {
  const Library* library = library_in_role(framework, role);
  return library == nullptr ? std::nullopt : library->version;
}

/// Advises upgrading the driver to `wanted`, or using the newest toolkit that the current driver fully supports.
std::string advice_for_driver(const Version& driver, const Version& wanted, const Rules& rules) {
  std::string older_build;
  for (const auto& [toolkit, own] : rules.toolkit_driver) {
    if (own <= driver) older_build = fmt::format(", or install a build for CUDA {} or earlier", toolkit.text);
  }
  return fmt::format("Upgrade the driver to {} or later{}.", wanted.text, older_build);
}

void note_driver(const Framework& framework, const Version& built, const Version& kernel, const Rules& rules,
                 Notes& notes) {
  const Version cuda = std::max(built, loaded_version(framework, LibraryRole::cudart).value_or(built)).series();
  const Version driver = std::max(kernel, loaded_version(framework, LibraryRole::driver).value_or(kernel));
  const std::string ours =
      driver == kernel ? "driver " + kernel.text
                       : fmt::format("driver {}, with the forward-compatibility package {},", kernel.text, driver.text);
  const std::string theirs = fmt::format("CUDA {} of {}", cuda.text, framework.title());
  const CudaRule* rule = rule_for(rules.cuda, cuda);
  const auto own_driver = look_up(rules.toolkit_driver, cuda);
  if (rule == nullptr) {
    notes.skip(fmt::format("the driver that {} needs is unknown", theirs));
  } else if (driver < rule->minimum_driver) {
    notes.fail(fmt::format("{} is too old for {}, which needs {}", ours, theirs, rule->minimum_driver.text),
               advice_for_driver(driver, rule->minimum_driver, rules));
  } else if (own_driver && driver < *own_driver) {
    notes.warn(
        fmt::format("{} is older than the {} that came with {}, so precompiled kernels run but newer PTX does not",
                    ours, own_driver->text, theirs),
        "This matters only if kernels are compiled while the job runs. " +
            advice_for_driver(driver, *own_driver, rules));
  } else {
    notes.ok(fmt::format("{} supports {}", ours, theirs));
  }
}

/// How well a build's GPU code fits a GPU, from worst to best. `desktop_only` means that the machine code is for the
/// right generation, but the GPU is a Jetson.
enum class CodeFit : std::uint8_t { none, desktop_only, by_compiling, native };

CodeFit fit_of(const GpuCode& code, const Version& capability, const Rules& rules) {
  const auto is_jetson = [&](const Version& each) { return std::ranges::count(rules.jetson_capabilities, each) > 0; };
  // In TensorFlow's list, `compute_90` stands for the machine code as well as the PTX.
  if (code.capability == capability || look_up(rules.renamed_capability, code.capability) == capability)
    return CodeFit::native;
  if (code.is_exact || code.capability > capability) return CodeFit::none;
  if (code.is_ptx) return CodeFit::by_compiling;
  if (code.capability.part(0) != capability.part(0) || is_jetson(code.capability)) return CodeFit::none;
  return is_jetson(capability) ? CodeFit::desktop_only : CodeFit::native;
}

CodeFit best_fit(const Framework& framework, const Version& cuda, const Version& capability, const Rules& rules) {
  // A Jetson has been seen to run desktop code under CUDA 13, and to reject it under CUDA 12.
  constexpr int first_cuda_for_both = 13;
  CodeFit best = CodeFit::none;
  for (const std::string& name : framework.gpu_code) {
    if (const auto code = GpuCode::parse(name)) best = std::max(best, fit_of(*code, capability, rules));
  }
  return best == CodeFit::desktop_only && cuda < Version::of({first_cuda_for_both}) ? CodeFit::none : best;
}

void note_architecture(const Framework& framework, const Version& cuda, const std::string& model,
                       const Version& capability, const Rules& rules, Notes& notes) {
  const std::string card = fmt::format("{} (compute capability {})", model, capability.text);
  const auto cudnn = loaded_version(framework, LibraryRole::cudnn);
  if (const CudnnRule* rule = cudnn ? rule_for(rules.cudnn, *cudnn) : nullptr;
      cudnn && rule != nullptr && capability < rule->minimum_capability) {
    notes.fail(fmt::format("cuDNN {} has dropped support for {}", cudnn->text, card),
               "Install a build with an older cuDNN.");
  }
  const CudaRule* rule = rule_for(rules.cuda, cuda);
  const auto first = look_up(rules.first_toolkit, capability);
  const bool is_newer = first && cuda.series() < *first;
  const std::string advice = is_newer ? fmt::format("Install a build for CUDA {} or later.", first->text)
                                      : "Install a build that has code for this GPU, or build from source.";
  const CodeFit fit = best_fit(framework, cuda, capability, rules);
  if (rule != nullptr && capability < rule->minimum_capability) {
    notes.fail(fmt::format("CUDA {} of {} has dropped support for {}", cuda.text, framework.title(), card),
               "Install a build for an older major version of CUDA.");
  } else if (fit == CodeFit::native) {
    notes.ok(fmt::format("{} has code for {}", framework.title(), card));
  } else if (fit == CodeFit::by_compiling) {
    notes.warn(
        fmt::format("{} has only PTX for {}, which takes minutes to compile at first use", framework.title(), card),
        advice);
  } else if (fit == CodeFit::desktop_only) {
    notes.warn(fmt::format("{} has only code built for desktop GPUs for {}, which may not run on a Jetson",
                           framework.title(), card),
               advice);
  } else if (!framework.gpu_code.empty()) {
    notes.fail(
        fmt::format("{} has no code for {}, only {}", framework.title(), card, fmt::join(framework.gpu_code, " ")),
        advice);
  } else if (is_newer) {
    notes.warn(fmt::format("{} is newer than CUDA {} of {}", card, cuda.text, framework.title()), advice);
  } else {
    notes.skip(fmt::format("the list of GPUs that {} supports is unknown", framework.title()));
  }
}

void note_build(const Framework& framework, const Driver& driver, Notes& notes) {
  if (!framework.is_known_build) {
    notes.skip(framework.title() + " has no build information");
  } else if (framework.is_for_other_gpus) {
    notes.skip(framework.title() + " is built for GPUs other than NVIDIA's");
  } else if (!framework.cuda && driver.gpus.empty()) {
    notes.ok(framework.title() + " is built for the CPU");
  } else if (!framework.cuda) {
    notes.warn(framework.title() + " is built for the CPU, and will leave the GPUs unused", "Install its CUDA build.");
  } else {
    notes.ok(fmt::format("{} is built for CUDA {}{}{}", framework.title(), framework.cuda->text,
                         framework.cudnn ? ", cuDNN " + framework.cudnn->text : "",
                         framework.nccl ? ", NCCL " + framework.nccl->text : ""));
  }
}

void check_build(const CheckInput& input, Notes& notes) {
  if (inspected_python(input.facts, notes) == nullptr) return;
  for (const Framework& framework : input.facts.frameworks) note_build(framework, input.facts.driver, notes);
  if (notes.empty()) notes.skip("neither PyTorch nor TensorFlow is installed");
}

void check_driver_against_build(const CheckInput& input, Notes& notes) {
  const Driver& driver = input.facts.driver;
  const bool has_no_gpu =
      driver.state == Driver::State::absent || (driver.state == Driver::State::working && driver.gpus.empty());
  for (const Framework* framework : cuda_builds(input.facts, notes)) {
    if (has_no_gpu) {
      notes.warn(fmt::format("{} is built for CUDA, but no GPU can be reached from here", framework->title()),
                 "If the job needs a GPU, run doctor where the job will run. Start a container with --gpus all.");
    } else if (driver.version && framework->cuda) {
      note_driver(*framework, *framework->cuda, *driver.version, input.rules, notes);
    } else {
      notes.skip("the driver's version is unknown");
    }
  }
}

void check_architecture(const CheckInput& input, Notes& notes) {
  for (const Framework* framework : cuda_builds(input.facts, notes)) {
    for (const Gpu* gpu : visible_gpus(input.facts, notes)) {
      if (gpu->capability && framework->cuda) {
        note_architecture(*framework, *framework->cuda, gpu->model, *gpu->capability, input.rules, notes);
      } else {
        notes.skip(fmt::format("the compute capability of {} is unknown", gpu->model));
      }
    }
  }
}

}  // namespace

std::vector<const Gpu*> visible_gpus(const Facts& facts, Notes& notes) {
  auto gpus = select_gpus(facts).gpus;
  if (gpus.empty()) notes.skip("no GPU is visible");
  return gpus;
}

std::vector<const Framework*> cuda_builds(const Facts& facts, Notes& notes) {
  std::vector<const Framework*> builds;
  for (const Framework& framework : facts.frameworks) {
    if (framework.cuda) builds.push_back(&framework);
  }
  if (builds.empty()) notes.skip("no CUDA build of PyTorch or TensorFlow");
  return builds;
}

std::vector<CheckRow> gpu_checks() {
  return {{"gpu.driver", check_driver},
          {"gpu.visible", check_visible_devices},
          {"gpu.contexts", check_contexts},
          {"cuda.build", check_build},
          {"cuda.driver", check_driver_against_build},
          {"cuda.architecture", check_architecture}};
}

}  // namespace oomcast::doctor
