#include <span>

#include "doctor/checks/families.hpp"
#include "doctor/library_faults.hpp"

namespace oomcast::doctor {
namespace {

std::string identity_of(const Library& library) {
  if (!library.path) return library.soname;
  return fmt::format("{} ({}{}{})", library.soname, library.version ? library.version->text + " at " : "",
                     *library.path, library.found_by.empty() ? "" : ", through " + library.found_by);
}

/// For a fault that no library on this machine mends.
std::string advice_without_mend(const Library& library, const Framework& framework) {
  if (framework.mend.is_late) return fmt::format("The search for a fitting one was cut short. {}", wait_longer);
  if (!library.found_by.empty()) return fmt::format("Take it out of {}, and run doctor again.", library.found_by);
  if (role_of(library.soname) == Role::driver) {
    return "Install the driver's own libraries. In a container, NVIDIA_DRIVER_CAPABILITIES must include compute.";
  }
  const std::string_view wheels =
      framework.opens_libraries_late ? "tensorflow[and-cuda]" : "torch again with its dependencies";
  return fmt::format("No fitting one was found{}. Install {}, or load the module that has it.",
                     library.relative ? ", only " + *library.relative : "", wheels);
}

/// Returns false if the library has no fault.
bool note_fault(const Library& library, const Framework& framework, const Driver& driver, Notes& notes) {
  const auto fault = fault_of(library, framework, driver);
  if (!fault) return false;
  const std::string detail = fmt::format("{}: {} {}", framework.name, identity_of(library), fault->text);
  if (std::ranges::count(framework.mend.sonames, library.soname) > 0) {
    notes.add(fault->status, detail, "The loader picks one that fits after this:", framework.mend.commands);
  } else {
    notes.add(fault->status, detail, advice_without_mend(library, framework));
  }
  return true;
}

void note_faultless(const Library& library, const Framework& framework, Notes& notes) {
  const std::string subject = fmt::format("{}: {}", framework.name, identity_of(library));
  if (!library.path) {
    notes.skip(subject + " is not found, and is not needed here");
  } else if (library.is_late) {
    notes.add(CheckStatus::skipped, subject + " did not give its version in time", std::string(wait_longer));
  } else {
    notes.ok(subject);
  }
}

/// The framework's libraries. If the loader did not list them, the check is skipped.
std::span<const Library> listed_libraries(const Framework& framework, Notes& notes) {
  if (framework.linkage && !framework.linkage->refusal) return framework.linkage->libraries;
  notes.skip(fmt::format("{}: the loader did not list its libraries", framework.name));
  return {};
}

void check_role(const Facts& facts, Role role, Notes& notes) {
  for (const Framework* framework : cuda_builds(facts, notes)) {
    if (listed_libraries(*framework, notes).empty()) continue;
    const Library* library = library_in_role(*framework, role);
    if (library == nullptr) {
      notes.ok(framework->name + " loads none: it is built in, or not used");
    } else if (!note_fault(*library, *framework, facts.driver, notes)) {
      note_faultless(*library, *framework, notes);
    }
  }
}

}  // namespace

void check_libcuda(const Case& given, Notes& notes) {
  if (given.facts.driver.gpus.empty()) {
    notes.skip("there is no GPU");
  } else {
    check_role(given.facts, Role::driver, notes);
  }
}

void check_libcudart(const Case& given, Notes& notes) { check_role(given.facts, Role::cudart, notes); }
void check_libcudnn(const Case& given, Notes& notes) { check_role(given.facts, Role::cudnn, notes); }
void check_libnccl(const Case& given, Notes& notes) { check_role(given.facts, Role::nccl, notes); }

void check_other_libraries(const Case& given, Notes& notes) {
  for (const Framework* framework : cuda_builds(given.facts, notes)) {
    if (framework->linkage && framework->linkage->refusal) {
      notes.fail(fmt::format("{}: the loader gives up: {}", framework->name, *framework->linkage->refusal),
                 "Install that library again, or take its folder out of LD_LIBRARY_PATH.");
    }
    int sound = 0;
    for (const Library& library : listed_libraries(*framework, notes)) {
      if (role_of(library.soname) == Role::other && !note_fault(library, *framework, given.facts.driver, notes))
        ++sound;
    }
    if (sound > 0 || notes.empty())
      notes.ok(fmt::format("{}: the other {} libraries are found", framework->name, sound));
  }
}

}  // namespace oomcast::doctor
