// Checks of the shared libraries that the loader picks for each framework.
#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "doctor/checks/notes.hpp"

namespace oomcast::doctor {
namespace {

std::optional<LibraryFault> missing_library(LibraryRole role, const Framework& framework, const Driver& driver) {
  if (!framework.opens_libraries_late) return LibraryFault{CheckStatus::error, "is not found, so the import fails"};
  if (role != LibraryRole::nccl) {
    return LibraryFault{driver.gpus.empty() ? CheckStatus::warning : CheckStatus::error,
                        "is not found, so the job runs on the CPU"};
  }
  if (driver.gpus.size() < 2) return std::nullopt;
  return LibraryFault{CheckStatus::warning, "is not found, so training on several GPUs may fail"};
}

std::optional<LibraryFault> driver_library_fault(const Library& library, const Driver& driver) {
  if (driver.gpus.empty()) return std::nullopt;
  if (!library.path) return LibraryFault{CheckStatus::error, "is not found, so CUDA cannot reach the driver"};
  if (contains(*library.path, "/stubs/"))
    return LibraryFault{CheckStatus::error, "is the toolkit's stub, which is only for linking"};
  // A newer libcuda is a forward-compatibility package. Under WSL the file name has a small number instead of the
  // driver's version.
  if (library.version && driver.version && library.version->part(0) >= 100 && *library.version < *driver.version)
    return LibraryFault{CheckStatus::error, fmt::format("is older than the kernel's driver, {}", driver.version->text)};
  return std::nullopt;
}

/// CUDA, cuDNN and NCCL support programs that were built for the same major version and the same or an older minor
/// version.
std::optional<LibraryFault> version_fault(const Library& library, const std::optional<Version>& built,
                                          CheckStatus if_older) {
  if (!library.version || !built) return std::nullopt;
  const std::string wanted = built->release.size() > 1 ? built->series().text : built->text;
  if (library.version->part(0) != built->part(0))
    return LibraryFault{CheckStatus::error, fmt::format("has a different major version from the build's {}", wanted)};
  if (library.version->release.size() > 1 && library.version->series() < built->series())
    return LibraryFault{if_older, fmt::format("is older than the build's {}", wanted)};
  return std::nullopt;
}

std::string identity_of(const Library& library) {
  if (!library.path) return library.soname;
  return fmt::format("{} ({}{}{})", library.soname, library.version ? library.version->text + " at " : "",
                     *library.path, library.found_by.empty() ? "" : ", through " + library.found_by);
}

/// The advice for a fault that no other library on this machine fixes.
std::string advice_without_fix(const Library& library, const Framework& framework) {
  if (framework.fix.timed_out) return fmt::format("The search for a compatible library was cut short. {}", wait_longer);
  if (!library.found_by.empty()) return fmt::format("Remove it from {}, and run doctor again.", library.found_by);
  if (role_of(library.soname) == LibraryRole::driver) {
    return "Install the driver's own libraries. In a container, NVIDIA_DRIVER_CAPABILITIES must include compute.";
  }
  const std::string_view wheels =
      framework.opens_libraries_late ? "tensorflow[and-cuda]" : "torch again with its dependencies";
  return fmt::format("No compatible library was found{}. Install {}, or load the environment module that provides it.",
                     library.other_major ? ", only " + *library.other_major : "", wheels);
}

/// Returns false if the library has no fault.
bool note_fault(const Library& library, const Framework& framework, const Driver& driver, Notes& notes) {
  const auto fault = fault_of(library, framework, driver);
  if (!fault) return false;
  const std::string detail = fmt::format("{}: {} {}", framework.name, identity_of(library), fault->text);
  if (std::ranges::count(framework.fix.sonames, library.soname) > 0) {
    notes.add(fault->status, detail, "Run this to make the loader pick a compatible library:", framework.fix.commands);
  } else {
    notes.add(fault->status, detail, advice_without_fix(library, framework));
  }
  return true;
}

void note_without_fault(const Library& library, const Framework& framework, Notes& notes) {
  const std::string subject = fmt::format("{}: {}", framework.name, identity_of(library));
  if (!library.path) {
    notes.skip(subject + " is not found, and is not needed here");
  } else if (library.timed_out) {
    notes.add(CheckStatus::skipped, subject + " did not report its version in time", std::string(wait_longer));
  } else {
    notes.ok(subject);
  }
}

/// The framework's libraries. If the loader did not list them, the check is skipped.
std::span<const Library> listed_libraries(const Framework& framework, Notes& notes) {
  if (framework.linkage && !framework.linkage->error) return framework.linkage->libraries;
  notes.skip(fmt::format("{}: the loader did not list its libraries", framework.name));
  return {};
}

void check_role(const Facts& facts, LibraryRole role, Notes& notes) {
  for (const Framework* framework : cuda_builds(facts, notes)) {
    if (listed_libraries(*framework, notes).empty()) continue;
    const Library* library = library_in_role(*framework, role);
    if (library == nullptr) {
      notes.ok(framework->name + " does not load this library: it is built in, or not used");
    } else if (!note_fault(*library, *framework, facts.driver, notes)) {
      note_without_fault(*library, *framework, notes);
    }
  }
}

void check_libcuda(const CheckInput& input, Notes& notes) {
  if (input.facts.driver.gpus.empty()) {
    notes.skip("there is no GPU");
  } else {
    check_role(input.facts, LibraryRole::driver, notes);
  }
}

void check_libcudart(const CheckInput& input, Notes& notes) { check_role(input.facts, LibraryRole::cudart, notes); }

void check_libcudnn(const CheckInput& input, Notes& notes) { check_role(input.facts, LibraryRole::cudnn, notes); }

void check_libnccl(const CheckInput& input, Notes& notes) { check_role(input.facts, LibraryRole::nccl, notes); }

void check_other_libraries(const CheckInput& input, Notes& notes) {
  for (const Framework* framework : cuda_builds(input.facts, notes)) {
    if (framework->linkage && framework->linkage->error) {
      notes.fail(fmt::format("{}: the loader fails: {}", framework->name, *framework->linkage->error),
                 "Reinstall that library, or remove its folder from LD_LIBRARY_PATH.");
    }
    int found_count = 0;
    for (const Library& library : listed_libraries(*framework, notes)) {
      if (role_of(library.soname) == LibraryRole::other && !note_fault(library, *framework, input.facts.driver, notes))
        ++found_count;
    }
    if (found_count > 0 || notes.empty())
      notes.ok(fmt::format("{}: the other {} libraries are found", framework->name, found_count));
  }
}

}  // namespace

LibraryRole role_of(std::string_view soname) {
  // Wheels that bundle a library put a hash in its name: libcudart-d0da41ae.so.11.0.
  const std::string_view stem = soname.substr(0, soname.find_first_of(".-"));
  if (stem == "libcuda") return LibraryRole::driver;
  if (stem == "libcudart") return LibraryRole::cudart;
  if (stem == "libcudnn") return LibraryRole::cudnn;
  return stem == "libnccl" ? LibraryRole::nccl : LibraryRole::other;
}

const Library* library_in_role(const Framework& framework, LibraryRole role) {
  if (!framework.linkage) return nullptr;
  const auto& all = framework.linkage->libraries;
  const auto found = std::ranges::find(all, role, [](const Library& library) { return role_of(library.soname); });
  return found == all.end() ? nullptr : &*found;
}

std::optional<LibraryFault> fault_of(const Library& library, const Framework& framework, const Driver& driver) {
  const LibraryRole role = role_of(library.soname);
  if (role == LibraryRole::driver) return driver_library_fault(library, driver);
  if (!library.path) return missing_library(role, framework, driver);
  if (library.missing_symbol)
    return LibraryFault{CheckStatus::error, fmt::format("lacks {}, which is needed", *library.missing_symbol)};
  if (library.load_error)
    return LibraryFault{CheckStatus::error, fmt::format("cannot be used: {}", *library.load_error)};
  if (library.built_for_cuda && framework.cuda && library.built_for_cuda->part(0) != framework.cuda->part(0)) {
    return LibraryFault{CheckStatus::warning, fmt::format("is for CUDA {}, but the framework is built for CUDA {}",
                                                          library.built_for_cuda->part(0), framework.cuda->part(0))};
  }
  if (role == LibraryRole::cudart) return version_fault(library, framework.cuda, CheckStatus::warning);
  if (role == LibraryRole::cudnn) return version_fault(library, framework.cudnn, CheckStatus::error);
  if (role == LibraryRole::nccl) return version_fault(library, framework.nccl, CheckStatus::warning);
  return std::nullopt;
}

std::vector<CheckRow> library_checks() {
  return {{"library.cuda", check_libcuda},
          {"library.cudart", check_libcudart},
          {"library.cudnn", check_libcudnn},
          {"library.nccl", check_libnccl},
          {"library.others", check_other_libraries}};
}

}  // namespace oomcast::doctor
