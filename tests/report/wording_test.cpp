#include <csignal>

#include "report/text/report_text.hpp"
#include "report/words/phrases.hpp"
#include "run/launch/hand_off.hpp"
#include "support/printers.hpp"
#include "support/series.hpp"

namespace oomcast::report {
namespace {

using ::testing::HasSubstr;

constexpr Forecast leak{Verdict::leak, 7.7 * 1_MiB / 1s, TimeLeft{31min, 26min, 38min}, 20min};

std::string advice_for(const std::vector<std::string>& command) {
  const auto advice = run::hand_off_advice(command);
  return advice ? advice_lines(*advice) : "";
}

TEST(Wording, AnAlertSaysWhenHowFullAndHowFast) {
  EXPECT_EQ(describe({.id = "job"_id}, {0s, Level::warning, leak, 50_GiB, 64_GiB}, {}),
            "WARNING  host memory runs out in about 31 min (26-38 min), 78% of 64 GiB, +7.7 MiB/s [rules]");
  EXPECT_EQ(describe({"gpu1"_id}, {0s, Level::info, leak, 8_GiB, 16_GiB, true, {"gpu1/42"_id}}, {}),
            "INFO     GPU 1 memory has grown for 20 min: 50% of 16 GiB, +7.7 MiB/s, in pid 42; at this rate it is full "
            "in 31 min, "
            "after the job is due to end [rules]");
  Forecast by_model = leak;
  by_model.engine = Engine::model;
  by_model.confidence = 0.978;
  EXPECT_THAT(describe({.id = "job"_id}, {0s, Level::warning, by_model}, {}),
              ::testing::EndsWith(" [model, 97% sure]"));
  EXPECT_EQ(describe({.id = "shm"_id}, {0s, Level::resolved, {}, 32_MiB, 64_MiB}, {}),
            "RESOLVED /dev/shm has stopped growing, at 50% of 64 MiB");
}

TEST(Wording, EqualGpusAreCountedTogether) { EXPECT_EQ(gpu_list({"A100", "T4", "A100"}), "2 x A100, 1 x T4"); }

TEST(Wording, TheSummaryOfAHealthyRunGivesTheLimitItsSourceAndUnwatchedGpus) {
  Report report{.run = oomcast::Run{.duration = 2h, .state = RunState::finished, .exit = {.code = 0}},
                .resources = {{.series = {host_memory, {{"limit_source", "cgroup /job"}}},
                               .peak = 40_GiB,
                               .limit = 64_GiB,
                               .forecast = {Verdict::stable}}},
                .environment = {{"gpu_problem", "no NVIDIA driver"}}};
  EXPECT_TRUE(is_uneventful(report));
  EXPECT_EQ(summary_lines(report, true, {}),
            "oomcast: the job exited with status 0 after 2.0 h\n"
            "  host memory: peak 40 GiB of 64 GiB (cgroup /job); stable\n"
            "  GPUs: not watched; no NVIDIA driver\n");
  report.run.value().exit = {.signal = SIGKILL, .oom_killed = true};
  EXPECT_FALSE(is_uneventful(report));
}

TEST(Wording, TheSummaryTellsAnOomKillFromAnotherKill) {
  Report report{.run = oomcast::Run{.duration = 2h, .state = RunState::finished, .exit = {.signal = SIGKILL}}};
  EXPECT_EQ(summary_lines(report, false, {}),
            "oomcast: the job was ended by signal 9 (Killed) after 2.0 h; the kernel counted no OOM kill\n");
  report.run.value().exit.oom_killed = true;
  EXPECT_EQ(summary_lines(report, false, {}), "oomcast: the job was OOM-killed after 2.0 h\n");
}

TEST(Wording, ALauncherGetsTheCommandLineToUseInstead) {
  EXPECT_THAT(advice_for({"/usr/bin/srun", "-n", "4", "python3", "a.py", "--token=x"}),
              HasSubstr("\n  /usr/bin/srun -n 4 oomcast run -- python3 a.py --token=***\n"));
  EXPECT_THAT(advice_for({"sudo", "docker", "run", "python", "python", "a.py"}),
              HasSubstr("docker run [OPTIONS] IMAGE oomcast run -- COMMAND"));
  EXPECT_THAT(advice_for({"timeout", "5h", "srun", "--prolog", "pre.sh", "python"}),
              HasSubstr("pre.sh oomcast run -- python"));
  EXPECT_THAT(advice_for({"srun", "-J", "python", "./train"}), HasSubstr("srun [OPTIONS] oomcast run -- COMMAND"));
  EXPECT_THAT(advice_for({"ssh", "node1", "./train"}), HasSubstr("ssh HOST oomcast run -- COMMAND"));
  EXPECT_THAT(advice_for({"sbatch", "job.sh"}), HasSubstr("in the batch script:\n  srun oomcast run -- "));
  EXPECT_EQ(advice_for({"torchrun", "train.py", "ssh"}), "");
}

}  // namespace
}  // namespace oomcast::report
