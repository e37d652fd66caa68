// The formats that are not tables: Weights & Biases, JSON lines, Prometheus and mprof.

#include "support/memory_logs.hpp"
#include "support/wandb_writer.hpp"

namespace oomcast::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::uint64_t some_day = 1'743'362'696;

WandbWriter run_of_two_samples() {
  WandbWriter run;
  run.stats(some_day,
            {{"gpu.1.memoryAllocatedBytes", "1048576"}, {"gpu.1.memoryAllocated", "10"}, {"gpu.1.memory", "77"}});
  return run.other(70'000).stats(some_day + 15, {{"proc.memory.rssMB", "300"}, {"proc.memory.availableMB", "700"}});
}

TEST(WandbFile, GivesGpuAndHostMemoryAcrossBlocks) {
  EXPECT_THAT(read_all(run_of_two_samples().exit(1).file()),
              ElementsAre("gpu1 0 1/10", "job 15 300/1000", "the run exited with status 1"));
}

TEST(WandbFile, GivesWhatACutOrDamagedFileHolds) {
  std::string file = run_of_two_samples().file();
  EXPECT_THAT(read_all(file.substr(0, file.size() - 3)), ElementsAre("gpu1 0 1/10", HasSubstr("ends within a record")));
  file[40'000] = 'y';
  EXPECT_THAT(read_all(file), ElementsAre("gpu1 0 1/10", "job 15 300/1000", HasSubstr("1 damaged block")));
}

TEST(WandbFile, IsNotDecodedAsText) {
  EXPECT_THAT(read_all(run_of_two_samples().file(), {.encoding = "GBK"}),
              ElementsAre("gpu1 0 1/10", "job 15 300/1000"));
}

TEST(WandbFile, IsRefusedWithoutUsage) {
  EXPECT_THAT(refusal_of_log(WandbWriter().other(10).file()), HasSubstr("no system metrics"));
  EXPECT_THAT(refusal_of_log(WandbWriter().stats(some_day, {{"gpu.0.memory", "77"}}).file()), HasSubstr("bandwidth"));
  EXPECT_THAT(refusal_of_log(WandbWriter().stats(some_day, {{"gpu.0.memoryAllocated", "50"}}).file()),
              HasSubstr("--limit"));
}

TEST(WandbFolder, LeadsToItsOnlyRun) {
  const Scratch scratch;
  scratch.write("wandb/run-1/run-a.wandb", run_of_two_samples().file());
  EXPECT_THAT(logs::open_log(scratch.path("wandb")).name(), HasSubstr("run-a.wandb"));
  scratch.write("wandb/run-2/files/wandb-events.jsonl", "{}");
  EXPECT_THAT(logs::open_log(scratch.path("wandb/run-2")).name(), HasSubstr("wandb-events.jsonl"));
  EXPECT_THAT(refusal_of([&] { logs::open_log(scratch.path("wandb")); }), HasSubstr("holds 2 runs"));
}

TEST(JsonLines, ReadTheEventsOfWeightsAndBiases) {
  EXPECT_THAT(read_all(R"({"system.proc.memory.rssMB": 300, "system.cpu": NaN, "_runtime": 7, "_timestamp": 1743362696}
{"system.proc.memory.rssMB": 301, "_runtime": 37, "_timestamp": 1743362726}
{"system.proc.memory.rssMB": 3)"),
              ElementsAre("job 0 300", "job 30 301", HasSubstr("skipped 1 row")));
}

TEST(JsonLines, ReadNestedKeysAndDates) {
  EXPECT_THAT(read_all(R"({"time": "2025-03-30T10:00:00Z", "gpu": {"mem_used_mib": 5}}
{"time": "2025-03-30T10:00:04Z", "msg": "epoch done"}
{"time": "2025-03-30T10:00:09Z", "gpu": {"mem_used_mib": 6}}
)"),
              ElementsAre("gpu0 0 5", "gpu0 9 6"));
  EXPECT_THAT(refusal_of_log(repeated(R"({"a":)", 40)), HasSubstr("nested more than 32 deep"));
}

TEST(JsonLines, SeparateGpusAndCountWhatHasNoValue) {
  const std::string round = R"({{"t": {0}, "gpu_id": 0, "gpu_mem": "5 MiB"}}
{{"t": {0}, "gpu_id": 1, "gpu_mem": {1}}}
)";
  EXPECT_THAT(
      ReadLog(fmt::format(fmt::runtime(round), 0, "null") + fmt::format(fmt::runtime(round), 1, R"("7 MiB")")).readings,
      ElementsAre("gpu0 0 5", "gpu0 1 5", "gpu1 1 7"));
  EXPECT_THAT(read_all("{\"t\": 0, \"rss_mib\": 1}\n{\"t\": 1, \"rss_mib\": null}\n"),
              ElementsAre("job 0 1", HasSubstr("skipped 1 row")));
}

TEST(JsonLines, SkipARecordWhoseGpuIsNull) {
  EXPECT_THAT(read_all(R"({"t": 0, "gpu_id": 0, "vram_mib": 5}
{"t": 1, "gpu_id": null, "vram_mib": 90}
)"),
              ElementsAre("gpu0 0 5", HasSubstr("skipped 1 row")));
}

TEST(JsonLines, MayFollowAComment) {
  EXPECT_THAT(ReadLog("// exported today\n{\"t\": 0, \"rss_mib\": 1}\n").readings, ElementsAre("job 0 1"));
}

TEST(JsonLines, TakeAValuesOwnUnit) {
  EXPECT_THAT(read_all("{\"t\": 0, \"rss_mib\": 1}\n{\"t\": 1, \"rss_mib\": \"2 GiB\"}\n"),
              ElementsAre("job 0 1", "job 1 2048"));
}

TEST(JsonLines, AreRefusedIfNewKeysKeepComing) {
  std::string log;
  for (int i = 0; i < 200; ++i) log += fmt::format("{{\"t\": {0}, \"rss_{0}_mib\": 1}}\n", i);
  EXPECT_THAT(refusal_of_log(log), HasSubstr("more than 128 records that bring new keys"));
}

TEST(PrometheusJson, GivesEachSeriesOfARangeQuery) {
  const std::string answer = R"({"status": "success", "data": {"resultType": "matrix", "result": [
      {"metric": {"__name__": "DCGM_FI_DEV_FB_USED", "gpu": "1", "Hostname": "n1"},
       "values": [[1743362696, "10"], [1743362711, "NaN"], [1743362726, "11"]]},
      {"values": [[1743362696, "2097152"]], "metric": {"__name__": "container_memory_working_set_bytes", "pod": "p"}}]}})";
  EXPECT_THAT(ReadLog(answer).readings, ElementsAre("gpu1@n1 0 10", "gpu1@n1 30 11", "job@p 0 2"));
  EXPECT_THAT(ReadLog(answer.substr(0, answer.find("NaN"))).notices, ElementsAre(HasSubstr("cut or damaged")));
}

TEST(PrometheusJson, ExplainsWhyItHasNoSamples) {
  EXPECT_THAT(refusal_of_log(R"({"status": "error", "errorType": "bad_data", "error": "parse error"})"),
              HasSubstr("'parse error'"));
  EXPECT_THAT(refusal_of_log(R"({"data": {"resultType": "matrix", "result": []}})"), HasSubstr("query_range"));
  EXPECT_THAT(refusal_of_log(R"([{"metric": {}, "values": [[1743362696, "10"]]}])"), HasSubstr("--unit"));
}

TEST(Mprof, GivesChildrenAndRuns) {
  EXPECT_THAT(
      read_all("CMDLINE python a.py\nMEM 10.5 1743362696.0\nCHLD 0 3.0 1743362696.0\nFUNC f 1 2 3 4\n"
               "MEM -1.000000 1743362697.0\nCMDLINE python b.py\nMEM 7.0 1743362800.0\n"),
      ElementsAre("job 0 10.5", "job@child 0 0 3", "job@run 2 0 7", HasSubstr("skipped 1 row"), HasSubstr("2 runs")));
}

}  // namespace
}  // namespace oomcast::test
