#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/inventory.hpp"
#include "forecast/model/model.hpp"
#include "store/model_shelf.hpp"

namespace oomcast::monitor {

/// The models that a user has, and which of them is in use. What cannot be done throws `UserError`.
class Models {
 public:
  explicit Models(const std::filesystem::path& home) : shelf_(home) {}

  [[nodiscard]] const store::ModelShelf& shelf() const { return shelf_; }

  /// `name` is `active`, `candidate`, `built-in`, a file, or the start of one model's id.
  [[nodiscard]] forecast::SharedModel find(const std::string& name) const;

  [[nodiscard]] std::vector<Inventory::ModelEntry> list() const;

  /// Stores a model, and has it run in the shadow of the active one. Returns it with its id.
  [[nodiscard]] forecast::SharedModel make_candidate(const forecast::Model& model) const;

  void promote(const forecast::Model& model) const;

  /// Undoes the last promotion. Returns the id of the model that is then active.
  [[nodiscard]] std::string roll_back() const;

 private:
  [[nodiscard]] forecast::SharedModel by_id(const std::string& id) const;
  [[nodiscard]] std::string keep(const forecast::Model& model) const;

  store::ModelShelf shelf_;
};

}  // namespace oomcast::monitor
