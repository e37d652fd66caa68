#include "doctor/gather/packages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "base/command_line.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "doctor/checks/checks.hpp"
#include "doctor/gather/folders.hpp"
#include "doctor/gather/loader.hpp"

namespace oomcast::doctor {
namespace {

/// All the files of a package come from one build, so a small sample is enough.
constexpr std::size_t most_files_sampled = 12;
/// Searching more constants than this, as in a framework's own library, takes too long on a cold disk. OpenCV's library
/// is about 60 MiB, but little of that is constants.
constexpr std::size_t most_constants_searched = 16U << 20U;

std::string metadata_text(const std::filesystem::path& entry) {
  if (entry.extension() == ".dist-info") return text_of_file(entry / "METADATA");
  if (entry.extension() == ".egg-info") return text_of_file(is_file(entry) ? entry : entry / "PKG-INFO");
  return "";
}

bool depends_on(const Package& package, std::string_view name) {
  return std::ranges::count(package.requirements, name, &Requirement::name) > 0;
}

/// The sample is spread evenly, because a package may keep a folder for each version of protobuf.
std::vector<std::string> sample_of_files(const std::filesystem::path& entry, std::string_view suffix) {
  const auto all = recorded_files(text_of_file(entry / "RECORD"), suffix);
  const std::size_t count = std::min(all.size(), most_files_sampled);
  std::vector<std::string> sample;
  sample.reserve(count);
  for (std::size_t i = 0; i < count; ++i) sample.push_back(all[i * all.size() / count]);
  return sample;
}

std::vector<GeneratedCode> generated_code_of(const std::filesystem::path& entry) {
  std::vector<GeneratedCode> found;
  for (const std::string& file : sample_of_files(entry, "_pb2.py")) {
    if (const auto code = GeneratedCode::parse(text_of_file(entry.parent_path() / file))) found.push_back(*code);
  }
  return found;
}

std::optional<std::string> numpy_1_extension_of(const std::filesystem::path& entry) {
  for (const std::string& file : sample_of_files(entry, ".so")) {
    const ElfFile library(entry.parent_path() / file);
    if (library.constants().size() > most_constants_searched) continue;
    if (const auto is_old = is_built_for_numpy_1(library.constants()))
      return *is_old ? std::optional(file) : std::nullopt;
  }
  return std::nullopt;
}

/// PyPI allows no tag such as `+cu124` in a version, so these packages keep the tag only in their version.py.
void read_build_tags(const PythonPaths& python_paths, std::map<std::string, Package>& packages) {
  for (const char* name : {"torch", "torchvision"}) {
    if (!packages.contains(name) || !python_paths.locations.contains(name)) continue;
    const auto own = python_version(text_of_file(python_paths.locations.at(name) / "version.py"), "__version__");
    if (own) packages.at(name).build_tag = own->local;
  }
}

struct FixSearchInput {
  const Loader* loader = nullptr;
  const LoadPlan* plan = nullptr;
  const Framework* framework = nullptr;
  const Driver* driver = nullptr;
  collect::Environment variables;              ///< LD_LIBRARY_PATH and LD_PRELOAD, as they are set.
  std::vector<std::filesystem::path> folders;  ///< Where to look for other libraries, best first.
};

/// The paths to prepend to LD_LIBRARY_PATH and to LD_PRELOAD.
using Additions = std::map<std::string, std::vector<std::string>>;

/// Looks for `export` lines that fix a framework's faulty libraries. Each change is tried on the loader, and is kept
/// only if it fixes its library and breaks no other.
class FixSearch {
 public:
  FixSearch(const FixSearchInput& input, Linkage linkage) : input_(&input), linkage_(std::move(linkage)) {}

  LibraryFix search() {
    const std::set<std::string> before = faulty(linkage_);
    if (before.empty()) return {};
    try_all_at_once();
    // A library that has just been found may need another missing one, so repeat until each has been tried.
    for (std::set<std::string> tried;;) {
      const std::set<std::string> left = faulty(linkage_);
      const auto next = std::ranges::find_if(left, [&](const std::string& soname) { return !tried.contains(soname); });
      if (next == left.end()) break;
      tried.insert(*next);
      try_one(*next);
    }
    LibraryFix fix{.timed_out = input_->loader->is_out_of_time()};
    std::ranges::set_difference(before, faulty(linkage_), std::back_inserter(fix.sonames));
    for (const auto& [name, paths] : additions_) {
      fix.commands.push_back(fmt::format(R"(export {0}={1}"${{{0}:+:${0}}}")", name,
                                         shell_quoted(fmt::format("{}", fmt::join(paths, ":")))));
    }
    return fix;
  }

 private:
  [[nodiscard]] bool is_faulty(const Library& library) const {
    return fault_of(library, *input_->framework, *input_->driver).has_value();
  }

  [[nodiscard]] std::set<std::string> faulty(const Linkage& linkage) const {
    std::set<std::string> sonames;
    for (const Library& library : linkage.libraries) {
      if (is_faulty(library)) sonames.insert(library.soname);
    }
    return sonames;
  }

  [[nodiscard]] collect::Environment variables_with(const Additions& additions) const {
    collect::Environment variables = input_->variables;
    for (const auto& [name, paths] : additions) {
      std::string& value = variables[name];
      value = fmt::format("{}{}{}", fmt::join(paths, ":"), value.empty() ? "" : ":", value);
    }
    return variables;
  }

  /// The candidate files for `soname`, except paths that LD_LIBRARY_PATH cannot hold. The file that the loader already
  /// picks is tried too, but last: it may only be getting its own parts from the wrong folder, as cuDNN can.
  [[nodiscard]] std::vector<std::filesystem::path> alternatives(const std::string& soname) const {
    std::set<std::filesystem::path> seen;
    std::vector<std::filesystem::path> files;
    for (const std::filesystem::path& folder : input_->folders) {
      const std::filesystem::path file = folder / soname;
      const bool fits = file.native().find_first_of(":;$") == std::string::npos && printable(file.native()) == file;
      if (fits && is_file(file) && seen.insert(real_path(file)).second) files.push_back(file);
    }
    if (const auto current = std::ranges::find(linkage_.libraries, soname, &Library::soname);
        current != linkage_.libraries.end())
      std::ranges::stable_partition(files, [&](const auto& file) { return real_path(file).native() != current->path; });
    return files;
  }

  /// Adopts `additions` if they fix all of `sonames` and break no other library.
  bool adopt(const Additions& additions, const std::set<std::string>& sonames) {
    const auto linkage = input_->loader->link(*input_->plan, variables_with(additions));
    if (!linkage || linkage->error || input_->loader->is_out_of_time()) return false;
    const std::set<std::string> before = faulty(linkage_);
    for (const std::string& soname : faulty(*linkage)) {
      const bool was_listed = std::ranges::count(linkage_.libraries, soname, &Library::soname) > 0;
      if (sonames.contains(soname) || (was_listed && !before.contains(soname))) return false;
    }
    additions_ = additions;
    linkage_ = *linkage;
    return true;
  }

  /// Usually one folder is missing from the path, or the wheels are shadowed. A single trial then fixes every library.
  void try_all_at_once() {
    std::vector<std::string> folders;
    std::set<std::string> sonames;
    for (const std::string& soname : faulty(linkage_)) {
      const auto files = alternatives(soname);
      if (files.empty()) continue;
      sonames.insert(soname);
      if (std::ranges::count(folders, files[0].parent_path().native()) == 0) folders.push_back(files[0].parent_path());
    }
    if (sonames.size() > 1) adopt({{"LD_LIBRARY_PATH", folders}}, sonames);
  }

  [[nodiscard]] Additions with_prepended(const std::string& variable, const std::string& path) const {
    Additions additions = additions_;
    std::erase(additions[variable], path);
    additions[variable].insert(additions[variable].begin(), path);
    return additions;
  }

  void try_one(const std::string& soname) {
    for (const std::filesystem::path& file : alternatives(soname)) {
      const Additions by_folder = with_prepended("LD_LIBRARY_PATH", file.parent_path());
      if (is_faulty(input_->loader->identify(soname, file, variables_with(by_folder)))) continue;
      if (adopt(by_folder, {soname})) return;
      // Only LD_PRELOAD overrides DT_RPATH, or takes one file from a folder whose other files would do harm.
      if (file.native().find(' ') == std::string::npos && adopt(with_prepended("LD_PRELOAD", file), {soname})) return;
    }
  }

  const FixSearchInput* input_;
  Linkage linkage_;  ///< The libraries that are loaded with `additions_` applied.
  Additions additions_;
};

namespace fs = std::filesystem;

struct FrameworkBuild {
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

FrameworkBuild read_torch(const fs::path& folder, const Python& python) {
  const std::string record = text_of_file(folder / "version.py");
  FrameworkBuild build{
      {.name = "torch",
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
  if (!build.plan.files.empty() && contains(start, "_preload_cuda_deps(")) {
    // If PyTorch preloads the wheels only after a failure, its call passes the error as an argument.
    const bool is_eager =
        contains(start, " _preload_cuda_deps()\n") || contains(start, " _preload_cuda_deps(required=False)\n");
    build.plan.wheels = is_eager ? LoadPlan::Wheels::after_first_file : LoadPlan::Wheels::if_first_file_fails;
  }
  return build;
}

FrameworkBuild read_tensorflow(const fs::path& folder, const Python& python, const Rules& rules) {
  const std::string record = text_of_file(folder / "python/platform/build_info.py");
  FrameworkBuild build{{.name = "tensorflow",
                        .is_known_build = !record.empty(),
                        .is_for_other_gpus = contains(record, "('is_rocm_build', True)"),
                        .cuda = python_version(record, "cuda_version"),
                        .cudnn = python_version(record, "cudnn_version"),
                        .gpu_code = python_strings(record, "cuda_compute_capabilities"),
                        .opens_libraries_late = true}};
  Framework& framework = build.framework;
  if (const Package* package = python.package("tensorflow")) framework.version = package->version;
  if (!framework.cuda) return build;

  // Use the tested cuDNN version only for the official CUDA version. Other builds, such as conda's, use their own
  // cuDNN.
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

/// The folders that may hold a compatible library. Those installed with the framework come first.
std::vector<fs::path> library_folders(const Loader& loader, const PythonPaths& python_paths, const Rules& rules) {
  std::vector<fs::path> folders = loader.wheel_folders();
  if (python_paths.locations.contains("torch")) folders.push_back(python_paths.locations.at("torch") / "lib");
  for (const fs::path& prefix : python_paths.prefixes) folders.push_back(prefix / "lib");
  for (const char* name : {"CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "CUDNN_HOME", "CUDNN_PATH", "NCCL_HOME"}) {
    if (const auto root = environment_variable(name)) folders.insert(folders.end(), {*root + "/lib64", *root + "/lib"});
  }
  for (const std::string_view folder : words(python_paths.loader_variables.at("LD_LIBRARY_PATH"), ":;"))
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

void find_other_majors(const std::vector<fs::path>& folders, Linkage& linkage) {
  for (Library& library : linkage.libraries) {
    if (library.path || role_of(library.soname) == LibraryRole::other) continue;
    const std::string stem = library.soname.substr(0, library.soname.find('.')) + ".so.";
    for (const fs::path& folder : folders) {
      for (const fs::path& file : entries_of(folder, stem)) {
        if (!library.other_major && !file.filename().native().starts_with(library.soname)) library.other_major = file;
      }
    }
  }
}

}  // namespace

std::map<std::string, Package> read_packages(const PythonPaths& python_paths, const Rules& rules, Deadline deadline) {
  std::map<std::string, Package> packages;
  std::map<std::string, std::filesystem::path> entries;
  for (const std::filesystem::path& folder : python_paths.path) {
    for (const std::filesystem::path& entry : entries_of(folder)) {
      auto metadata = parse_metadata(metadata_text(entry), python_paths.markers);
      if (!metadata) continue;
      if (const auto alias = rules.aliases.find(metadata->name); alias != rules.aliases.end())
        metadata->name = alias->second;
      const auto [place, is_new] = packages.try_emplace(metadata->name, Package{*metadata});
      if (is_new) entries[metadata->name] = entry;
      if (entries.at(metadata->name).parent_path() == entry.parent_path() && place->second.version != metadata->version)
        place->second.duplicate = metadata->version;
    }
  }
  read_build_tags(python_paths, packages);
  const bool has_numpy_2 = packages.contains("numpy") && packages.at("numpy").version.part(0) >= 2;
  for (auto& [name, package] : packages) {
    if (has_passed(deadline)) break;
    if (depends_on(package, "protobuf")) package.generated_code = generated_code_of(entries.at(name));
    if (has_numpy_2 && depends_on(package, "numpy")) package.numpy_1_extension = numpy_1_extension_of(entries.at(name));
  }
  return packages;
}

std::vector<Framework> read_frameworks(const Interpreter& interpreter, const PythonPaths& python_paths,
                                       const Python& python, const std::shared_future<Driver>& driver,
                                       const Rules& rules) {
  std::vector<FrameworkBuild> builds;
  if (python_paths.locations.contains("torch"))
    builds.push_back(read_torch(python_paths.locations.at("torch"), python));
  if (python_paths.locations.contains("tensorflow"))
    builds.push_back(read_tensorflow(python_paths.locations.at("tensorflow"), python, rules));

  const Loader loader(interpreter, python_paths);
  std::vector<Framework> frameworks;
  for (auto& [framework, plan] : builds) {
    if (framework.cuda) framework.linkage = loader.link(plan, python_paths.loader_variables);
    if (framework.linkage) {
      const auto folders = library_folders(loader, python_paths, rules);
      find_other_majors(folders, *framework.linkage);
      // A driver that is slow to respond must leave time for the search.
      const Seconds wait = (interpreter.deadline() - std::chrono::steady_clock::now()) / 2;
      const Driver known = driver.wait_for(wait) == std::future_status::ready ? driver.get() : Driver();
      const FixSearchInput input{&loader, &plan, &framework, &known, python_paths.loader_variables, folders};
      framework.fix = FixSearch(input, *framework.linkage).search();
    }
    frameworks.push_back(std::move(framework));
  }
  return frameworks;
}

}  // namespace oomcast::doctor
