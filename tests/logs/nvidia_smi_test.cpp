#include <fmt/ranges.h>

#include <set>

#include "support/memory_logs.hpp"

namespace oomcast::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(SmiQuery, ReadsEachGpuWithItsLimit) {
  EXPECT_THAT(read_all("timestamp, index, utilization.memory [%], memory.used [MiB], memory.total [MiB]\n"
                       "2025/12/31 23:59:59.500, 0, 90 %, 10 MiB, 100 MiB\n"
                       "2025/12/31 23:59:59.500, 3, 90 %, 20 MiB, 200 MiB\n"
                       "2026/01/01 00:00:01.000, 0, 90 %, [N/A], 100 MiB\n"
                       "2026/01/01 00:00:01.000, 3, 90 %, 21 MiB, 200 MiB\n"),
              ElementsAre("gpu0 0 10/100", "gpu3 0 20/200", "gpu3 1.5 21/200", HasSubstr("skipped 1 row")));
}

TEST(SmiQuery, GivesUtilisationAndTemperatureWhereTheyAreKnown) {
  const std::string log =
      "timestamp, utilization.memory [%], utilization.gpu [%], temperature.gpu, memory.used [MiB]\n"
      "2025/12/31 10:00:00, 5 %, 87 %, [N/A], 10 MiB\n"
      "2025/12/31 10:00:01, 5 %, [N/A], 64, 10 MiB\n";
  std::vector<float> seen;
  logs::read_log(logs::Input::of("log", log), {}, [&](const Reading& reading, std::optional<double> /*share*/) {
    const auto [utilization, temperature] = reading.sample.activity;
    seen.insert(seen.end(), {utilization.value_or(-1), temperature.value_or(-1)});
  });
  EXPECT_THAT(seen, ElementsAre(87, -1, -1, 64));
}

TEST(SmiQuery, SkipsARowWhoseIndexIsMissingOrDamaged) {
  EXPECT_THAT(read_all("t_s, index, memory.used\n0, 0, 5\n0, 1, 90\n1, 0, 5\n1, [N/A], 90\n2, #REF!, 90\n"),
              ElementsAre("gpu0 0 5", "gpu1 0 90", "gpu0 1 5", HasSubstr("skipped 2 rows")));
}

TEST(SmiQuery, PrefersWhatIsFreeToTheTotal) {
  EXPECT_THAT(
      read_all(
          "memory.total [MiB], memory.free [MiB], memory.used [MiB], timestamp\n100, 85, 10, 2025-03-30T01:00:00Z\n"),
      ElementsAre("gpu0 0 10/95"));
}

TEST(SmiQuery, SeparatesGpusWithoutAnIndexByTheirTimestamps) {
  EXPECT_THAT(read_all("timestamp, memory.used [MiB]\n2025/03/30 10:00:00.000, 1 MiB\n2025/03/30 10:00:00.002, 50 MiB\n"
                       "2025/03/30 10:00:05.000, 2 MiB\n2025/03/30 10:00:05.003, 50 MiB\n"),
              ElementsAre("gpu0 0 1", "gpu1 0.002 50", "gpu0 5 2", "gpu1 5.003 50", HasSubstr("read as 2 GPUs")));
}

/// Pairs of rows a second apart, for a GPU that holds 100 MiB and one that holds 5.
Lines pairs_without_index(int count, int hour = 10) {
  Lines rows;
  for (int i = 0; i < 2 * count; ++i)
    rows.push_back(fmt::format("2025/03/30 {}:00:{:02}.0{}0, {} MiB\n", hour, i / 2, i % 2, i % 2 == 0 ? 100 : 5));
  return rows;
}

std::set<std::string> sizes_by_series(const Lines& rows, const logs::LogOptions& options = {}) {
  std::set<std::string> found;
  for (const std::string& reading :
       ReadLog(fmt::format("timestamp, memory.used [MiB]\n{}", fmt::join(rows, "")), options).readings)
    found.insert(reading.substr(0, reading.find(' ')) + reading.substr(reading.rfind(' ')));
  return found;
}

TEST(SmiQuery, KeepsGpusWithoutAnIndexApartWhenARowIsLateCutOrMissing) {
  Lines rows = pairs_without_index(30);
  rows[21] = "2025/03/30 10:00:10.300, 5 MiB\n";
  rows[30] = "2025/03/30 10:0\n";
  rows.erase(rows.begin() + 41);
  rows.erase(rows.begin());
  EXPECT_THAT(sizes_by_series(rows), ElementsAre("gpu0 100", "gpu1 5"));
  EXPECT_THAT(sizes_by_series(pairs_without_index(30), {.gpus = 1}), ElementsAre("gpu0 100", "gpu0 5"));
}

TEST(SmiQuery, BeginsARunWhereTheHeaderComesAgainAfterAPause) {
  const auto run = [](int hour) {
    return fmt::format("timestamp, memory.used [MiB]\n{}", fmt::join(pairs_without_index(20, hour), ""));
  };
  EXPECT_EQ(ReadLog(run(10) + run(14)).readings.back(), "gpu1@run 2 19.01 5");
}

TEST(SmiQuery, WorksOutTheUsageFromWhatIsFree) {
  EXPECT_THAT(read_all("timestamp, memory.total [MiB], memory.free [MiB]\n2025/03/30 10:00:00, 100 MiB, 70 MiB\n"),
              ElementsAre("gpu0 0 30/100"));
}

TEST(SmiQuery, IsReadWhateverALoopOrASpreadsheetHasDoneToItsLines) {
  const std::string sentence = "Loading the data into memory\n";
  for (const std::string& log :
       {std::string(
            "\"timestamp, memory.used [MiB]\"\n\"2025/03/30 10:00:00, 1 MiB\"\n\"2025/03/30 10:00:05, 2 MiB\"\n"),
        std::string("10:00:00, memory.used [MiB]\n10:00:00, 1 MiB\n10:00:05, memory.used [MiB]\n10:00:05, 2 MiB\n"),
        "timestamp, memory.used [MiB]\n" +
            utf16("2025/03/30 10:00:00, 1 MiB\r\n2025/03/30 10:00:05, 2 MiB\r\n").substr(2),
        "timestamp, memory.used [MiB]\n[2025/03/30 10:00:00], 1 MiB\n" + sentence + "[2025/03/30 10:00:05], 2 MiB\n"})
    EXPECT_THAT(ReadLog(log).readings, ElementsAre("gpu0 0 1", "gpu0 5 2")) << log;
}

TEST(SmiQuery, GivesEachProcessASeries) {
  EXPECT_THAT(read_all("timestamp, pid, process_name, used_gpu_memory [MiB]\n"
                       "2025/03/30 10:00:00, 41, python, 10 MiB\n2025/03/30 10:00:00, 42, python, 20 MiB\n"),
              ElementsAre("gpu0@pid 41 0 10", "gpu0@pid 42 0 20"));
}

TEST(SmiQuery, KeepsCountingThroughTheEndOfSummerTime) {
  std::string log = "timestamp, memory.used [MiB]\n";
  for (const char* const time : {"59:00", "59:10", "59:20", "59:30", "59:40", "59:50", "00:00"})
    log += fmt::format("2025/10/26 02:{}, 1\n", time);
  const ReadLog read(log);
  EXPECT_EQ(read.readings.back(), "gpu0 60 1");
  EXPECT_THAT(read.notices, ElementsAre(HasSubstr("clock was set back at line 8")));
}

TEST(SmiQuery, TakesAMissingHeaderFromTheOptions) {
  EXPECT_THAT(read_all("1, 7\n1, 8\n", {.interval = 2s, .columns = "index,memory.used"}),
              ElementsAre("gpu1 0 7", "gpu1 2 8"));
}

TEST(SmiQuery, TakesTimesFromTheDatesThatALoopPrints) {
  const std::string round = "Sun Mar 30 10:00:0{0} UTC 2025\nmemory.used [MiB]\n{0} MiB\n";
  EXPECT_THAT(ReadLog(fmt::format(fmt::runtime(round), 1) + fmt::format(fmt::runtime(round), 6)).readings,
              ElementsAre("gpu0 0 1", "gpu0 5 6"));
}

TEST(SmiQuery, NeverTakesBandwidthForUsage) {
  const std::string log = "timestamp, utilization.memory [%]\n2025/03/30 10:00:00, 5 %\n";
  EXPECT_THAT(refusal_of_log(log), HasSubstr("bandwidth, not usage"));
  EXPECT_THAT(refusal_of_log(log, {.limit = 24_GiB, .usage = {"utilization.memory"}}),
              HasSubstr("bandwidth, not usage"));
}

TEST(SmiDmon, ReadsTheFrameBufferAndNotTheControllersLoad) {
  EXPECT_THAT(ReadLog("#Date       Time        gpu    sm   mem    fb  bar1\n"
                      "#YYYYMMDD   HH:MM:SS    Idx     %     %    MB    MB\n"
                      " 20250330   10:00:00      0    90    45  1000     5\n"
                      " 20250330   10:00:00      1    90    45  2000     5\n"
                      "#Date       Time        gpu    sm   mem    fb  bar1\n"
                      "#YYYYMMDD   HH:MM:SS    Idx     %     %    MB    MB\n"
                      " 20250330   10:00:02      0    90    45  1001     5\n")
                  .readings,
              ElementsAre("gpu0 0 1000", "gpu1 0 2000", "gpu0 2 1001"));
  EXPECT_THAT(
      refusal_of_log("# gpu   pwr    sm   mem\n# Idx     W     %     %\n    0    70    90    45\n", {.interval = 1s}),
      HasSubstr("bandwidth, not usage"));
}

std::string smi_table(std::string_view date, int used) {
  return fmt::format(
      "{0}\n+-----------------------------------------------------------------------------+\n"
      "| NVIDIA-SMI 525.85.12    Driver Version: 525.85.12    CUDA Version: 12.0     |\n"
      "| Fan  Temp  Perf  Pwr:Usage/Cap|         Memory-Usage | GPU-Util  Compute M. |\n"
      "|===============================+======================+======================|\n"
      "|   2  Tesla T4            Off  | 00000000:00:04.0 Off |                    0 |\n"
      "| N/A   61C    P0    70W /  70W |   {1}MiB / 15360MiB |     97%      Default |\n"
      "+-------------------------------+----------------------+----------------------+\n"
      "| Processes:                                                                  |\n"
      "|    2   N/A  N/A      4242      C   python                           999MiB |\n",
      date, used);
}

TEST(SmiTables, AreTimedByTheDateAboveEach) {
  EXPECT_THAT(read_all(smi_table("Sun Mar 30 19:24:56 2025", 1000) + smi_table("Sun Mar 30 19:25:26 2025", 1100)),
              ElementsAre("gpu2 0 1000/15360", "gpu2 30 1100/15360"));
}

TEST(SmiTables, AreFoundWithinAJobsOutput) {
  const std::string output = repeated("{'loss': 0.5}\n", 9000) + " 50%|#####     | 5/10 [00:05<00:05]";
  EXPECT_THAT(
      read_all(output + smi_table("Sun Mar 30 19:24:56 2025", 1) + output + smi_table("Sun Mar 30 19:25:26 2025", 2)),
      ElementsAre("gpu2 0 1/15360", "gpu2 30 2/15360"));
  EXPECT_EQ(ReadLog(smi_table("", 1) + "t_s,rss_mib\n" + repeated("0,7\n", 20)).readings.back(), "job 0 7");
}

TEST(SmiTables, NeedAnIntervalWithoutDates) {
  const std::string log = smi_table("", 1000) + smi_table("", 1100);
  EXPECT_THAT(refusal_of_log(log), HasSubstr("--interval"));
  EXPECT_THAT(read_all(log, {.interval = 2s}), ElementsAre("gpu2 0 1000/15360", "gpu2 2 1100/15360"));
}

}  // namespace
}  // namespace oomcast::test
