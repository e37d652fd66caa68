#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/descriptor.hpp"

namespace oomcast::store {

/// Stands for the model of whichever oomcast is running, so that an upgrade brings its own.
inline constexpr std::string_view built_in_id = "built-in";

struct ModelRoles {
  std::string active{built_in_id};
  std::optional<std::string> candidate;
  std::optional<std::string> worse;  ///< The last model that tuning found worse than the active one.
  std::vector<std::string> earlier;  ///< What was active before, oldest first.
  std::string tuned_through;         ///< The latest run that tuning has seen.

  friend bool operator==(const ModelRoles&, const ModelRoles&) = default;
};

/// The folder of models: a file for each, named by its id, and one that gives their roles. Nothing is ever deleted.
class ModelShelf {
 public:
  explicit ModelShelf(const std::filesystem::path& home) : folder_(home / "models") {}

  [[nodiscard]] std::filesystem::path path_of(const std::string& id) const;
  [[nodiscard]] std::vector<std::string> ids() const;

  /// Throws `UserError` if their file is unreadable, damaged or of a later version.
  [[nodiscard]] ModelRoles roles() const;
  void set_roles(const ModelRoles& roles) const;

  /// Keeps other tunings out for as long as the result is open. Empty if one is under way.
  [[nodiscard]] Descriptor lock_for_tuning() const;

 private:
  std::filesystem::path folder_;
};

}  // namespace oomcast::store
