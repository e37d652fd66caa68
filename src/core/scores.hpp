// How well forecasters did on traces whose ending is known. docs/model.md defines the measures.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/units.hpp"

namespace oomcast {

struct Score {
  std::string name;
  int leaks = 0;
  int caught = 0;
  int healthy = 0;
  int false_alerts = 0;
  std::optional<Seconds> lead;       ///< The median, over the leaks that were caught.
  std::optional<double> time_error;  ///< Likewise, as a share of the time that was really left.
  std::optional<double> coverage;    ///< How often the interval held the truth.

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

/// The forecast of the next five minutes' usage, while memory leaks.
struct PathScore {
  double error = 0;     ///< The mean, in headrooms.
  double rise = 0;      ///< The forecast rise over the real one. Under 1, the forecast lags.
  double coverage = 0;  ///< How often the band held the truth.
};

struct Evaluation {
  std::string model;
  int traces = 0;  ///< Zero if they were generated.
  std::vector<Score> scores;
  std::optional<PathScore> paths;
};

/// A candidate beside the active model, on one set of traces.
struct Contest {
  std::string traces;
  Score active;
  Score candidate;
  bool is_no_worse = false;
};

inline bool wins_all(const std::vector<Contest>& contests) {
  return std::ranges::all_of(contests, &Contest::is_no_worse);
}

}  // namespace oomcast
