#include <gmock/gmock.h>

#include "analyzer/job_analyzer.hpp"
#include "collect/host_collector.hpp"
#include "collect/neighbour_finder.hpp"
#include "report/text/report_text.hpp"
#include "report/words/assessment.hpp"
#include "support/fake_machine.hpp"
#include "support/replay.hpp"
#include "support/trace.hpp"

namespace oomcast::analyzer {
namespace {

using test::Trace;

/// Runs a job beside other processes on a machine of 64 GiB. All of the job's growth is one native leak. A search finds
/// a process that grows at `found`.
test::Replay beside(const Trace& job, const Trace& others, std::optional<BytesPerSecond> found,
                    const forecast::Options& options = {}) {
  JobAnalyzer analyzer(options);
  test::Replay replay;
  for (std::size_t i = 0; i < job.samples().size(); ++i) {
    Sample sample = job.samples()[i];
    sample.others = others.samples().at(i).used;
    sample.limit = 64_GiB - *sample.others;
    const Bytes used = sample.used;
    Tick tick{.time = sample.time,
              .readings = {{{host_memory}, sample}},
              .processes = {{7, 1, "python", used}},
              .is_sample = true};
    if (i == 0) tick.new_sites = {{{"/lib/libleak.so", 0x40}}, {{0}}, {{.native = 1}}};
    tick.evidence = {.time = sample.time, .used = used, .probed = {7}, .sites = {{0, {used, 1, 7, used}}}};
    Decisions decisions = analyzer.step(tick);
    replay.add(decisions);
    while (decisions.requests.needs_answer()) {
      Tick answer{.time = sample.time};
      if (found && !decisions.requests.neighbours.empty()) answer.neighbours[host_memory] = {77, "java", *found};
      decisions = analyzer.step(answer);
      replay.add(decisions);
    }
    replay.asks_loop_to_save = replay.asks_loop_to_save || analyzer.should_save();
  }
  replay.report = analyzer.report();
  return replay;
}

Trace level_job(Seconds duration) { return Trace(8_GiB).flat(duration); }
Trace filling_neighbour() { return Trace(4_GiB).ramp(52_GiB, 2h); }
constexpr BytesPerSecond filling_rate = 48_GiB / 2h;

TEST(Neighbours, ThatTakeTheHeadroomOfALevelJobAreWarnedOfAndThenWithdrawn) {
  const auto run = beside(level_job(4h), filling_neighbour().flat(2h), filling_rate);
  EXPECT_THAT(test::levels(run.resource(host_memory)),
              ::testing::ElementsAre(Level::warning, Level::critical, Level::resolved));
  for (const Alert& alert : run.alerts) {
    EXPECT_EQ(alert.reason, Reason::neighbour);
    EXPECT_EQ(alert.neighbour.value().pid, 77);
  }
  const Alert& first = run.warnings.at(0);
  EXPECT_NEAR((first.time + first.forecast.time_left.value().expected) / 130min, 1, 0.02);
  EXPECT_TRUE(run.asks_loop_to_save);
  EXPECT_EQ(run.report.verdict(), Verdict::stable);
}

TEST(Neighbours, ThatOutgrowASlowLeakGetTheBlameWhileTheVerdictStaysTheJobs) {
  const auto run = beside(Trace(8_GiB).ramp(10_GiB, 2h), filling_neighbour(), filling_rate);
  ASSERT_FALSE(run.warnings.empty());
  for (const Alert& alert : run.warnings) EXPECT_EQ(alert.reason, Reason::neighbour);
  EXPECT_TRUE(run.causes_shown.empty());
  EXPECT_EQ(run.report.verdict(), Verdict::leak);
  EXPECT_THAT(report::assess(run.report).why.detail, ::testing::HasSubstr("java (pid 77)"));

  Report report = run.report;
  report.run = oomcast::Run();
  const std::string summary = report::summary_lines(report, false, {});
  EXPECT_THAT(summary, ::testing::HasSubstr("java (pid 77)"));
  EXPECT_THAT(summary, ::testing::Not(::testing::HasSubstr("libleak.so")));
  Problem death{.kind = "host-oom"};
  add_history(death, report, 2h);
  EXPECT_THAT(death.history, ::testing::StartsWith("Processes outside the job"));
}

TEST(Neighbours, AreNotNamedUnlessTheProcessThatWasFoundExplainsTheGrowth) {
  for (const auto found : {std::optional<BytesPerSecond>(), std::optional(filling_rate / 100)}) {
    const Alert first = beside(level_job(2h), filling_neighbour(), found).alerts.at(0);
    EXPECT_EQ(first.reason, Reason::neighbour);
    EXPECT_FALSE(first.neighbour);
  }
}

TEST(Neighbours, ThatLoadBrieflyOrAreFarOffRaiseNothing) {
  EXPECT_TRUE(beside(level_job(2h), Trace(4_GiB).flat(1h).ramp(30_GiB, 1min).flat(1h), 26_GiB / 1min).alerts.empty());
  EXPECT_TRUE(beside(level_job(2h), Trace(4_GiB).ramp(12_GiB, 2h), 4_GiB / 1h).alerts.empty());
}

TEST(Neighbours, RaiseNothingIfTheJobEndsFirstOrTheAgentWatches) {
  EXPECT_TRUE(beside(level_job(100min), filling_neighbour(), filling_rate, {.job_end = 101min}).alerts.empty());
  EXPECT_TRUE(beside(level_job(2h), filling_neighbour(), filling_rate, {.is_for_agent = true}).alerts.empty());
}

TEST(Neighbours, ThatAreSlowerThanTheJobOrLeakAlikeDoNotHideItsCause) {
  const auto slower = beside(filling_neighbour(), Trace(4_GiB).ramp(8_GiB, 2h), 2_GiB / 1h);
  const auto ranks = beside(Trace(1_GiB).ramp(7.5 * 1_GiB, 2h), Trace(7_GiB).ramp(52.5 * 1_GiB, 2h), 6.5 * 1_GiB / 2h);
  for (const test::Replay& run : {slower, ranks}) {
    EXPECT_FALSE(run.causes_shown.empty());
    for (const Alert& alert : run.alerts) EXPECT_EQ(alert.reason, Reason::growth);
  }
}

TEST(Neighbours, AreSearchedForOnlyUnderTheJobsLimitAndByGrowthRatherThanSize) {
  const test::FakeMachine machine;
  machine.cgroup("/pod", {{"memory.max", test::digits(8_GiB)},
                          {"memory.current", test::digits(6_GiB)},
                          {"memory.stat", "anon " + test::digits(6_GiB)}});
  const auto put = [&](int pid, Bytes used, const std::string& group) {
    machine.put({.pid = pid, .anonymous = used, .group = pid, .session = pid, .name = "p" + std::to_string(pid)});
    machine.join_cgroup_v2(pid, group);
  };
  put(10, 1_GiB, "/pod/job");
  put(20, 4_GiB, "/pod/large");
  put(30, 1_GiB, "/pod/growing");
  put(40, 1_GiB, "/podium");
  collect::HostCollector host(machine.files(), {.root = {.pid = 10}});
  EXPECT_EQ(host.sample(0s).readings.at(0).sample.others, 5_GiB);
  collect::NeighbourFinder finder;
  EXPECT_FALSE(finder.find(machine.files(), 0s, host.neighbours()));

  put(30, 2_GiB, "/pod/growing");
  put(40, 9_GiB, "/podium");
  const Neighbour found = finder.find(machine.files(), 8s, host.neighbours()).value();
  EXPECT_EQ(found.name, "p30");
  EXPECT_EQ(found.growth, 128_MiB / 1s);
}

}  // namespace
}  // namespace oomcast::analyzer
