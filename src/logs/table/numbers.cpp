#include "logs/table/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "logs/columns/habits.hpp"

namespace oomcast::logs {
namespace {

void revise_role(Column& column, const std::vector<std::string_view>& cells, bool is_from_grafana) {
  Meaning& meaning = column.meaning;
  if (meaning.is_exact) return;
  // A total that keeps moving is a sum of what is used.
  const bool moves = cells.size() >= 8 && 4 * count_distinct(cells) > cells.size();
  if (meaning.role == Role::total && moves && contains(lowercase(column.name), "total")) meaning.role = Role::usage;
  // A legend is the name of a pod or the like, whatever words it has.
  const auto first = cells.empty() ? std::nullopt : read_amount(cells.front());
  if (is_from_grafana && meaning.role == Role::unrelated && first && first->unit.ends_with('B'))
    meaning.role = Role::unknown;
}

}  // namespace

Numbers::Numbers(const Header& header, const Excerpt& excerpt, Feed& feed)
    : remarks_(&feed.remarks()),
      marks_(header.columns.size(), feed.options().decimal_mark),
      is_point_in_doubt_(header.delimiter == ';') {
  const auto only = [](const std::set<char>& marks) {
    return marks.size() == 1 ? std::optional(*marks.begin()) : std::nullopt;
  };
  std::set<char> in_file;
  for (std::size_t column = 0; column < marks_.size(); ++column) {
    std::set<char> in_column;
    for (const std::string_view cell : excerpt.cells_of(column)) {
      if (const auto mark = read_amount(cell).value_or(Amount()).shown_mark) in_column.insert(*mark);
    }
    if (!marks_[column]) marks_[column] = only(in_column);
    in_file.merge(in_column);
  }
  for (auto& mark : marks_) {
    if (!mark) mark = only(in_file);
  }
}

std::optional<Amount> Numbers::read(std::size_t column, std::string_view cell, std::int64_t line) const {
  const auto amount = read_amount(cell, marks_[column].value_or('.'));
  if (amount && amount->doubtful_mark && !marks_[column] && (amount->doubtful_mark == ',' || is_point_in_doubt_)) {
    throw remarks_->error(line, fmt::format("{} may have a decimal mark or a thousands separator; say which the file's "
                                            "decimal mark is, with --decimal point or --decimal comma",
                                            excerpt(cell)));
  }
  return amount;
}

void learn_units(std::vector<Column>& columns, const Excerpt& excerpt) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    Meaning& meaning = columns[i].meaning;
    const auto cells = excerpt.cells_of(i);
    bool has_number = cells.empty() && meaning.role != Role::unknown;
    for (const std::string_view cell : cells) {
      const auto amount = read_amount(cell);
      has_number = has_number || amount;
      const auto unit = amount ? unit_named(amount->unit) : std::nullopt;
      // Percent beside a name of bytes, or the reverse, is left for the row to be rejected.
      if (!unit || (meaning.unit && !meaning.is_loose)) continue;
      meaning.unit = unit;
      meaning.is_loose = unit->size != unit_named(amount->unit, true).value_or(*unit).size;
    }
    if (!has_number && meaning.role == Role::unknown) meaning.role = Role::unrelated;
    revise_role(columns[i], cells, columns.front().name == "Time");
  }
}

}  // namespace oomcast::logs
