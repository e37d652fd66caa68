// What `oomcast model list` shows.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/names.hpp"
#include "core/profile.hpp"

namespace oomcast {

/// `previous` is what a rollback makes active.
enum class ModelRole : std::uint8_t { active, candidate, previous, unused };
template <>
inline constexpr auto names<ModelRole> = name_list("active", "candidate", "previous", "unused");

struct Inventory {
  struct ModelEntry {
    std::string id;
    ModelRole role = ModelRole::unused;
    std::string file;  ///< Empty for the built-in one.
    std::string origin;
    std::string problem;  ///< Why it cannot be used.
  };

  struct ProfileEntry {
    Profile profile;
    std::string file;
  };

  std::vector<ModelEntry> models;
  std::vector<ProfileEntry> profiles;
};

}  // namespace oomcast
