#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/translator.hpp"
#include "data/series.hpp"

namespace oomcast::prometheus {

struct Metric {
  std::string_view name;
  std::string_view help;

  [[nodiscard]] bool is_counter() const { return name.ends_with("_total"); }
};

/// In any order. One with an empty value is left out.
using LabelList = std::vector<std::pair<std::string_view, std::string_view>>;

using TakeMeasure = std::function<void(const Metric&, const LabelList&, double)>;

/// Hands each of a set of measures to its argument.
using Measures = std::function<void(const TakeMeasure&)>;

/// One series in the answer to a query.
struct TimeSeries {
  struct Point {
    Moment time;
    double value = 0;
  };

  Labels labels;
  std::vector<Point> points;  ///< In order of time.

  /// The label as the exporter gave it, which a scrape may have renamed to make room for its own. Empty if missing.
  [[nodiscard]] std::string label(const std::string& name) const {
    auto found = labels.find("exported_" + name);
    if (found == labels.end()) found = labels.find(name);
    return found != labels.end() ? found->second : "";
  }
};

inline constexpr const char* exposition_type = "text/plain; version=0.0.4; charset=utf-8";

/// The text that a scrape gets.
std::string exposition(const Measures& measures);

}  // namespace oomcast::prometheus
