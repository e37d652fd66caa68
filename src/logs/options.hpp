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

/// The most GPUs that a table can hold if its rows do not say which GPU they are about. Few machines have more.
inline constexpr std::size_t most_unlabelled_gpus = 16;

/// The unit of a column.
struct Unit {
  Bytes size;  ///< Zero for percent.

  [[nodiscard]] bool is_percent() const { return size == Bytes(); }
};

/// What the user says about a log, where the log does not say it.
struct LogOptions {
  std::optional<Kind> kind;         ///< What a column measures if its name does not say, and what `limit` is for.
  std::optional<Bytes> limit;       ///< Replaces the file's own limit. A percentage is a share of this.
  std::optional<Seconds> interval;  ///< The sampling period, for a file without times.
  std::string columns;              ///< The header, for a file without one.
  std::vector<std::string> usage;   ///< The columns to read as usage. If empty, their names decide.
  std::string time;                 ///< The column to read as the time. If empty, names and values decide.
  std::optional<Unit> unit;         ///< For columns that state no unit, or an ambiguous one such as MB.
  std::optional<char> decimal_mark;
  std::optional<DateOrder> date_order;
  std::optional<std::size_t> gpus;  ///< The number of GPUs, for a table whose rows do not say which they are about.
  std::string encoding = "UTF-8";   ///< For a file without a byte-order mark.
};

}  // namespace oomcast::logs
