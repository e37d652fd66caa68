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

/// The id of the model that is built into the running oomcast. After an upgrade, it means the new built-in model.
inline constexpr std::string_view built_in_id = "built-in";

struct ModelRoles {
  std::string active{built_in_id};
  std::optional<std::string> candidate;
  std::optional<std::string> worse;  ///< The last model that tuning found worse than the active one.
  std::vector<std::string> earlier;  ///< The models that were active before, oldest first.
  std::string tuned_through;         ///< The latest run that tuning has seen.

  friend bool operator==(const ModelRoles&, const ModelRoles&) = default;
};

/// The user's models. The folder has a file for each model, named by its id, and one file with their roles. No model is
/// ever deleted. A function that cannot do its work throws `UserError`.
class ModelStore {
 public:
  explicit ModelStore(const std::filesystem::path& home) : folder_(home / "models") {}

  [[nodiscard]] ModelRoles roles() const;
  void set_roles(const ModelRoles& roles) const;

  /// Keeps other tunings out for as long as the result is open. The result is closed if a tuning is already running.
  [[nodiscard]] Descriptor lock_for_tuning() const;

  /// `name` is `active`, `candidate`, `built-in`, a file, or the start of one model's id.
  [[nodiscard]] forecast::SharedModel find(const std::string& name) const;

  [[nodiscard]] forecast::SharedModel by_id(const std::string& id) const;

  [[nodiscard]] std::vector<ModelInventory::ModelEntry> list() const;

  /// Stores a model, and makes it the candidate, which runs beside the active one. Returns it with its id.
  [[nodiscard]] forecast::SharedModel make_candidate(const forecast::Model& model) const;

  void promote(const forecast::Model& model) const;

  /// Undoes the last promotion. Returns the id of the model that is then active.
  [[nodiscard]] std::string roll_back() const;

 private:
  [[nodiscard]] std::filesystem::path path_of(const std::string& id) const;
  [[nodiscard]] std::vector<std::string> stored_ids() const;

  /// Returns the id.
  [[nodiscard]] std::string save(const forecast::Model& model) const;

  std::filesystem::path folder_;
};

}  // namespace oomcast::store
