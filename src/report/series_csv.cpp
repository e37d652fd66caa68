#include "report/series_csv.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace oomcast::report {

std::string csv_cell(std::string_view text) {
  constexpr std::string_view formula_marks = "=+-@";
  std::string cell;
  // Where the list separator is a semicolon, a spreadsheet begins a new cell after one, quoted or not.
  bool begins_cell = true;
  for (const char c : printable(text)) {
    if (begins_cell && formula_marks.find(c) != std::string_view::npos) cell += '\'';
    cell += c;
    begins_cell = c == ';' || (begins_cell && (c == ' ' || c == '"'));
  }
  return cell.find_first_of(",;\"") == std::string::npos ? cell : "\"" + replaced(cell, "\"", "\"\"") + "\"";
}

std::string csv_row(const Reading& reading) {
  const auto& [series, sample] = reading;
  return fmt::format("{:.3f},{},{},{},{},{},{}\n", sample.time.count(), csv_cell(series.id.name()),
                     sample.used.rounded(), sample.highest().rounded(),
                     sample.limit ? std::to_string(sample.limit->rounded()) : "",
                     sample.step ? std::to_string(*sample.step) : "", csv_cell(sample.phase));
}

}  // namespace oomcast::report
