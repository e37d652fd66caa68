#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data/series.hpp"

namespace oomcast {

enum class DateOrder : std::uint8_t { dmy, mdy };
template <>
inline constexpr auto names<DateOrder> = name_list("dmy", "mdy");

}  // namespace oomcast

namespace oomcast::logs {

/// The unit of a column.
struct Unit {
  Bytes size;  ///< Zero for percent.

  [[nodiscard]] bool is_percent() const { return size == Bytes(); }
};

/// What a file may not say about itself.
struct LogOptions {
  std::optional<Kind> kind;         ///< What a column measures if its name does not say, and what `limit` is for.
  std::optional<Bytes> limit;       ///< In place of the file's own, and what a percentage is of.
  std::optional<Seconds> interval;  ///< The sampling period, for a file without times.
  std::string columns;              ///< The header, for a file without one.
  std::vector<std::string> usage;   ///< The columns to read, in place of those whose names speak of memory.
  std::string time;                 ///< The column of times, likewise.
  std::optional<Unit> unit;         ///< Of columns that state none, or only MB or the like.
  std::optional<char> decimal_mark;
  std::optional<DateOrder> date_order;
  std::optional<std::size_t> gpus;  ///< How many take turns, in a table whose rows do not say which they are about.
};

}  // namespace oomcast::logs
