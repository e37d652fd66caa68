#include "doctor/gather/frameworks.hpp"

#include <fmt/format.h>

#include "base/process.hpp"
#include "base/text.hpp"
#include "doctor/gather/folders.hpp"
#include "doctor/gather/mending.hpp"
#include "doctor/library_faults.hpp"

namespace oomcast::doctor {
namespace {

namespace fs = std::filesystem;

struct Build {
  Framework framework;
  LoadPlan plan;
};

/// A PyTorch wheel pins the NVIDIA wheels that it was built against.
std::optional<Version> pinned_wheel(const Package* package, std::string_view prefix) {
  if (package == nullptr) return std::nullopt;
  const auto pin = std::ranges::find_if(package->requirements,
                                        [&](const Requirement& each) { return each.name.starts_with(prefix); });
  return pin == package->requirements.end() ? std::nullopt : pin->range.pin();
}

Build read_torch(const fs::path& folder, const Python& python) {
  const std::string record = text_of_file(folder / "version.py");
  Build build{{.name = "torch",
               .version = python_version(record, "__version__"),
               .is_known_build = !record.empty(),
               .is_for_other_gpus = !python_strings(record, "hip").empty() || !python_strings(record, "xpu").empty(),
               .cuda = python_version(record, "cuda"),
               .cudnn = pinned_wheel(python.package("torch"), "nvidia-cudnn-cu"),
               .nccl = pinned_wheel(python.package("torch"), "nvidia-nccl-cu")}};
  if (!build.framework.cuda) return build;
  build.framework.gpu_code = find_gpu_code_list(ElfFile(folder / "lib/libtorch_python.so").constants());
  for (const char* name : {"libtorch_global_deps.so", "libtorch_cuda.so"}) {
    if (is_file(folder / "lib" / name)) build.plan.files.push_back(folder / "lib" / name);
  }
  build.plan.sonames = {"libcuda.so.1"};
  const std::string start = text_of_file(folder / "__init__.py");
  if (!build.plan.files.empty() && start.find("_preload_cuda_deps(") != std::string::npos) {
    // The call that follows a failure hands on the error.
    const bool is_eager = start.find(" _preload_cuda_deps()\n") != std::string::npos ||
                          start.find(" _preload_cuda_deps(required=False)\n") != std::string::npos;
    build.plan.wheels = is_eager ? LoadPlan::Wheels::after_first_file : LoadPlan::Wheels::if_first_file_fails;
  }
  return build;
}

Build read_tensorflow(const fs::path& folder, const Python& python, const Rules& rules) {
  const std::string record = text_of_file(folder / "python/platform/build_info.py");
  Build build{{.name = "tensorflow",
               .is_known_build = !record.empty(),
               .is_for_other_gpus = record.find("('is_rocm_build', True)") != std::string::npos,
               .cuda = python_version(record, "cuda_version"),
               .cudnn = python_version(record, "cudnn_version"),
               .gpu_code = python_strings(record, "cuda_compute_capabilities"),
               .opens_libraries_late = true}};
  Framework& framework = build.framework;
  if (const Package* package = python.package("tensorflow")) framework.version = package->version;
  if (!framework.cuda) return build;

  // A build for another CUDA than the official one, such as conda's, has its own cuDNN too.
  const TensorFlowRule* tested = framework.version ? rule_for(rules.tensorflow, *framework.version) : nullptr;
  if (tested != nullptr && tested->cuda == framework.cuda->series() &&
      (!framework.cudnn || *framework.cudnn == Version::of({tested->cudnn.part(0)}))) {
    framework.cudnn = tested->cudnn;
  }
  if (const CudaRule* cuda = rule_for(rules.cuda, *framework.cuda)) build.plan.sonames = cuda->libraries;
  if (framework.cudnn) build.plan.sonames.push_back(fmt::format("libcudnn.so.{}", framework.cudnn->part(0)));
  build.plan.sonames.insert(build.plan.sonames.end(), {"libnccl.so.2", "libcuda.so.1"});
  build.plan.search = ElfFile(folder / "libtensorflow_framework.so.2").search_path();
  return build;
}

/// Where a better library may be. Those that were installed with the framework come first.
std::vector<fs::path> library_folders(const Loader& loader, const Layout& layout, const Rules& rules) {
  std::vector<fs::path> folders = loader.wheel_folders();
  if (layout.locations.contains("torch")) folders.push_back(layout.locations.at("torch") / "lib");
  for (const fs::path& prefix : layout.prefixes) folders.push_back(prefix / "lib");
  for (const char* name : {"CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "CUDNN_HOME", "CUDNN_PATH", "NCCL_HOME"}) {
    if (const auto root = environment_variable(name)) folders.insert(folders.end(), {*root + "/lib64", *root + "/lib"});
  }
  for (const std::string_view folder : words(layout.loader_variables.at("LD_LIBRARY_PATH"), ":;"))
    folders.emplace_back(folder);
  for (const std::string& pattern : rules.library_folders) {
    const std::size_t star = pattern.find('*');
    const fs::path start = pattern.substr(0, star);
    const auto matches = star == std::string::npos
                             ? std::vector{start}
                             : entries_of(start.parent_path(), start.filename().native(), pattern.substr(star + 1));
    folders.insert(folders.end(), matches.begin(), matches.end());
  }
  return folders;
}

void find_relatives(const std::vector<fs::path>& folders, Linkage& linkage) {
  for (Library& library : linkage.libraries) {
    if (library.path || role_of(library.soname) == Role::other) continue;
    const std::string stem = library.soname.substr(0, library.soname.find('.')) + ".so.";
    for (const fs::path& folder : folders) {
      for (const fs::path& file : entries_of(folder, stem)) {
        if (!library.relative && !file.filename().native().starts_with(library.soname)) library.relative = file;
      }
    }
  }
}

}  // namespace

std::vector<Framework> read_frameworks(const Interpreter& interpreter, const Layout& layout, const Python& python,
                                       const std::shared_future<Driver>& driver, const Rules& rules) {
  std::vector<Build> builds;
  if (layout.locations.contains("torch")) builds.push_back(read_torch(layout.locations.at("torch"), python));
  if (layout.locations.contains("tensorflow"))
    builds.push_back(read_tensorflow(layout.locations.at("tensorflow"), python, rules));

  const Loader loader(interpreter, layout);
  std::vector<Framework> frameworks;
  for (auto& [framework, plan] : builds) {
    if (framework.cuda) {
      framework.linkage = loader.link(plan, layout.loader_variables);
      const auto folders = library_folders(loader, layout, rules);
      if (framework.linkage) find_relatives(folders, *framework.linkage);
      // A driver that is slow to answer must leave time for the search.
      const Seconds wait = (interpreter.deadline() - std::chrono::steady_clock::now()) / 2;
      const Driver known = driver.wait_for(wait) == std::future_status::ready ? driver.get() : Driver();
      framework.mend = find_mend({&loader, &plan, &framework, &known, layout.loader_variables, folders});
    }
    frameworks.push_back(std::move(framework));
  }
  return frameworks;
}

}  // namespace oomcast::doctor
