#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "data/model_scores.hpp"
#include "forecast/model/model.hpp"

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
class ModelFolder {
 public:
  explicit ModelFolder(const std::filesystem::path& home) : folder_(home / "models") {}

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

/// The models that a user has, and which of them is in use. What cannot be done throws `UserError`.
class ModelStore {
 public:
  explicit ModelStore(const std::filesystem::path& home) : shelf_(home) {}

  [[nodiscard]] const store::ModelFolder& shelf() const { return shelf_; }

  /// `name` is `active`, `candidate`, `built-in`, a file, or the start of one model's id.
  [[nodiscard]] forecast::SharedModel find(const std::string& name) const;

  [[nodiscard]] forecast::SharedModel by_id(const std::string& id) const;

  [[nodiscard]] std::vector<ModelInventory::ModelEntry> list() const;

  /// Stores a model, and has it run in the shadow of the active one. Returns it with its id.
  [[nodiscard]] forecast::SharedModel make_candidate(const forecast::Model& model) const;

  void promote(const forecast::Model& model) const;

  /// Undoes the last promotion. Returns the id of the model that is then active.
  [[nodiscard]] std::string roll_back() const;

 private:
  [[nodiscard]] std::string keep(const forecast::Model& model) const;

  store::ModelFolder shelf_;
};

}  // namespace oomcast::store
