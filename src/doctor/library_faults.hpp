// Whether a library suits a framework. The checks report by this, and the search for a mend steers by it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "doctor/check.hpp"
#include "doctor/facts.hpp"

namespace oomcast::doctor {

/// `driver` is libcuda.
enum class Role : std::uint8_t { driver, cudart, cudnn, nccl, other };

Role role_of(std::string_view soname);

/// The first of a framework's libraries that has `role`, or null.
const Library* library_in_role(const Framework& framework, Role role);

struct Fault {
  CheckStatus status = CheckStatus::error;
  std::string text;  ///< To follow the library's name.
};

std::optional<Fault> fault_of(const Library& library, const Framework& framework, const Driver& driver);

}  // namespace oomcast::doctor
