#include "doctor/gather/loader.hpp"

#include <sys/mman.h>

#include <future>

#include "base/text.hpp"
#include "doctor/gather/folders.hpp"
#include "doctor/library_faults.hpp"

namespace oomcast::doctor {
namespace {

/// The made-up library is a file in memory, which the child has as its standard input.
constexpr std::string_view made_up_library = "/proc/self/fd/0";

/// The functions that give a library's version and, for cuDNN, the CUDA that it is for.
std::vector<std::string> version_functions(Role role) {
  if (role == Role::cudart) return {"cudaRuntimeGetVersion"};
  if (role == Role::cudnn) return {"cudnnGetVersion", "cudnnGetCudartVersion"};
  if (role == Role::nccl) return {"ncclGetVersion"};
  return {};
}

std::optional<Version> decode_version(Role role, int number) {
  if (number <= 0) return std::nullopt;
  if (role == Role::cudart) return Version::of({number / 1000, number % 1000 / 10});
  // cuDNN 9 and NCCL 2.9 gave the minor version a second digit.
  const int major = number < 10000 ? 1000 : 10000;
  return Version::of({number / major, number % major / 100, number % 100});
}

std::string variable_behind(const std::filesystem::path& path, const collect::Environment& variables) {
  for (const std::string_view file : words(variables.at("LD_PRELOAD"), ": ")) {
    if (path == file) return "LD_PRELOAD";
  }
  for (const std::string_view folder : words(variables.at("LD_LIBRARY_PATH"), ":;")) {
    if (path == folder / path.filename()) return "LD_LIBRARY_PATH";
  }
  return "";
}

/// NCCL's symbols have no version by which the loader could name their library, so the name must tell.
bool is_owed_by(const Unresolved& symbol, const std::string& soname) {
  if (!symbol.provider.empty()) return symbol.provider == soname;
  return role_of(soname) == Role::nccl && symbol.name.starts_with("nccl");
}

}  // namespace

Loader::Loader(const Interpreter& interpreter, const Layout& layout)
    : interpreter_(&interpreter), executable_(layout.executable) {
  for (const std::filesystem::path& folder : layout.path)
    std::ranges::copy(entries_of(folder / "nvidia", "", "/lib"), std::back_inserter(wheel_folders_));
}

LoaderOutput Loader::trace(const std::vector<std::string>& needed, const SearchPath& search,
                           collect::Environment variables) const {
  const Descriptor file(::memfd_create("oomcast-doctor", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), library_that_needs(needed, search, ElfFile(executable_).machine()))) return {};
  variables["LD_PRELOAD"] += ":" + std::string(made_up_library);
  variables.insert({{"LD_TRACE_LOADED_OBJECTS", "1"}, {"LD_BIND_NOW", "1"}, {"LD_WARN", "1"}});
  // Under a loader that has no trace mode, the program does run.
  const Ending ending = interpreter_->run({executable_, "--version"}, variables, file.get());
  if (ending.is_late) return {};
  LoaderOutput output = parse_loader_output(ending.output);
  if (std::erase_if(output.objects, [](const LoadedObject& object) { return object.path == made_up_library; }) == 0)
    output.objects.clear();
  return output;
}

LoaderOutput Loader::trace_plan(const LoadPlan& plan, const collect::Environment& variables) const {
  std::vector<std::string> needed = plan.files;
  needed.insert(needed.end(), plan.sonames.begin(), plan.sonames.end());
  LoaderOutput output = trace(needed, plan.search, variables);
  if (plan.wheels == LoadPlan::Wheels::never) return output;

  std::map<std::string, std::string> in_wheels;
  bool is_all_from_wheels = true;
  for (const LoadedObject& object : output.objects) {
    const auto folder =
        std::ranges::find_if(wheel_folders_, [&](const auto& each) { return is_file(each / object.soname); });
    if (folder == wheel_folders_.end()) continue;
    in_wheels[object.soname] = *folder / object.soname;
    is_all_from_wheels &= object.path && real_path(*object.path) == real_path(*folder / object.soname);
  }
  if (is_all_from_wheels) return output;

  const auto first = trace({plan.files.front()}, {}, variables).objects;
  if (std::ranges::all_of(first, [](const LoadedObject& object) { return object.path.has_value(); })) {
    if (plan.wheels != LoadPlan::Wheels::after_first_file) return output;
    for (const LoadedObject& object : first) in_wheels.erase(object.soname);
  }
  for (const auto& [soname, path] : in_wheels) needed.insert(needed.begin() + 1, path);
  return trace(needed, plan.search, variables);
}

Library Loader::identify(const std::string& soname, const std::string& file,
                         const collect::Environment& variables) const {
  const std::filesystem::path real = real_path(file);
  Library library{.soname = soname, .path = real, .found_by = variable_behind(file, variables)};
  const std::string name = real.filename();
  if (const std::size_t suffix = name.find(".so."); suffix != std::string::npos)
    library.version = Version::parse(name.substr(suffix + 4));
  const Role role = role_of(soname);
  const auto functions = version_functions(role);
  if (functions.empty()) return library;
  // libcudart.so.11.0 is the name of every 11.x.
  if (library.version && library.version->release.size() == 2)
    library.version = Version::of({library.version->part(0)});

  LibraryAnswer answer = interpreter_->ask_library(file, functions, variables);
  library.is_late = answer.attempt.end == Attempt::End::unfinished;
  // A dependency that only the framework's own search path leads to is no fault; the trace finds one that is.
  if (answer.attempt.end == Attempt::End::failed && !answer.attempt.reason.starts_with("OSError"))
    library.broken = answer.attempt.reason;
  if (const auto version = decode_version(role, answer.numbers[functions.front()])) library.version = version;
  if (functions.size() > 1) library.built_for_cuda = decode_version(Role::cudart, answer.numbers[functions.back()]);
  return library;
}

std::optional<Linkage> Loader::link(const LoadPlan& plan, const collect::Environment& variables) const {
  const LoaderOutput output = trace_plan(plan, variables);
  if (output.objects.empty()) return output.refusal ? std::optional(Linkage{.refusal = output.refusal}) : std::nullopt;

  std::vector<std::future<Library>> identified;
  for (const LoadedObject& object : output.objects) {
    const auto policy = role_of(object.soname) == Role::other ? std::launch::deferred : std::launch::async;
    identified.push_back(std::async(policy, [&] {
      return object.path ? identify(object.soname, *object.path, variables) : Library{.soname = object.soname};
    }));
  }
  Linkage linkage;
  for (auto& each : identified) {
    Library& library = linkage.libraries.emplace_back(each.get());
    const auto symbol =
        std::ranges::find_if(output.unresolved, [&](const Unresolved& one) { return is_owed_by(one, library.soname); });
    if (symbol != output.unresolved.end()) library.lacks = symbol->name;
  }
  return linkage;
}

}  // namespace oomcast::doctor
