// The flags that say what a memory log does not.
#pragma once

#include "cli/options.hpp"
#include "ingest/options.hpp"

namespace oomcast::cli {

namespace log_flag {
inline constexpr Flag limit{flag::limit.name, flag::limit.value, "Forecast against this limit (24GiB, 500M, or bytes)"};
inline constexpr Flag interval{flag::interval.name, flag::interval.value, "Time between rows, for a log without times"};
inline constexpr Flag unit{"--unit", "UNIT", "Of usage, for a log that states none: bytes, MiB, GB, %"};
inline constexpr Flag usage{"--usage", "COLUMN", "Read this column as memory usage; may be repeated", true};
inline constexpr Flag time{"--time", "COLUMN", "Read this column as the time"};
inline constexpr Flag columns{"--columns", "LIST", "Column names, for a log without a header"};
inline constexpr Flag gpus{"--gpus", "COUNT", "How many GPUs take turns, in a log without an index"};
inline constexpr Flag decimal{"--decimal", "point|comma", "The decimal mark, where 1,234 may be read in two ways"};
inline constexpr Flag date_order{"--date-order", "dmy|mdy", "How to read 01/02/2025"};
}  // namespace log_flag

ingest::LogOptions log_options(const Arguments& arguments);

}  // namespace oomcast::cli
