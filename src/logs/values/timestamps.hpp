// Dates and times of day, as tools, spreadsheets and different countries write them.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "logs/options.hpp"
#include "logs/remarks.hpp"

namespace oomcast::logs {

struct Timestamp {
  /// The two readings of the date. They differ only where day and month can be swapped, as in 01/02/2025. Both are
  /// empty if there is no date.
  std::optional<std::chrono::sys_days> day_first;
  std::optional<std::chrono::sys_days> month_first;
  /// Since midnight, in UTC if an offset is given. Without a date it may be an elapsed time, and exceed a day.
  std::optional<Seconds> time;
  bool lacks_seconds = false;

  [[nodiscard]] bool has_date() const { return day_first || month_first; }
};

/// Parses the timestamps of one column. The date library is too slow to call for each row, so the parser keeps the
/// column's date format and its last date, and calls the library only when the text around the time of day changes.
class TimestampParser {
 public:
  /// Reads `2025/03/30 19:24:56.821`, ISO 8601, `Sun Mar 30 19:24:56 2025`, `3/30/25 7:24 PM`, `30.03.2025`,
  /// `20250330_192456`, `2025年3月30日 19:24:56`, `19:24:56`, `1 day, 2:03:04` and similar spellings. A plain number is
  /// not a timestamp.
  std::optional<Timestamp> parse(std::string_view text);

 private:
  /// What the text around a time of day says.
  struct DatePart {
    Timestamp date;
    std::chrono::days elapsed{};  ///< The days of `1 day, 2:03:04`.
    std::optional<bool> is_afternoon;
  };

  std::optional<Timestamp> parse_with_time(std::string_view text, std::size_t colon);
  std::optional<DatePart> parse_date(std::string_view before, std::string_view after, bool has_time);

  std::size_t format_ = 0;  ///< An index into the table of date formats.
  std::string before_;      ///< The text before and after the last time of day.
  std::string after_;
  std::optional<DatePart> date_part_ = DatePart{{}, {}, {}};  ///< What that text says. Empty if it is not a date.
};

inline std::optional<Timestamp> parse_timestamp(std::string_view text) { return TimestampParser().parse(text); }

/// Turns the timestamps of one log into seconds. It works out from the log whether the day or the month comes first,
/// and counts the midnights in a log that has no dates.
class TimestampReader {
 public:
  TimestampReader(std::optional<DateOrder> order, Remarks& remarks) : order_(order), remarks_(&remarks) {}

  /// Seconds since 1970, or since an arbitrary day if the log does not settle the date. Empty if `text` is not a
  /// timestamp. Throws `UserError` if the order of day and month matters and is unknown, or `text` contradicts it.
  std::optional<Seconds> read(std::string_view text, std::int64_t line);

  /// A copy for looking ahead, which adds no notices.
  [[nodiscard]] TimestampReader quiet_copy() const;

 private:
  struct AmbiguousDate {
    std::chrono::sys_days day_first;
    std::chrono::sys_days month_first;
  };

  std::optional<std::chrono::sys_days> day_of(const Timestamp& stamp, std::int64_t line);

  TimestampParser parser_;
  std::optional<DateOrder> order_;
  Remarks* remarks_;
  bool is_quiet_ = false;
  std::optional<AmbiguousDate> first_;  ///< The first date, if the order was unknown then. It was read day first.
  std::chrono::days midnights_{};
  Seconds last_time_{};
};

/// A number of seconds above this, which is the year 2001, is a Unix time and not an elapsed time.
inline constexpr double earliest_unix_time = 1e9;

/// `count` of `unit`. A count that is too large for seconds is read as milli-, micro- or nanoseconds since 1970.
Seconds from_count(double count, Seconds unit);

}  // namespace oomcast::logs
