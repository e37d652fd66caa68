#include "ingest/log_reader.hpp"

#include <fmt/format.h>

#include "support/printers.hpp"
#include "support/scratch.hpp"

namespace oomcast::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Each reading as `name seconds used[/limit]`, with sizes in `unit`, and then each notice.
std::vector<std::string> read(std::string_view content, Bytes unit = Bytes(1), const ingest::LogOptions& options = {}) {
  const Scratch scratch;
  scratch.write("log.csv", content);
  const auto log = ingest::open_log(scratch.path("log.csv"), options);
  std::vector<std::string> seen;
  while (const Reading* reading = log->next()) {
    const Sample& sample = reading->sample;
    seen.push_back(fmt::format("{} {} {}{}", reading->series.name, sample.time.count(), sample.used / unit,
                               sample.limit ? fmt::format("/{}", *sample.limit / unit) : ""));
  }
  for (const std::string& notice : log->notices()) seen.push_back(notice);
  return seen;
}

std::string refusal(std::string_view content) {
  return refusal_of([&] { read(content); });
}

std::string utf16(std::string_view text, bool big_endian) {
  std::string wide = big_endian ? "\xfe\xff" : "\xff\xfe";
  for (const char c : text) wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return wide;
}

TEST(PlainSeries, ReadsTheSameHoweverItWasSaved) {
  const std::vector<std::string> forms{
      "t_s,used_bytes\n5,100\n6.5,200\n",
      "t_s,used_bytes\n5,100\n6.5,200",
      "\xef\xbb\xbft_s,used_bytes\r\n5,100\r\n6.5,200\r\n",
      "t_s,used_bytes\r5,100\r6.5,200\r",
      utf16("t_s,used_bytes\r\n5,100\r\n6.5,200\r\n", false),
      utf16("t_s,used_bytes\n5,100\n6.5,200\n", true),
      "t_s;used_bytes\n5;100\n6,5;200,0\n",
      "t_s\tused_bytes\n5\t1e2\n6.5\t200\n",
      "# t_s used_bytes\n5   100\n6.5 200\n",
      "My run, used_bytes over time\n\n\"T_S\", \"Used_Bytes\",\n\"5\", 100,\n,,\n# pause\n6.5,200,\n",
      "note,used_bytes,t_s\n\"a, b\",100,5\nt_s,used_bytes\n6.5,200\n"};
  for (const std::string& form : forms) EXPECT_THAT(read(form), ElementsAre("job 5 100", "job 6.5 200")) << form;
}

TEST(PlainSeries, CountsWhatItSkips) {
  EXPECT_THAT(read("t_s,used_bytes\n0,100\n1,NaN\n2\n3,1,000\n4,4000\n5,40"),
              ElementsAre("job 0 100", "job 4 4000",
                          "skipped 4 rows that have no value or the wrong number of cells, first at line 3"));
}

TEST(PlainSeries, TakesItsKindAndPeriodFromTheOptions) {
  EXPECT_THAT(read("used_bytes\n1\n2\n", Bytes(1), {.kind = Kind::gpu, .interval = 5s}),
              ElementsAre("gpu0 0 1", "gpu0 5 2"));
}

TEST(PlainSeries, NamesThePlaceAndTheCauseOfARefusal) {
  EXPECT_THAT(refusal(""), HasSubstr("log.csv is empty"));
  EXPECT_THAT(refusal("t_s,used_bytes\n"), HasSubstr("has no samples"));
  EXPECT_THAT(refusal("used_bytes\n1\n"), HasSubstr("--interval"));
  EXPECT_THAT(refusal("0,100\n1,200\n"), HasSubstr("--columns"));
  EXPECT_THAT(refusal("t_s,used_bytes\n0,lots\n"), HasSubstr("line 2: 'lots' is not a size"));
  EXPECT_THAT(refusal("t_s,used_bytes\n0,-5\n"), HasSubstr("line 2: '-5' is not a size"));
  EXPECT_THAT(refusal("t_s;used_bytes\n0;1,234\n"), HasSubstr("'1,234' is not a size"));
  EXPECT_THAT(refusal("t_s,used_bytes\n9,1\n8,1\n"), HasSubstr("line 3: time goes back from 9 s to 8 s"));
  EXPECT_THAT(refusal("\x1f\x8b\x08\x08"), HasSubstr("zcat"));
  EXPECT_THAT(refusal(std::string(3U << 20U, 'x')), HasSubstr("longer than 1 MiB"));
}

TEST(SmiQuery, ReadsEachGpuWithItsLimit) {
  EXPECT_THAT(read("timestamp, index, utilization.memory [%], memory.used [MiB], memory.total [MiB]\n"
                   "2025/12/31 23:59:59.500, 0, 90 %, 10 MiB, 100 MiB\n"
                   "2025/12/31 23:59:59.500, 3, 90 %, 20 MiB, 200 MiB\n"
                   "2026/01/01 00:00:01.000, 0, 90 %, [N/A], 100 MiB\n"
                   "2026/01/01 00:00:01.000, 3, 90 %, 21 MiB, 200 MiB\n",
                   1_MiB),
              ElementsAre("gpu0 0 10/100", "gpu3 0 20/200", "gpu3 1.5 21/200", HasSubstr("skipped 1 row")));
}

TEST(SmiQuery, GivesUtilisationAndTemperatureWhereTheyAreKnown) {
  const Scratch scratch;
  scratch.write("log.csv",
                "timestamp, utilization.memory [%], utilization.gpu [%], temperature.gpu, memory.used [MiB]\n"
                "2025/12/31 10:00:00, 5 %, 87 %, [N/A], 10 MiB\n"
                "2025/12/31 10:00:01, 5 %, [N/A], 64, 10 MiB\n");
  const auto log = ingest::open_log(scratch.path("log.csv"), {});
  const auto next = [&] {
    const auto [utilization, temperature] = log->next()->sample.activity;
    return std::pair(utilization.value_or(-1), temperature.value_or(-1));
  };
  EXPECT_THAT(next(), ::testing::Pair(87, -1));
  EXPECT_THAT(next(), ::testing::Pair(-1, 64));
}

TEST(SmiQuery, PrefersWhatIsFreeToTheTotal) {
  EXPECT_THAT(
      read("memory.total [MiB], memory.free [MiB], memory.used [MiB], timestamp\n100, 85, 10, 2025-03-30T01:00:00Z\n",
           1_MiB),
      ElementsAre("gpu0 0 10/95"));
}

TEST(SmiQuery, TellsGpusWithoutAnIndexByTheirRhythm) {
  EXPECT_THAT(read("timestamp, memory.used [MiB]\n2025/03/30 10:00:00.000, 1 MiB\n2025/03/30 10:00:00.002, 50 MiB\n"
                   "2025/03/30 10:00:05.000, 2 MiB\n2025/03/30 10:00:05.003, 50 MiB\n",
                   1_MiB),
              ElementsAre("gpu0 0 1", "gpu1 0.002 50", "gpu0 5 2", "gpu1 5.003 50", HasSubstr("read as 2 GPUs")));
}

TEST(SmiQuery, CountsOnThroughTheEndOfSummerTime) {
  EXPECT_THAT(read("timestamp, memory.used [MiB]\n2025/10/26 02:59:50, 1\n2025/10/26 02:00:00, 2\n", 1_MiB),
              ElementsAre("gpu0 0 1", "gpu0 10 2", HasSubstr("clock was set back at line 3")));
}

TEST(SmiQuery, TakesAMissingHeaderFromTheOptions) {
  EXPECT_THAT(read("1, 7\n1, 8\n", 1_MiB, {.interval = 2s, .columns = "index,memory.used"}),
              ElementsAre("gpu1 0 7", "gpu1 2 8"));
}

TEST(SmiQuery, RefusesToGuess) {
  EXPECT_THAT(refusal("timestamp, utilization.memory [%]\n2025/03/30 10:00:00, 5 %\n"),
              HasSubstr("bandwidth, not usage"));
  EXPECT_THAT(refusal("timestamp, memory.used [MiB]\n01/02/2025 10:00:00, 5\n"), HasSubstr("year first"));
  EXPECT_THAT(refusal("timestamp, memory.used [%]\n2025/03/30 10:00:00, 5\n"), HasSubstr("unit '%' is not a size"));
  EXPECT_THAT(
      refusal("timestamp, memory.used\n2025/03/30 10:00:02, 5\n2025/03/30 10:00:01, 5\n2025/03/30 10:00:00, 5\n"),
      HasSubstr("time goes back"));
}

}  // namespace
}  // namespace oomcast::test
