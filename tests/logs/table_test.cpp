// Plain series, home-made tables, and the exports of charts.

#include <set>

#include "base/text.hpp"
#include "support/memory_logs.hpp"

namespace oomcast::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr logs::Unit mebibytes{1_MiB};

TEST(PlainSeries, ReadsTheSameHoweverItWasSaved) {
  const Lines forms{"t_s,used_bytes\n5,100\n6.5,200\n",
                    "t_s,used_bytes\n5,100\n6.5,200",
                    "\xef\xbb\xbft_s,used_bytes\r\n5,100\r\n6.5,200\r\n",
                    "t_s,used_bytes\r5,100\r6.5,200\r",
                    utf16("t_s,used_bytes\r\n5,100\r\n6.5,200\r\n"),
                    gzipped(utf16("t_s,used_bytes\n5,100\n6.5,200\n", true)),
                    "t_s;used_bytes\n5;100\n6,5;200,0\n",
                    "t_s\tused_bytes\n5\t1e2\n6.5\t200\n",
                    "# t_s used_bytes\n5   100\n6.5 200\n",
                    "My run, used_bytes over time\n\n\"T_S\", \"Used_Bytes\",\n\"5\", 100,\n,,\n# pause\n6.5,200,\n",
                    "note,used_bytes,t_s\n\"a,\nb\",100,5\nt_s,used_bytes\n6.5,200\n"};
  for (const std::string& form : forms) {
    const ReadLog log(form, {}, Bytes(1));
    EXPECT_THAT(log.readings, ElementsAre("job 5 100", "job 6.5 200")) << form;
    EXPECT_THAT(log.notices, ElementsAre()) << form;
  }
}

TEST(PlainSeries, CountsWhatItSkips) {
  const ReadLog log("t_s,used_bytes\n0,100\n1,NaN\n2\n3,1,000\n4,lots\n5,4000\n6,40", {}, Bytes(1));
  EXPECT_THAT(log.readings, ElementsAre("job 0 100", "job 5 4000"));
  EXPECT_THAT(log.notices,
              ElementsAre("skipped 4 rows that have no value or the wrong number of cells, first at line 3",
                          "skipped 1 unreadable row, first at line 6: 'lots' is not a size"));
}

TEST(PlainSeries, TakesItsKindAndPeriodFromTheOptions) {
  EXPECT_THAT(ReadLog("used_bytes\n1\n2\n", {.kind = Kind::gpu, .interval = 5s}, Bytes(1)).readings,
              ElementsAre("gpu0 0 1", "gpu0 5 2"));
}

/// Two moments of a job on a GPU, as `report --csv` writes them.
const std::string own_export =
    "t_s,resource,used_bytes,peak_bytes,limit_bytes,step,phase\n"
    "0.000,job,10,11,90,1,train\n0.000,shm,1,1,9,1,train\n0.100,gpu0/7,20,21,80,1,\n0.100,gpu0,20,21,80,1,\n"
    "1.000,job,12,13,90,2,train\n1.000,shm,2,2,9,2,train\n1.100,gpu0/7,22,23,80,2,\n1.100,gpu0,22,23,80,2,\n";

/// Each series as `kind name of whole`.
std::set<std::string> series_in(const std::string& log) {
  std::set<std::string> all;
  logs::read_log(logs::Input::of("log", log), {}, [&](const Reading& reading, std::optional<double> /*share*/) {
    const SeriesId& id = reading.series.id;
    const auto [kind, name, whole] = std::tuple(id.kind(), id.name(), id.whole_name());
    all.insert(fmt::format("{} {}{}", name_of(kind), name, whole.empty() ? "" : " of " + whole));
  });
  return all;
}

TEST(OwnExports, KeepTheirSeriesApartHoweverTheyWereSaved) {
  for (const std::string& form : {own_export, utf16(own_export), replaced(replaced(own_export, ",", ";"), ".", ",")}) {
    const ReadLog log(form, {}, Bytes(1));
    EXPECT_THAT(log.readings, ElementsAre("job 0 10/90", "shm 0 1/9", "gpu0/7 0.1 20/80", "gpu0 0.1 20/80",
                                          "job 1 12/90", "shm 1 2/9", "gpu0/7 1.1 22/80", "gpu0 1.1 22/80"));
    EXPECT_THAT(log.notices, ElementsAre());
  }
  for (const std::string& form : {own_export, replaced(own_export, "resource,used_bytes", "Resource,Used Bytes")})
    EXPECT_THAT(series_in(form), ElementsAre("gpu gpu0", "gpu gpu0/7 of gpu0", "host job", "host shm"));
}

TEST(OwnExports, MayGainASeriesLate) {
  std::string log = "t_s,resource,used_bytes\n";
  for (int second = 0; second < 2000; ++second) log += fmt::format("{},job,100\n", second);
  EXPECT_THAT(series_in(log + "2000,gpu1.mig2.split,5\n"), ElementsAre("gpu gpu1.mig2.split", "host job"));
}

TEST(OwnExports, MayHaveOneSampleOfEachSeries) {
  EXPECT_THAT(series_in("t_s,resource,used_bytes\n0,job,1\n0,gpu0,2\n"), ElementsAre("gpu gpu0", "host job"));
}

TEST(OwnExports, AreNotConfusedWithOtherTablesThatHaveAResource) {
  for (const std::string_view name : {"gpupod3", "gpu2.cluster.local", "gpu1/train", "gpu01", "shard-7"})
    EXPECT_THAT(series_in(fmt::format("t_s,resource,used_bytes\n0,{0},1\n1,{0},2\n", name)), ElementsAre("host job"));
  EXPECT_THAT(series_in("t_s,resource,rss_mib\n0,a,1\n1,a,2\n2,b,3\n3,b,4\n"), ElementsAre("host job"));
  EXPECT_THAT(series_in("t_s,resource,vram_mib\n0,job,1\n1,job,2\n"), ElementsAre("gpu gpu0"));
  EXPECT_THAT(series_in("t_s,resource,used_bytes,gpu_mem_mib\n0,job,1,5\n1,job,2,6\n"),
              ElementsAre("gpu gpu0", "host job"));
  EXPECT_THAT(series_in("t_s,resource,gpu_id,used_bytes\n0,job,0,1\n0,job,1,2\n1,job,0,1\n1,job,1,2\n"),
              ElementsAre("gpu gpu0", "gpu gpu1"));
}

TEST(PlainSeries, NamesThePlaceAndTheCauseOfARefusal) {
  EXPECT_THAT(refusal_of_log(""), HasSubstr("log is empty"));
  EXPECT_THAT(refusal_of_log("t_s,used_bytes\n"), HasSubstr("has no samples"));
  EXPECT_THAT(refusal_of_log("0,100\n1,200\n"), HasSubstr("--columns"));
  EXPECT_THAT(refusal_of_log("t_s,used_bytes\n0,lots\n"), HasSubstr("line 2: 'lots' is not a size"));
  EXPECT_THAT(refusal_of_log("t_s,used_bytes\n0,-5\n"), HasSubstr("line 2: '-5' is not a size"));
  EXPECT_THAT(refusal_of_log("t_s,used_bytes\n0,1\n" + repeated("1,x\n", 4)), HasSubstr("4 of 5 rows cannot be read"));
}

TEST(Table, AsksForWhatItCannotKnowAndTakesTheAnswer) {
  struct Case {
    std::string log;
    std::string flag;
    logs::LogOptions answer;
    std::string second_reading;
  };
  const std::vector<Case> cases{{"t_s,rss\n0,1\n5,2\n", "--unit", {.unit = mebibytes}, "job 5 2"},
                                {"step,rss_mib\n0,1\n1,2\n", "--interval", {.interval = 5s}, "job 5 2"},
                                {"t_s,ram_percent\n0,10\n5,20\n", "--limit", {.limit = 10_MiB}, "job 5 2/10"},
                                {"t_s,a,b\n0,9,1\n5,9,2\n", "--usage", {.usage = {"b"}, .unit = mebibytes}, "job 5 2"},
                                {"t_s;rss_mib\n0;1,000\n5;2,000\n", "--decimal", {.decimal_mark = ','}, "job 5 2"},
                                {"time,rss_mib\n01/02/2025 00:00:00,1\n04/02/2025 00:00:00,2\n",
                                 "--date-order",
                                 {.date_order = DateOrder::dmy},
                                 "job 259200 2"}};
  for (const auto& [log, flag, answer, second_reading] : cases) {
    EXPECT_THAT(refusal_of_log(log), HasSubstr(flag));
    EXPECT_EQ(ReadLog(log, answer).readings.back(), second_reading) << log;
  }
}

TEST(Table, NotesWhatItHasAssumed) {
  EXPECT_THAT(read_all("time,memory_mb\n0,1\n5,2\n"),
              ElementsAre("job 0 1", "job 5 2", HasSubstr("read as seconds"), HasSubstr("read as host memory"),
                          HasSubstr("powers of 1024")));
  EXPECT_THAT(read_all("time,rss_mib\n02/01/2025 23:59:59,1\n02/02/2025 00:00:01,2\n"),
              ElementsAre("job 0 1", "job 2 2", HasSubstr("read as mdy")));
}

TEST(Table, ReadsEveryMemoryOfAHomeMadeLog) {
  EXPECT_THAT(read_all("date,time,loss,cpuPercent,RSS (GiB),swap_mib,gpu1_mem_used_mib,gpu1_mem_total_mib\n"
                       "2025-03-30,23:59:58,2.5,180,1,7,300,1000\n2025-03-31,00:00:03,2.4,175,2,7,400,1000\n"),
              ElementsAre("job 0 1024", "gpu1 0 300/1000", "job 5 2048", "gpu1 5 400/1000"));
  EXPECT_THAT(read_all("\xca\xb1\xbc\xe4,\xcf\xd4\xb4\xe6(MiB)\n10:00:00,5\n10:00:09,6\n", {.encoding = "GBK"}),
              ElementsAre("gpu0 0 5", "gpu0 9 6"));
}

TEST(Table, KeepsTheUnitsThatItsHeaderStates) {
  EXPECT_THAT(ReadLog("t_s,gpu_mem_used,ram_used_gb\n0,300,2\n", {.unit = mebibytes}).readings,
              ElementsAre("gpu0 0 300", "job 0 2048"));
  EXPECT_THAT(ReadLog("t_s,memory.used\n0,2\n", {.unit = logs::Unit{1_GiB}}).readings, ElementsAre("gpu0 0 2048"));
}

TEST(Table, ReadsAUnitThatEndsInASeparateLetter) {
  for (const std::string name : {"RSS (Mi B)", "rss_m", "rss_mib_b"})
    EXPECT_THAT(ReadLog("t_s," + name + "\n0,2\n").readings, ElementsAre("job 0 2")) << name;
}

TEST(Table, ReadsFullWidthDigits) {
  EXPECT_THAT(read_all("t_s,pid,rss_mib\n0,７,１９．０\n1,7,20\n"), ElementsAre("job 0 19", "job 1 20"));
}

TEST(Table, TakesTheHostsLimitFromWhatIsAvailableAndNotFromWhatIsFree) {
  EXPECT_THAT(read_all("t_s,ram_used_mib,ram_free_mib,ram_available_mib,ram_total_mib\n0,10,1,80,100\n"),
              ElementsAre("job 0 10/90"));
  EXPECT_THAT(read_all("t_s,ram_used_mib,ram_free_mib,ram_total_mib\n0,10,1,100\n"), ElementsAre("job 0 10/100"));
  std::string sums = "t_s,main_ram_mib,total_ram_mib\n";
  for (int i = 1; i < 10; ++i) sums += fmt::format("{0},{0},{0}0\n", i);
  EXPECT_EQ(ReadLog(sums).readings.back(), "job@total_ram_mib 9 90");
}

TEST(Table, SeparatesProcesses) {
  EXPECT_EQ(ReadLog("t_s,name,rss_mib\n0,a,1\n0,b,5\n1,a,2\n1,b,5\n").readings.back(), "job@b 1 5");
  EXPECT_EQ(ReadLog("t_s,gpu_id,mem_mib\n0,0,1\n1,0,1\n2,0,1\n3,0,1\n3,1,5\n").readings.back(), "gpu1 3 5");
  EXPECT_THAT(read_all("t_s,pid,rss_mib\n0,7,1\n0,8,5\n1,7,2\n1,8,5\n"),
              ElementsAre("job@pid 7 0 1", "job@pid 8 0 5", "job@pid 7 1 2", "job@pid 8 1 5"));
}

TEST(Table, SortsRowsThatComeNewestFirst) {
  EXPECT_THAT(read_all("t_s,rss_mib\n2,3\n1,2\n0,1\n"),
              ElementsAre("job 0 1", "job 1 2", "job 2 3", HasSubstr("sorted")));
}

TEST(Table, JudgesAppendedRunsAlone) {
  const std::string run = "t_s,rss_mib\n0,1\n10,2\n20,3\n30,4\n";
  const ReadLog log(run + run);
  EXPECT_EQ(log.readings.at(4), "job@run 2 0 1");
  EXPECT_THAT(log.notices, ElementsAre(HasSubstr("2 runs, the second from line 7")));
}

TEST(Table, RefusesWhatIsPastALimit) {
  EXPECT_THAT(refusal_of_log(std::string(3U << 20U, 'x')), HasSubstr("longer than 1 MiB"));
  EXPECT_THAT(refusal_of_log("t_s" + repeated(",rss_mib", 5000) + "\n"), HasSubstr("more than 4096 columns"));
  std::string many = "t_s,pid,rss_mib\n";
  for (int pid = 0; pid < 600; ++pid) many += fmt::format("0,{0},1\n1,{0},1\n", pid);
  EXPECT_THAT(refusal_of_log(many), HasSubstr("more than 512 series"));
}

/// Three samples of each of `count` subjects, as CSV and as JSON lines. The rows of a sample are `lag_s` apart.
std::array<std::string, 2> logs_of_subjects(std::string_view key, int count, double lag_s = 0) {
  std::string table = fmt::format("t_s,{},rss_mib\n", key);
  std::string lines;
  for (int row = 0; row < 3 * count; ++row) {
    const int sample = row / count;
    const double time = 60 * sample + lag_s * (row % count);
    table += fmt::format("{},{},1\n", time, row % count);
    lines +=
        fmt::format(R"({{"t_s": {}, "{}": {}, "rss_mib": 1, "note": "{:100}"}})", time, key, row % count, "") + "\n";
  }
  return {table, lines};
}

TEST(Subjects, PastTheLimitAreRefusedAndNeverMerged) {
  for (const int count : {513, 3000}) {
    for (const auto& [key, lag_s] : {std::pair("pid", 0.001), {"host", 0.001}, {"id", 0.0}}) {
      for (const std::string& log : logs_of_subjects(key, count, lag_s))
        EXPECT_THAT(refusal_of_log(log), HasSubstr("more than 512 series")) << count << " " << log.substr(0, 40);
    }
  }
  EXPECT_THAT(refusal_of_log(logs_of_subjects("id", 513, 0.001)[0]), HasSubstr("more than 512 series"));
}

TEST(Subjects, WithinTheLimitAreKeptApartHoweverLongTheirRowsAre) {
  for (const std::string& log : logs_of_subjects("pid", 512))
    EXPECT_EQ(ReadLog(log).readings.at(511), "job@pid 511 0 1");
}

TEST(Subjects, ThatFirstAppearLateInJsonGetASeriesOfTheirOwn) {
  std::string lines;
  for (int time = 0; time <= 3000; ++time)
    lines += fmt::format(R"({{"t_s": {}, "pid": {}, "rss_mib": 1}})", time, time < 3000 ? 7 : 8) + "\n";
  const ReadLog log(lines);
  EXPECT_EQ(log.readings.front(), "job 0 1");
  EXPECT_EQ(log.readings.back(), "job@pid 8 3000 1");
}

TEST(Subjects, AreNotToldApartByTheNumberOfTheRow) {
  std::string table = "t_s,id,rss_mib\n";
  for (int row = 0; row < 2000; ++row) table += fmt::format("{},{},1\n", row / 10, row);
  EXPECT_EQ(ReadLog(table).readings.back(), "job 199 1");
}

TEST(Psrecord, GivesResidentMemory) {
  EXPECT_THAT(ReadLog("# Elapsed time   CPU (%)     Real (MB)   Virtual (MB)\n"
                      "       0.000        0.000       10.500      900.000\n"
                      "       1.001       99.000       11.250      900.000\n")
                  .readings,
              ElementsAre("job 0 10.5", "job 1.001 11.25"));
}

TEST(ChartExports, OfWeightsAndBiasesGiveEachRunOnce) {
  EXPECT_THAT(read_all("Relative Time (Process),a - system/gpu.0.memoryAllocatedBytes,"
                       "a - system/gpu.0.memoryAllocatedBytes__MAX,b - system/gpu.0.memoryAllocatedBytes\n"
                       "30,1048576,9999999,\n31,,,2097152\n"),
              ElementsAre("gpu0@a 30 1", "gpu0@b 31 2"));
  EXPECT_THAT(refusal_of_log("Relative Time (Process),a - system/gpu.0.memory\n30,40\n", {.limit = 24_GiB}),
              HasSubstr("bandwidth, not usage"));
}

TEST(ChartExports, OfGrafanaMayCarryTheirUnitInEachCell) {
  EXPECT_THAT(
      ReadLog("sep=,\n\"Time\",\"trainer\"\n2025-03-30 10:00:00,512 MiB\n2025-03-30 10:01:00,1.50 GiB\n").readings,
      ElementsAre("job 0 512", "job 60 1536"));
}

TEST(ChartExports, OfTensorBoardNeedAUnit) {
  const std::string log = "Wall time,Step,Value\n1743362696.5,0,100\n1743362706.5,50,101\n";
  EXPECT_THAT(refusal_of_log(log), AllOf(HasSubstr("'Value'"), HasSubstr("--unit")));
  EXPECT_THAT(read_all(log, {.kind = Kind::gpu, .unit = mebibytes}), ElementsAre("gpu0 0 100", "gpu0 10 101"));
}

}  // namespace
}  // namespace oomcast::test
