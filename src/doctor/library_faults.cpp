#include "doctor/library_faults.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace oomcast::doctor {
namespace {

std::optional<Fault> missing_library(Role role, const Framework& framework, const Driver& driver) {
  if (!framework.opens_libraries_late) return Fault{CheckStatus::error, "is not found, so the import fails"};
  if (role != Role::nccl) {
    return Fault{driver.gpus.empty() ? CheckStatus::warning : CheckStatus::error,
                 "is not found, so the job runs on the CPU"};
  }
  if (driver.gpus.size() < 2) return std::nullopt;
  return Fault{CheckStatus::warning, "is not found, so training on several GPUs may fail"};
}

std::optional<Fault> driver_library_fault(const Library& library, const Driver& driver) {
  if (driver.gpus.empty()) return std::nullopt;
  if (!library.path) return Fault{CheckStatus::error, "is not found, so CUDA cannot reach the driver"};
  if (library.path->find("/stubs/") != std::string::npos)
    return Fault{CheckStatus::error, "is the toolkit's stub, which is only for linking"};
  // A newer one is a forward-compatibility package. Under WSL the file's name has no driver version in it.
  if (library.version && driver.version && library.version->part(0) >= 100 && *library.version < *driver.version)
    return Fault{CheckStatus::error, fmt::format("is older than the kernel's driver, {}", driver.version->text)};
  return std::nullopt;
}

/// Each of these libraries serves what was built for its own major version and no later minor one.
std::optional<Fault> version_fault(const Library& library, const std::optional<Version>& built, CheckStatus if_older) {
  if (!library.version || !built) return std::nullopt;
  const std::string wanted = built->release.size() > 1 ? built->series().text : built->text;
  if (library.version->part(0) != built->part(0))
    return Fault{CheckStatus::error, fmt::format("is of another major version than the build's {}", wanted)};
  if (library.version->release.size() > 1 && library.version->series() < built->series())
    return Fault{if_older, fmt::format("is older than the build's {}", wanted)};
  return std::nullopt;
}

}  // namespace

Role role_of(std::string_view soname) {
  // Wheels that bundle a library put a hash in its name: libcudart-d0da41ae.so.11.0.
  const std::string_view stem = soname.substr(0, soname.find_first_of(".-"));
  if (stem == "libcuda") return Role::driver;
  if (stem == "libcudart") return Role::cudart;
  if (stem == "libcudnn") return Role::cudnn;
  return stem == "libnccl" ? Role::nccl : Role::other;
}

const Library* library_in_role(const Framework& framework, Role role) {
  if (!framework.linkage) return nullptr;
  const auto& all = framework.linkage->libraries;
  const auto found = std::ranges::find(all, role, [](const Library& library) { return role_of(library.soname); });
  return found == all.end() ? nullptr : &*found;
}

std::optional<Fault> fault_of(const Library& library, const Framework& framework, const Driver& driver) {
  const Role role = role_of(library.soname);
  if (role == Role::driver) return driver_library_fault(library, driver);
  if (!library.path) return missing_library(role, framework, driver);
  if (library.lacks) return Fault{CheckStatus::error, fmt::format("lacks {}, which is needed", *library.lacks)};
  if (library.broken) return Fault{CheckStatus::error, fmt::format("cannot be used: {}", *library.broken)};
  if (library.built_for_cuda && framework.cuda && library.built_for_cuda->part(0) != framework.cuda->part(0)) {
    return Fault{CheckStatus::warning, fmt::format("is for CUDA {}, and the build for CUDA {}",
                                                   library.built_for_cuda->part(0), framework.cuda->part(0))};
  }
  if (role == Role::cudart) return version_fault(library, framework.cuda, CheckStatus::warning);
  if (role == Role::cudnn) return version_fault(library, framework.cudnn, CheckStatus::error);
  if (role == Role::nccl) return version_fault(library, framework.nccl, CheckStatus::warning);
  return std::nullopt;
}

}  // namespace oomcast::doctor
