// Judges the facts about an environment. Nothing in this folder does I/O.
#pragma once

#include "doctor/facts.hpp"
#include "doctor/rules.hpp"

namespace oomcast::doctor {

struct Check {
  std::string id;
  CheckStatus status = CheckStatus::skipped;
  std::string detail;
  std::string advice;                 ///< Empty if there is nothing to do.
  std::vector<std::string> commands;  ///< Shell lines that carry out the advice.
};

/// Runs every check, always in the same order.
std::vector<Check> run_checks(const Facts& facts, const Rules& rules);

/// `driver` is libcuda.
enum class LibraryRole : std::uint8_t { driver, cudart, cudnn, nccl, other };

LibraryRole role_of(std::string_view soname);

struct LibraryFault {
  CheckStatus status = CheckStatus::error;
  std::string text;  ///< The rest of a sentence that starts with the library's name.
};

/// Why a library does not work with a framework. Both the checks and the search for a fix use this.
std::optional<LibraryFault> fault_of(const Library& library, const Framework& framework, const Driver& driver);

}  // namespace oomcast::doctor
