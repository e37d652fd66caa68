#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/forecast.hpp"
#include "core/profile.hpp"
#include "forecast/history.hpp"

namespace oomcast::forecast {

/// The place in a pattern's `lows` and `highs` of a job's age.
std::size_t stretch_at(Seconds age);

/// How far usage may differ between two runs that are alike.
Bytes margin_for(Bytes peak);

/// The pattern of one series, as it comes about.
class Sketch {
 public:
  /// `forecast` is what was thought of the series at that age, before any profile was asked.
  void add(Seconds age, const Sample& sample, const Forecast& forecast);

  /// The lowest usage since the stretch before that of `age`. There must have been a sample.
  [[nodiscard]] Bytes lowest_since(Seconds age) const;

  /// Empty unless usage has come to rest for long enough to show that it does not leak.
  [[nodiscard]] std::optional<MemoryPattern> pattern() const;

  [[nodiscard]] bool is_too_short() const;

 private:
  std::vector<Bytes> lows_;
  std::vector<Bytes> highs_;
  History history_;
  Seconds age_{};
  Seconds last_growth_{};
  Seconds outlasted_at_{};  ///< The age at which all growth has been over for as long as it lasted.
};

}  // namespace oomcast::forecast
