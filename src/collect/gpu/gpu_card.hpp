#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/units.hpp"

namespace oomcast::collect {

/// A GPU or MIG instance, as the driver last described it.
struct GpuCard {
  std::string name;
  std::string uuid;
  std::string model;
  std::optional<Bytes> free;
  std::map<int, Bytes> held;  ///< By each of the job's processes that the driver lists.
  std::optional<Bytes> used;  ///< By all processes, the job's or not.
};

}  // namespace oomcast::collect
