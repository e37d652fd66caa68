#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/finding.hpp"
#include "data/forecast.hpp"

namespace oomcast::analyzer {

/// Decides when a live job's cause is worth its lines on the terminal: with each raise to a warning or above, and
/// by itself when growth has become old or its cause has changed. Early growth is mostly a job's warm-up.
class CausePolicy {
 public:
  /// Must see every alert of the series whose cause it tells.
  bool goes_with(const SeriesId& series, const Alert& alert);

  void note_told(Seconds time, const std::vector<Finding>& findings);

  /// If so, the findings count as told.
  bool is_news(const Growth& growth, const std::vector<Finding>& findings);

 private:
  std::map<SeriesId, Level> levels_;
  std::optional<Finding> told_;
  Seconds told_at_{};
};

}  // namespace oomcast::analyzer
