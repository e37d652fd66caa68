// What `doctor` finds.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/names.hpp"

namespace oomcast::doctor {

/// From the least pressing to the most.
enum class CheckStatus : std::uint8_t { ok, skipped, warning, error };

struct Check {
  std::string id;
  CheckStatus status = CheckStatus::skipped;
  std::string detail;
  std::string advice;                 ///< Empty if there is nothing to do.
  std::vector<std::string> commands;  ///< Shell lines that carry out the advice.
};

}  // namespace oomcast::doctor

template <>
inline constexpr auto oomcast::names<oomcast::doctor::CheckStatus> = name_list("ok", "skipped", "warning", "error");
