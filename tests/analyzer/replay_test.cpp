// What the analyzer concludes about real jobs. The jobs are in tests/jobs, and scripts/make-recordings records them.
#include "support/replay.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <tuple>

#include "data/outcome.hpp"
#include "report/json/json.hpp"

namespace oomcast::analyzer {
namespace {

using test::replay;
using test::within_share;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::Field;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

/// The cause, the mark on the line, and the library.
using Blame = std::tuple<std::string, std::string, std::string>;

Blame blame_in(const test::Replay& run) {
  const Finding& top = run.top_finding();
  return {std::string(name_of(top.cause)), run.mark_of(top), top.library};
}

std::vector<std::string_view> advice_in(const test::Replay& run) {
  std::vector<std::string_view> names;
  for (const Advice& advice : run.top_finding().advice) names.push_back(name_of(advice.id));
  return names;
}

double in_mib_per_s(BytesPerSecond rate) { return rate * 1s / 1_MiB; }

test::Replay replay_h100(const std::string& name) { return test::replay_file(TEST_DATA "/h100/" + name + ".oomcast"); }

// The growth of host memory.

TEST(ReplayedHost, LeakIsSeenWithItsRateTimeLeftAndCause) {
  for (const auto& [name, cause] : {std::pair("heap", "python-retention"),
                                    {"heap_of_child", "python-retention"},
                                    {"heap_of_daemon", "python-retention"},
                                    {"watched_child", "unattributed"},
                                    {"copy_on_write", "copy-on-write"},
                                    {"shm_written", "shared-memory"},
                                    {"shm_mapped", "shared-memory"},
                                    {"shm_unlinked", "shared-memory"},
                                    {"memfd", "shared-memory"},
                                    {"shared_anonymous", "shared-memory"}}) {
    SCOPED_TRACE(name);
    const auto run = replay(name);
    const Resource& host = run.resource(host_memory);
    EXPECT_EQ(host.forecast.verdict, Verdict::leak);
    EXPECT_THAT(in_mib_per_s(host.forecast.growth.value()), within_share(0.35, 20));
    EXPECT_THAT(host.forecast.time_left.value().expected / 1s, within_share(0.5, (1_GiB - host.used) / 20_MiB));
    EXPECT_EQ(name_of(run.top_finding().cause), cause);
  }
}

TEST(ReplayedHost, FilesInDevShmAreForecastAgainstItsOwnSize) {
  for (const char* name : {"shm_written", "shm_mapped", "shm_unlinked"})
    EXPECT_EQ(replay(name).resource("shm"_id).forecast.verdict, Verdict::leak) << name;
}

TEST(ReplayedHost, HealthyJobGetsNoAlertNoFindingAndNoCensus) {
  for (const char* name : {"steady", "churn", "idle_workers", "page_cache"}) {
    SCOPED_TRACE(name);
    const auto run = replay(name);
    EXPECT_EQ(run.report.verdict(), Verdict::stable);
    EXPECT_THAT(run.alerts, IsEmpty());
    EXPECT_THAT(run.report.findings, IsEmpty());
    EXPECT_FALSE(run.asks_for_census);
  }
}

TEST(ReplayedHost, BriefRunThatIsStillRisingHasNoVerdict) {
  const auto run = replay("brief_rise");
  EXPECT_THAT(run.alerts, IsEmpty());
  EXPECT_EQ(run.report.verdict(), Verdict::unknown);
}

TEST(ReplayedHost, LeakThatOutlastsSlurmsTimeLimitGetsNoWarning) {
  const auto run = replay("slurm_ends_first");
  EXPECT_THAT(run.alerts, AllOf(Not(IsEmpty()), Each(Field(&Alert::job_ends_first, true))));
  EXPECT_THAT(run.warnings, IsEmpty());
}

TEST(ReplayedHost, LimitOnAddressSpaceIsForecastToo) {
  const auto run = replay("address_space");
  const Resource& space = run.resource("address-space"_id);
  EXPECT_EQ(space.limit, 300_MiB);
  EXPECT_EQ(space.level(), Level::critical);
}

TEST(ReplayedHost, DeathByALeakNamesTheLineToFix) {
  const auto run = replay("address_space");
  EXPECT_EQ(fatal_kind(run.report), Kind::host);
  EXPECT_EQ(run.mark_of(run.top_finding()), "heap");
  EXPECT_EQ(run.report.explanation.problems.at(0).advice,
            "Fix the leak at host.py:" + std::to_string(run.top_finding().place.value().line) + ".");
}

// The cause of a leak of host memory.

const Blame native_leak{"native-leak", "native", "libleaky.so"};

TEST(ReplayedCause, NativeLeakIsOneFindingWithItsLineLibraryAndSymbol) {
  for (const auto& [name, processes] :
       {std::pair("native", 1), {"native_in_forked_workers", 2}, {"native_in_spawned_workers", 2}}) {
    SCOPED_TRACE(name);
    const auto run = replay(name);
    const Finding& top = run.top_finding();
    EXPECT_EQ(blame_in(run), native_leak);
    EXPECT_EQ(top.allocator.value().function, "fill_buffer");
    EXPECT_EQ(top.processes, processes);
    EXPECT_THAT(in_mib_per_s(top.growth), within_share(0.3, 20));
    EXPECT_THAT(top.stacks.at(0).frames.back().file, EndsWith("leaky.cpp"));
    EXPECT_THAT(advice_in(run), Contains("recycle-pool-workers").Times(processes > 1 ? 1 : 0));
  }
}

TEST(ReplayedCause, MoreThreadsOrWorkersDoNotHideALeak) {
  EXPECT_EQ(blame_in(replay("native_beside_idle_threads")), native_leak);
  EXPECT_EQ(blame_in(replay("native_in_filling_pool")), native_leak);
}

TEST(ReplayedCause, AnotherAllocatorHidesNothing) { EXPECT_EQ(blame_in(replay("native_under_tcmalloc")), native_leak); }

TEST(ReplayedCause, StrippedLibraryIsNamedWithAnOffset) {
  const auto run = replay("native_stripped");
  EXPECT_EQ(blame_in(run), Blame("native-leak", "native", "libleaky_stripped.so"));
  EXPECT_EQ(run.top_finding().allocator.value().function, "");
  EXPECT_GT(run.top_finding().allocator.value().offset, 0U);
}

TEST(ReplayedCause, ThreadWithoutPythonNamesItsLibrary) {
  EXPECT_EQ(blame_in(replay("native_thread")), Blame("native-leak", "", "libleaky.so"));
}

TEST(ReplayedCause, SmallObjectsAreBlamedOnTheLineThatMakesThoseThatStay) {
  EXPECT_EQ(blame_in(replay("objects_in_list")), Blame("python-retention", "in_list", ""));
  EXPECT_EQ(blame_in(replay("objects_in_dict")), Blame("python-retention", "in_dict", ""));
  EXPECT_EQ(blame_in(replay("objects_linked")), Blame("python-retention", "linked", ""));
}

TEST(ReplayedCause, HolderIsTheContainerThatGrowsAndNotTheLargest) {
  const auto run = replay("objects_in_attribute");
  const Finding& top = run.top_finding();
  EXPECT_TRUE(run.asks_for_census);
  EXPECT_EQ(top.holder.value().path, "Scores.rows");
  EXPECT_EQ(top.holder.value().type, "list");
  const Bytes item_size(1050);
  EXPECT_THAT(top.holder.value().items_per_s, within_share(0.25, top.growth * 1s / item_size));
}

TEST(ReplayedCause, TwoLeaksAreRankedAndAddUp) {
  const auto run = replay("two_leaks");
  EXPECT_EQ(run.mark_of(run.report.findings.at(0)), "two_leaks");
  EXPECT_EQ(run.mark_of(run.report.findings.at(1)), "native");
  EXPECT_NEAR(run.top_finding().share, 0.75, 0.15);
  BytesPerSecond total;
  for (const Finding& finding : run.report.findings) total += finding.growth;
  EXPECT_NEAR(total / run.resource(host_memory).forecast.growth.value(), 1, 0.05);
}

TEST(ReplayedCause, LeakInATrainingLoopHasItsPhase) {
  EXPECT_THAT(replay("training").report.findings, AllOf(SizeIs(2), Each(Field(&Finding::phase, "train"))));
}

TEST(ReplayedCause, GrowthThatIsNoOneAllocationHasACauseAProcessAndAdvice) {
  struct Case {
    std::string name;
    Blame blame;
    std::optional<MappingKind> mapping;
  };
  for (const auto& [name, blame, mapping] : std::vector<Case>{
           {"heap_holes", {"fragmentation", "", ""}, MappingKind::heap},
           {"process_pileup", {"process-pileup", "", ""}},
           {"thread_pileup", {"thread-pileup", "threads", ""}},
           {"thread_pileup_with_batches", {"thread-pileup", "handed_to_threads", ""}},
           {"mappings_past_the_probe", {"unattributed", "", ""}, MappingKind::anonymous},
           {"watched_native", {"unattributed", "", ""}, MappingKind::heap},
           {"watched_process_pileup", {"process-pileup", "", ""}},
           {"watched_thread_pileup", {"thread-pileup", "", ""}},
       }) {
    SCOPED_TRACE(name);
    const auto run = replay(name);
    const Finding& top = run.top_finding();
    EXPECT_EQ(blame_in(run), blame);
    EXPECT_EQ(top.mapping, mapping);
    EXPECT_EQ(top.pid.value() != run.report.run.value().pid, top.cause == Cause::process_pileup);
    EXPECT_THAT(advice_in(run), Not(IsEmpty()));
    EXPECT_THAT(advice_in(run), Contains("use-the-probe").Times(name == "watched_native" ? 1 : 0));
  }
}

TEST(ReplayedCause, HeapThatTheProbeCannotSeeIsNotCalledFragmented) {
  for (const auto& [name, advice] :
       {std::pair("native_without_probe", "use-the-probe"), {"native_bound_to_libc", "hidden-allocator"}}) {
    SCOPED_TRACE(name);
    const auto run = replay(name);
    EXPECT_EQ(name_of(run.top_finding().cause), "unattributed");
    EXPECT_THAT(advice_in(run), ElementsAre(advice));
  }
}

TEST(ReplayedCause, ComesWithTheCriticalAlertAndOutlivesAKill) {
  const auto run = replay("killed");
  EXPECT_EQ(run.warnings.at(0).level, Level::critical);
  EXPECT_EQ(run.mark_of(run.causes_shown.at(0)), "native");
  EXPECT_EQ(blame_in(run), native_leak);
}

// When a job is asked to save.

TEST(ReplayedRescue, FastLeakIsWarnedOfWithinTenStepsAndRescuedOnce) {
  const auto run = replay("fast_leak");
  EXPECT_LE(run.warnings.at(0).forecast.steps.value().now, 10);
  EXPECT_THAT(run.rescues, SizeIs(1));
  EXPECT_FALSE(run.retries_rescue);
  EXPECT_TRUE(run.asks_loop_to_save);
}

TEST(ReplayedRescue, JobThatWillEndFirstIsLeftAlone) {
  const auto run = replay("fast_leak_that_ends_soon");
  EXPECT_TRUE(run.alerts.at(0).job_ends_first);
  EXPECT_THAT(run.warnings, IsEmpty());
  EXPECT_THAT(run.rescues, IsEmpty());
  EXPECT_FALSE(run.asks_loop_to_save);
}

TEST(ReplayedRescue, TotalThatTheJobHasGonePastIsNotBelieved) {
  EXPECT_THAT(replay("fast_leak_past_its_total").warnings, Not(IsEmpty()));
}

TEST(ReplayedRescue, AlertFromLoadingDoesNothingToTheTrainingThatFollows) {
  const auto run = replay("load_then_train");
  EXPECT_THAT(run.rescues, SizeIs(1));
  EXPECT_FALSE(run.retries_rescue);
  EXPECT_FALSE(run.asks_loop_to_save);
}

TEST(ReplayedRescue, GrowthThatGoesOnReachesALoopAndAHandlerThatCameLate) {
  const auto run = replay("load_then_leak");
  EXPECT_THAT(run.rescues, SizeIs(1));
  EXPECT_TRUE(run.retries_rescue);
  EXPECT_TRUE(run.asks_loop_to_save);
}

// GPUs, on the fake driver and the stand-ins for the frameworks.

TEST(ReplayedGpu, LeakIsWarnedOfEarlyAndTheNeighbourIsNotBlamed) {
  const auto run = replay("gpu_leak_beside_neighbour");
  const Alert& first = run.warnings.at(0);
  const SeriesId own_part = SeriesId::of(GpuId(), run.report.run.value().pid);
  const double true_seconds_left = (9.75 * 1_GiB - first.used) / 512_MiB;
  EXPECT_GT(true_seconds_left, 9);  // The leak needs 17.5 s in all.
  EXPECT_THAT(first.forecast.time_left.value().expected / 1s, within_share(0.2, true_seconds_left));
  EXPECT_THAT(first.suspects, ElementsAre(own_part));
  EXPECT_EQ(run.resource(host_memory).forecast.verdict, Verdict::stable);
  EXPECT_EQ(run.resource("gpu0"_id).forecast.verdict, Verdict::leak);
  EXPECT_EQ(run.resource(own_part).forecast.verdict, Verdict::leak);
}

TEST(ReplayedNeighbour, IsNamedAndTheJobIsNotBlamed) {
  for (const std::string name : {"gpu_neighbour_leaks", "host_neighbour_leaks"}) {
    SCOPED_TRACE(name);
    const auto run = replay(name);
    ASSERT_THAT(run.rescues, SizeIs(1));
    EXPECT_TRUE(run.asks_loop_to_save);
    EXPECT_EQ(run.warnings.size(), run.alerts.size());
    for (const Alert& alert : run.alerts) {
      EXPECT_EQ(alert.reason, Reason::neighbour);
      EXPECT_EQ(alert.neighbour.value().name, "python3");
      EXPECT_NE(alert.neighbour.value().pid, run.report.run.value().pid);
    }
    EXPECT_THAT(run.report.findings, IsEmpty());
    EXPECT_EQ(run.report.verdict(), Verdict::stable);
  }
}

TEST(ReplayedGpu, LeakIsSeenOnTheWholeDeviceWherePidsDoNotMatch) {
  const auto run = replay("gpu_leak_under_foreign_pid");
  EXPECT_EQ(run.resource("gpu0"_id).series.labels.at("scope"), "device");
  EXPECT_EQ(run.resource("gpu0"_id).forecast.verdict, Verdict::leak);
}

TEST(ReplayedGpu, LeakInsideAPoolIsSeenWithinTenStepsAndBlamedForTheDeath) {
  for (const std::string framework : {"tensorflow", "jax"}) {
    SCOPED_TRACE(framework);
    const auto run = replay(framework + "_leak");
    const Finding& top = run.top_finding();
    EXPECT_LE(run.warnings.at(0).forecast.steps.value().now, 10);
    EXPECT_EQ(name_of(top.cause), "gpu-retention");
    EXPECT_EQ(name_of(top.framework.value()), framework);
    EXPECT_EQ(top.phase, "validation");
    ASSERT_THAT(run.report.events, SizeIs(1));
    EXPECT_EQ(run.report.events.front().gpu_oom.value().cause, GpuOomCause::leak);
    EXPECT_FALSE(run.report.events.front().was_caught());
    EXPECT_EQ(fatal_kind(run.report), Kind::gpu);
  }
}

TEST(ReplayedGpu, LeakInAnInputPipelineNamesItsGenerator) {
  const auto run = replay("tensorflow_leak");
  EXPECT_EQ(run.top_finding().generator.value().function, "pooled_leak");
  EXPECT_THAT(advice_in(run), ElementsAre("kept-batches", "preprocess-on-cpu"));
}

// Jobs on a real H100. These recordings are of version 1, so they have samples and events, but no other evidence.

TEST(ReplayedH100, LeakGetsOneWarningAndOneCriticalAlert) {
  for (const auto& [name, last_step, mib_per_step] :
       {std::tuple("trainer-leak", 89, 86), {"expandable-segments-leak", 54, 1018}, {"jax-leak", 59, 1018}}) {
    SCOPED_TRACE(name);
    const auto alerts = replay_h100(name).resource("gpu0"_id).alerts;
    EXPECT_THAT(alerts, ElementsAre(Field(&Alert::level, Level::warning), Field(&Alert::level, Level::critical)));
    for (const Alert& alert : alerts) {
      const StepForecast steps = alert.forecast.steps.value();
      EXPECT_THAT(static_cast<double>(steps.runs_out.value()), within_share(0.2, last_step));
      EXPECT_THAT(steps.growth / 1_MiB, within_share(0.05, mib_per_step));
    }
  }
}

TEST(ReplayedH100, SlowerLeakOnASharedCardGetsTheRightTimeLeft) {
  const auto run = replay_h100("trainer-slow-leak");
  ASSERT_THAT(run.warnings, SizeIs(1));
  const Alert& alert = run.warnings.front();
  const Seconds true_time_left = run.report.events.at(0).time - alert.time;
  EXPECT_NEAR(alert.forecast.time_left.value().expected / true_time_left, 1, 0.2);
}

TEST(ReplayedH100, HealthyJobGetsNoAlertAboutItsGpu) {
  for (const char* name : {"trainer-fixed", "filling-cache", "unmapped", "cudnn-plan-search", "varied-lengths",
                           "batch-size-finder", "cuda-graphs"}) {
    SCOPED_TRACE(name);
    const Resource gpu = replay_h100(name).resource("gpu0"_id);
    EXPECT_EQ(gpu.forecast.verdict, Verdict::stable);
    EXPECT_THAT(gpu.alerts, IsEmpty());
  }
}

TEST(ReplayedH100, StoredFiguresOfAFailureOpenWhole) {
  const auto events = store::read_recording(TEST_DATA "/h100/trainer-leak.oomcast").events;
  ASSERT_THAT(events, SizeIs(1));
  const auto [figures, cause, caught] = events.front().gpu_oom.value();
  const auto mib = [](std::optional<Bytes> size) { return std::lround(size.value() / 1_MiB); };
  EXPECT_EQ(cause, GpuOomCause::leak);
  EXPECT_FALSE(caught);
  EXPECT_EQ(std::tuple(mib(figures.requested), mib(figures.allocated), mib(figures.reserved), mib(figures.free)),
            std::tuple(198, 10943, 12288, 68040));
}

// The recordings themselves.

TEST(ReplayedRecording, GivesTheSameEachTime) {
  for (const auto& entry : std::filesystem::directory_iterator(test::recordings_folder)) {
    if (entry.path().extension() != ".oomcast") continue;
    SCOPED_TRACE(entry.path());
    const auto outcome = [&] {
      const auto run = test::replay_file(entry.path());
      return std::tuple(report::report_json(run.report), run.rescues.size(), run.retries_rescue, run.asks_loop_to_save,
                        run.asks_for_census);
    };
    EXPECT_EQ(outcome(), outcome());
  }
}

TEST(ReplayedRecording, LosesTenSecondsAtMostWhenItsWatcherIsKilled) { EXPECT_LE(store::flush_period, 10s); }

// This file is never made again. It is a run of tests/jobs/training.py, with a Python leak and a native one.
constexpr const char* version_2_file = TEST_DATA "/version-2.oomcast";

TEST(RecordingOfVersion2, OpensWhole) {
  const Report report = store::read_with_curves(version_2_file);
  EXPECT_EQ(report.run.value().command, "python3 training.py 8 512 256 ./libleaky.so");
  EXPECT_EQ(report.run.value().exit.code, 0);
  EXPECT_EQ(report.resources.at(0).points, 179);
  EXPECT_THAT(report.resources.at(0).alerts,
              ElementsAre(Field(&Alert::level, Level::info), Field(&Alert::level, Level::critical)));
  EXPECT_TRUE(report.curve_of(host_memory));
  EXPECT_EQ(report.findings.at(0).holder.value().path, "scores");
  EXPECT_EQ(report.findings.at(1).allocator.value().function, "fill_buffer");
  EXPECT_THAT(report.sources, SizeIs(2));
  EXPECT_EQ(report.environment.at("interval"), "50 ms");
  EXPECT_EQ(store::read_setup(version_2_file).value().loading_time, 1s);
}

TEST(RecordingOfVersion2, HasEveryInput) {
  std::vector<Tick> ticks;
  EXPECT_EQ(store::read_ticks(version_2_file, [&](Tick tick, double) { ticks.push_back(std::move(tick)); }), 0s);
  const auto count = [&](const auto& predicate) { return std::ranges::count_if(ticks, predicate); };
  EXPECT_EQ(count(&Tick::is_sample), 179);
  EXPECT_EQ(count([](const Tick& tick) { return tick.evidence.has_value(); }), 179);
  EXPECT_EQ(count([](const Tick& tick) { return !tick.new_sites.empty(); }), 4);
  EXPECT_EQ(count([](const Tick& tick) { return !tick.symbols.empty(); }), 1);
  EXPECT_EQ(count([](const Tick& tick) { return tick.hooks && !tick.hooks->reports.empty(); }), 176);
  EXPECT_EQ(ticks.back().end.value().code, 0);
}

TEST(RecordingOfVersion2, ReplaysWithItsStepsPhasesHolderAndSymbols) {
  const auto run = test::replay_file(version_2_file);
  EXPECT_TRUE(run.warnings.at(0).forecast.steps);
  EXPECT_EQ(run.top_finding().phase, "train");
  EXPECT_EQ(run.top_finding().holder.value().path, "scores");
  EXPECT_EQ(run.report.findings.at(1).allocator.value().function, "fill_buffer");
}

}  // namespace
}  // namespace oomcast::analyzer
