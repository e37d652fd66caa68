// The cells of a CSV line, and the numbers and times in them.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/units.hpp"

namespace oomcast::ingest {

using Cells = std::vector<std::string_view>;

/// Splits `line` into trimmed, unquoted cells. A space as the delimiter means any run of blanks.
void split_cells(std::string_view line, char delimiter, Cells& cells);

/// Whether a cell says that there is no value: empty, `[N/A]`, `[Not Supported]`, `nan` and the like.
bool is_missing(std::string_view cell);

/// A size with or without its unit, in `bare` units without one. `decimal_comma` allows `1,5` for 1.5.
/// Numbers that read differently from country to country, such as `1,234`, are refused.
std::optional<Bytes> read_size(std::string_view cell, Bytes bare, bool decimal_comma);

std::optional<Seconds> read_seconds(std::string_view cell, bool decimal_comma);

/// Seconds since 1970 for nvidia-smi's `2025/03/30 19:24:56.821`, ISO 8601, or a number of seconds. The year must come
/// first. A time without a zone is read as UTC, since only differences matter.
std::optional<Seconds> read_timestamp(std::string_view cell, bool decimal_comma);

}  // namespace oomcast::ingest
