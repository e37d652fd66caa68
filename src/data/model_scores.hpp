// How well forecasters did on traces whose ending is known. docs/model.md defines the measures.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "base/units.hpp"
#include "data/profile.hpp"

namespace oomcast {

struct Score {
  std::string name;
  int leaks = 0;
  int caught = 0;
  int healthy = 0;
  int false_alerts = 0;
  std::optional<Seconds> lead;       ///< The median, over the leaks that were caught.
  std::optional<double> time_error;  ///< The median error, as a share of the time that was really left.
  std::optional<double> coverage;    ///< How often the interval contained the true time left.

  [[nodiscard]] std::optional<double> caught_share() const { return share(caught, leaks); }
  [[nodiscard]] std::optional<double> false_share() const { return share(false_alerts, healthy); }

  [[nodiscard]] std::optional<double> accuracy() const {
    if (leaks == 0 || healthy == 0) return std::nullopt;
    return (1.0 * caught / leaks + 1 - 1.0 * false_alerts / healthy) / 2;
  }

 private:
  static std::optional<double> share(int part, int whole) {
    return whole > 0 ? std::optional(1.0 * part / whole) : std::nullopt;
  }
};

/// The quality of the predicted usage over the next five minutes, while memory leaks.
struct PathScore {
  double error = 0;     ///< The mean error, in headrooms.
  double rise = 0;      ///< The predicted rise divided by the real one. Below 1, the prediction lags.
  double coverage = 0;  ///< How often the predicted band contained the real usage.
};

struct Evaluation {
  std::string model;
  int traces = 0;  ///< Zero if the traces were generated.
  std::vector<Score> scores;
  std::optional<PathScore> paths;
};

/// A candidate compared with the active model, on one set of traces.
struct ModelComparison {
  std::string traces;
  Score active;
  Score candidate;
  bool is_no_worse = false;
};

inline bool is_no_worse_on_all(const std::vector<ModelComparison>& comparisons) {
  return std::ranges::all_of(comparisons, &ModelComparison::is_no_worse);
}

// What `oomcast model list` shows.

/// `previous` is what a rollback makes active.
enum class ModelRole : std::uint8_t { active, candidate, previous, unused };
template <>
inline constexpr auto names<ModelRole> = name_list("active", "candidate", "previous", "unused");

struct ModelInventory {
  struct ModelEntry {
    std::string id;
    ModelRole role = ModelRole::unused;
    std::string file;  ///< Empty for the built-in one.
    std::string origin;
    std::string problem;  ///< Why the model cannot be used, if it cannot.
  };

  struct ProfileEntry {
    Profile profile;
    std::string file;
  };

  std::vector<ModelEntry> models;
  std::vector<ProfileEntry> profiles;
};

}  // namespace oomcast
