#include "report/text/text_chart.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"
#include "base/units.hpp"

namespace oomcast::report {
namespace {

/// Without a leak, the top of the chart is at least this many times the peak, so that the chart does not look full.
constexpr double least_headroom = 1.25;

/// From an empty cell to a full one.
constexpr std::array block_glyphs = name_list(" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█");
constexpr std::array ascii_glyphs = name_list(" ", "_", ".", "-", "=", "#");

}  // namespace

TextScale TextScale::of(std::span<const Bytes> values, bool leaks) {
  if (values.empty()) return {};
  const Bytes highest = std::ranges::max(values);
  if (leaks) {
    // Leave out the start-up (the first tenth) and the fall at exit. Either would make the leak look flat.
    auto leak = values.subspan(values.size() / 10);
    while (leak.size() > 1 && leak.back() <= leak[leak.size() - 2]) leak = leak.first(leak.size() - 1);
    return {std::ranges::min(leak), highest};
  }
  return {Bytes(), Bytes(std::exp2(std::ceil(std::log2(std::max(least_headroom * highest.count(), 1.0)))))};
}

std::vector<std::string> bar_rows(std::span<const Bytes> values, TextScale scale, int height, bool has_unicode) {
  using Glyphs = std::span<const std::string_view>;
  const Glyphs glyphs = has_unicode ? Glyphs(block_glyphs) : Glyphs(ascii_glyphs);
  const auto per_row = std::ssize(glyphs) - 1;
  std::vector<std::string> rows(static_cast<std::size_t>(std::max(height, 0)));
  for (const Bytes value : values) {
    const double share = scale.top > scale.bottom ? (value - scale.bottom) / (scale.top - scale.bottom) : 0;
    // The lowest value still leaves a mark.
    auto left = 1 + std::lround(std::clamp(share, 0.0, 1.0) * static_cast<double>((height * per_row) - 1));
    for (auto row = rows.rbegin(); row != rows.rend(); ++row, left -= per_row)
      *row += glyphs[static_cast<std::size_t>(std::clamp<long>(left, 0, per_row))];
  }
  return rows;
}

std::vector<std::string> chart_rows(std::span<const Bytes> values, Seconds span, bool leaks, int height,
                                    bool has_unicode) {
  const TextScale scale = TextScale::of(values, leaks);
  std::vector<std::string> rows = bar_rows(values, scale, height, has_unicode);
  for (std::string& row : rows) {
    std::string label = &row == &rows.back() ? format_size(scale.bottom) : "";
    if (&row == &rows.front()) label = format_size(scale.top);
    row.erase(row.find_last_not_of(' ') + 1);
    row = fmt::format("{:>{}} {}{}", label, chart_margin - 2, has_unicode ? "│" : "|", row);
  }
  rows.push_back(fmt::format("{:{}}0{:>{}}", "", chart_margin, format_duration(span),
                             std::max<std::size_t>(values.size(), 2) - 1));
  return rows;
}

std::string chart_lines(const Report& report, const Resource& resource, bool has_unicode) {
  constexpr std::size_t fewest_chart_points = 8;
  constexpr std::size_t columns = 56;
  constexpr int height = 4;
  const auto curve = report.curve_of(resource.series.id);
  if (!curve || curve->points().size() < fewest_chart_points) return {};
  std::string text;
  for (const std::string& row : chart_rows(highs_of(*curve, columns), curve->last_sample().time - curve->start(),
                                           resource.forecast.verdict == Verdict::leak, height, has_unicode))
    text += "  " + row + "\n";
  return text;
}

std::vector<Bytes> in_columns(std::span<const Bytes> values, std::size_t count) {
  std::vector<Bytes> columns;
  for (std::size_t column = 0; column < count && !values.empty(); ++column) {
    const std::size_t first = column * values.size() / count;
    const std::size_t end = std::max((column + 1) * values.size() / count, first + 1);
    columns.push_back(std::ranges::max(values.subspan(first, end - first)));
  }
  return columns;
}

}  // namespace oomcast::report
