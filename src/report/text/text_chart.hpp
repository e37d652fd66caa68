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

  /// A leak fills the height, since it may sit on a large base. All else starts from zero, so that noise looks small,
  /// and has room above it, so that it does not look full.
  static TextScale of(std::span<const Bytes> values, bool leaks);
};

/// A column of `height` characters for each value, top row first. One row is a sparkline.
std::vector<std::string> bar_rows(std::span<const Bytes> values, TextScale scale, int height, bool has_unicode);

/// The same with sizes on the left, and a line below that says how long it took. The labels take `chart_margin`
/// columns.
std::vector<std::string> chart_rows(std::span<const Bytes> values, Seconds span, bool leaks, int height,
                                    bool has_unicode);
inline constexpr int chart_margin = 11;

/// A small chart of a resource, in indented lines. Empty if there are too few samples for one.
std::string chart_lines(const Report& report, const Resource& resource, bool has_unicode);

/// `values` in `count` columns, each the highest that it stands for.
std::vector<Bytes> in_columns(std::span<const Bytes> values, std::size_t count);

}  // namespace oomcast::report
