#include <gmock/gmock.h>

#include "logs/values/amounts.hpp"
#include "logs/values/timestamps.hpp"

namespace oomcast::test {
namespace {

double number_in(std::string_view cell, char mark = '.') {
  return logs::read_amount(cell, mark).value_or(logs::Amount{-1}).number;
}

/// Seconds since 1970, or -1.
double moment_of(std::string_view text, std::optional<DateOrder> order = std::nullopt) {
  logs::Remarks remarks("log");
  return logs::TimestampReader(order, remarks).read(text, 1).value_or(-1s).count();
}

TEST(Amounts, AreReadAsEachCountryWritesThem) {
  for (const char* const cell : {"1234567.5", "1,234,567.5", "1.234.567,5", "1 234 567,5", "1'234'567.5", "12,34,567.5",
                                 "1.2345675E+06", "+1234567,5", "1\u202f234\u202f567,5 MiB"})
    EXPECT_EQ(number_in(cell), 1234567.5) << cell;
  for (const char* const cell : {"", "MiB", "1,23,4", "1..2", "1 2", "0x10", "1e999"})
    EXPECT_EQ(number_in(cell), -1) << cell;
}

TEST(Amounts, ReportWhenTheyCanBeReadInTwoWays) {
  EXPECT_EQ(number_in("1,234", ','), 1.234);
  EXPECT_EQ(number_in("1,234", '.'), 1234);
  EXPECT_EQ(logs::read_amount("1,234").value_or(logs::Amount()).ambiguous_mark, ',');
  EXPECT_EQ(logs::read_amount("0,234").value_or(logs::Amount()).shown_mark, ',');
}

TEST(Timestamps, AgreeInEverySpelling) {
  for (const char* const text :
       {"2025/03/30 19:24:56", "2025-03-30T19:24:56Z", "2025-03-30T21:24:56+02:00", "Sun Mar 30 19:24:56 2025",
        "3/30/25 7:24:56 PM", "30/03/2025 19:24:56", "30.03.2025 19:24:56", "20250330_192456", "2025-03-30_19-24-56",
        "2025年3月30日 下午7:24:56", "March 30th, 2025 at 7:24:56 pm", "30-Mar-2025 19:24:56,000", "30-MAR-25 19:24:56",
        "2025-Mar-30 12:24:56 GMT-0700"})
    EXPECT_EQ(moment_of(text), 1743362696) << text;
  for (const char* const text : {"1743362696", "2025-02-30 10:00:00", "10:61:00", "cuda:0", "12:30", "1.2.3", "3/30"})
    EXPECT_EQ(moment_of(text), -1) << text;
}

TEST(Timestamps, MayChangeTheirDateAndTheirFormatWithinAColumn) {
  logs::Remarks remarks("log");
  logs::TimestampReader column(std::nullopt, remarks);
  for (const char* const text : {"2025-09-29 11:00:00", "2025-09-29 11:00:01", "2025-09-30 11:00:01", "not at 11:00:02",
                                 "9/30/25 11:00:03 AM", "9/30/25 11:00:03 PM", "Sept 30 2025 23:00:04", "23:00:05"})
    EXPECT_EQ(column.read(text, 1).value_or(-1s).count(), moment_of(text)) << text;
  EXPECT_EQ(moment_of("Sept 30 2025"), moment_of("2025-09-30"));
}

TEST(Timestamps, FollowTheOrderThatIsGiven) {
  EXPECT_EQ(moment_of("01/02/2025 00:00:00", DateOrder::dmy), moment_of("2025-02-01"));
  EXPECT_EQ(moment_of("01/02/2025 00:00:00", DateOrder::mdy), moment_of("2025-01-02"));
}

}  // namespace
}  // namespace oomcast::test
