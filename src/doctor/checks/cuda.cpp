#include "doctor/checks/families.hpp"
#include "doctor/library_faults.hpp"

namespace oomcast::doctor {
namespace {

/// The version of the library that the loader picks for `role`, if it is known.
std::optional<Version> loaded_version(const Framework& framework, Role role) {
  const Library* library = library_in_role(framework, role);
  return library == nullptr ? std::nullopt : library->version;
}

/// The newest toolkit whose own driver is no newer than `driver`, in words.
std::string advice_for_driver(const Version& driver, const Version& wanted, const Rules& rules) {
  std::string older_build;
  for (const auto& [toolkit, own] : rules.toolkit_driver) {
    if (own <= driver) older_build = fmt::format(", or install a build for CUDA {} or earlier", toolkit.text);
  }
  return fmt::format("Upgrade the driver to {} or later{}.", wanted.text, older_build);
}

void note_driver(const Framework& framework, const Version& built, const Version& kernel, const Rules& rules,
                 Notes& notes) {
  const Version cuda = std::max(built, loaded_version(framework, Role::cudart).value_or(built)).series();
  const Version driver = std::max(kernel, loaded_version(framework, Role::driver).value_or(kernel));
  const std::string ours =
      driver == kernel ? "driver " + kernel.text
                       : fmt::format("driver {}, with the forward-compatibility package {},", kernel.text, driver.text);
  const std::string theirs = fmt::format("CUDA {} of {}", cuda.text, framework.title());
  const CudaRule* rule = rule_for(rules.cuda, cuda);
  const auto own_driver = look_up(rules.toolkit_driver, cuda);
  if (rule == nullptr) {
    notes.skip(fmt::format("the driver that {} needs is unknown", theirs));
  } else if (driver < rule->least_driver) {
    notes.fail(fmt::format("{} is too old for {}, which needs {}", ours, theirs, rule->least_driver.text),
               advice_for_driver(driver, rule->least_driver, rules));
  } else if (own_driver && driver < *own_driver) {
    notes.warn(
        fmt::format("{} is older than the {} that came with {}: compiled kernels run, but newer PTX does not", ours,
                    own_driver->text, theirs),
        "This matters only if kernels are compiled as the job runs. " + advice_for_driver(driver, *own_driver, rules));
  } else {
    notes.ok(fmt::format("{} runs {}", ours, theirs));
  }
}

/// `desktop_only`: the machine code is of the right generation, but the GPU is a Jetson's.
enum class Fit : std::uint8_t { none, desktop_only, by_compiling, native };

Fit fit_of(const GpuCode& code, const Version& capability, const Rules& rules) {
  const auto is_jetson = [&](const Version& each) { return std::ranges::count(rules.jetson_capabilities, each) > 0; };
  // TensorFlow's `compute_90` stands for the machine code as well.
  if (code.capability == capability || look_up(rules.renamed_capability, code.capability) == capability)
    return Fit::native;
  if (code.is_exact || code.capability > capability) return Fit::none;
  if (code.is_ptx) return Fit::by_compiling;
  if (code.capability.part(0) != capability.part(0) || is_jetson(code.capability)) return Fit::none;
  return is_jetson(capability) ? Fit::desktop_only : Fit::native;
}

Fit best_fit(const Framework& framework, const Version& cuda, const Version& capability, const Rules& rules) {
  // A Jetson has been seen to run desktop code under CUDA 13, and to refuse it under CUDA 12.
  constexpr int first_cuda_for_both = 13;
  Fit best = Fit::none;
  for (const std::string& name : framework.gpu_code) {
    if (const auto code = GpuCode::parse(name)) best = std::max(best, fit_of(*code, capability, rules));
  }
  return best == Fit::desktop_only && cuda < Version::of({first_cuda_for_both}) ? Fit::none : best;
}

void note_architecture(const Framework& framework, const Version& cuda, const std::string& model,
                       const Version& capability, const Rules& rules, Notes& notes) {
  const std::string card = fmt::format("{} (compute capability {})", model, capability.text);
  const auto cudnn = loaded_version(framework, Role::cudnn);
  if (const CudnnRule* rule = cudnn ? rule_for(rules.cudnn, *cudnn) : nullptr;
      cudnn && rule != nullptr && capability < rule->least_capability) {
    notes.fail(fmt::format("cuDNN {} has dropped {}", cudnn->text, card), "Install a build with an older cuDNN.");
  }
  const CudaRule* rule = rule_for(rules.cuda, cuda);
  const auto first = look_up(rules.first_toolkit, capability);
  const bool is_newer = first && cuda.series() < *first;
  const std::string advice = is_newer ? fmt::format("Install a build for CUDA {} or later.", first->text)
                                      : "Install a build that has code for this GPU, or build one.";
  const Fit fit = best_fit(framework, cuda, capability, rules);
  if (rule != nullptr && capability < rule->least_capability) {
    notes.fail(fmt::format("CUDA {} of {} has dropped {}", cuda.text, framework.title(), card),
               "Install a build for an older major version of CUDA.");
  } else if (fit == Fit::native) {
    notes.ok(fmt::format("{} has code for {}", framework.title(), card));
  } else if (fit == Fit::by_compiling) {
    notes.warn(
        fmt::format("{} has only PTX for {}, which takes minutes to compile at first use", framework.title(), card),
        advice);
  } else if (fit == Fit::desktop_only) {
    notes.warn(
        fmt::format("{} has only desktop GPUs' code for {}, which may not run on a Jetson", framework.title(), card),
        advice);
  } else if (!framework.gpu_code.empty()) {
    notes.fail(
        fmt::format("{} has no code for {}, only {}", framework.title(), card, fmt::join(framework.gpu_code, " ")),
        advice);
  } else if (is_newer) {
    notes.warn(fmt::format("{} is newer than CUDA {} of {}", card, cuda.text, framework.title()), advice);
  } else {
    notes.skip(fmt::format("the GPUs that {} has code for are unknown", framework.title()));
  }
}

void note_build(const Framework& framework, const Driver& driver, Notes& notes) {
  if (!framework.is_known_build) {
    notes.skip(framework.title() + " has no record of its build");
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

}  // namespace

std::vector<const Framework*> cuda_builds(const Facts& facts, Notes& notes) {
  std::vector<const Framework*> builds;
  for (const Framework& framework : facts.frameworks) {
    if (framework.cuda) builds.push_back(&framework);
  }
  if (builds.empty()) notes.skip("no CUDA build of PyTorch or TensorFlow");
  return builds;
}

void check_build(const Case& given, Notes& notes) {
  if (inspected_python(given.facts, notes) == nullptr) return;
  for (const Framework& framework : given.facts.frameworks) note_build(framework, given.facts.driver, notes);
  if (notes.empty()) notes.skip("neither PyTorch nor TensorFlow is installed");
}

void check_driver_against_build(const Case& given, Notes& notes) {
  const Driver& driver = given.facts.driver;
  const bool has_no_gpu =
      driver.state == Driver::State::absent || (driver.state == Driver::State::working && driver.gpus.empty());
  for (const Framework* framework : cuda_builds(given.facts, notes)) {
    if (has_no_gpu) {
      notes.warn(fmt::format("{} is built for CUDA, but no GPU can be reached from here", framework->title()),
                 "If the job is meant for a GPU, run doctor where the job will run, and give a container --gpus all.");
    } else if (driver.version && framework->cuda) {
      note_driver(*framework, *framework->cuda, *driver.version, given.rules, notes);
    } else {
      notes.skip("the driver's version is unknown");
    }
  }
}

void check_architecture(const Case& given, Notes& notes) {
  for (const Framework* framework : cuda_builds(given.facts, notes)) {
    for (const Gpu* gpu : visible_gpus(given.facts, notes)) {
      if (gpu->capability && framework->cuda) {
        note_architecture(*framework, *framework->cuda, gpu->model, *gpu->capability, given.rules, notes);
      } else {
        notes.skip(fmt::format("the compute capability of {} is unknown", gpu->model));
      }
    }
  }
}

}  // namespace oomcast::doctor
