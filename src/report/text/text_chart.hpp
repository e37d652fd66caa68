// Curves drawn in characters.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/report.hpp"

namespace oomcast::report {

struct TextScale {
  Bytes bottom;
  Bytes top;

  /// A leak fills the whole height, because it may be small compared with the memory already in use. Any other curve is
  /// drawn from zero, so that noise looks small.
  static TextScale of(std::span<const Bytes> values, bool leaks);
};

/// A column of `height` characters for each value, top row first. One row is a sparkline.
std::vector<std::string> bar_rows(std::span<const Bytes> values, TextScale scale, int height, bool has_unicode);

/// Bars with axes: sizes in `chart_margin` columns on the left, and the duration `span` on a line below.
std::vector<std::string> chart_rows(std::span<const Bytes> values, Seconds span, bool leaks, int height,
                                    bool has_unicode);
inline constexpr int chart_margin = 11;

/// A small chart of a resource, in indented lines. Empty if there are too few samples for one.
std::string chart_lines(const Report& report, const Resource& resource, bool has_unicode);

/// Resamples `values` to `count` columns. Each column has the highest of the values that it covers.
std::vector<Bytes> in_columns(std::span<const Bytes> values, std::size_t count);

}  // namespace oomcast::report
