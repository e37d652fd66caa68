#include "diagnose/comparison.hpp"

#include "report/text/comparison_text.hpp"
#include "support/runs.hpp"
#include "support/series.hpp"

namespace oomcast::diagnose {
namespace {

std::string verdict_sentence(const test::MadeRun& before, const test::MadeRun& after) {
  return report::sentence_of(report::assess(compare(report_of(before), report_of(after))).verdict);
}

TEST(Comparing, AJobThatHasOnlyBecomeSlowerIsNotBetter) {
  EXPECT_EQ(verdict_sentence({Verdict::leak, 4, 2}, {Verdict::leak, 1, 0.5}),
            "Not fixed. Host memory grows by +2 MiB per step, compared with +2 MiB per step before.");
  EXPECT_EQ(verdict_sentence({Verdict::leak, 4}, {Verdict::leak, 1}),
            "Better, but it still leaks. Host memory grows by +3.5 GiB per hour, which is 75% less than before.");
}

TEST(Comparing, ARunThatEndsBeforeTheLeakWouldBeginProvesNothing) {
  const test::MadeRun late{.verdict = Verdict::leak, .mib_per_s = 4, .began = 20min};
  EXPECT_EQ(verdict_sentence(late, {.length = 15min}),
            "Cannot tell. The second run ended before the leak would have shown. Run it for 28 min or more.");
  EXPECT_THAT(verdict_sentence(late, {.length = 45min}), ::testing::StartsWith("Fixed."));
}

TEST(Comparing, ARunThatEndsWithinAnEpochProvesNothingOfALeakForEachEpoch) {
  const test::MadeRun stairs{.verdict = Verdict::leak, .mib_per_s = 4, .epoch = 10min};
  EXPECT_THAT(verdict_sentence(stairs, {.length = 9min}), ::testing::HasSubstr("before the leak would have shown"));
  EXPECT_THAT(verdict_sentence(stairs, {}), ::testing::StartsWith("Fixed."));
  EXPECT_THAT(verdict_sentence({Verdict::leak, 4}, {.length = 9min}), ::testing::StartsWith("Fixed."));
}

TEST(Comparing, TimeBeforeTheFirstStepDoesNotShowThatALeakIsGone) {
  const test::MadeRun stairs{.verdict = Verdict::leak, .mib_per_s = 4, .steps_per_s = 1, .epoch = 10min};
  EXPECT_THAT(verdict_sentence(stairs, {.steps_per_s = 1, .first_step = 55min}),
              ::testing::HasSubstr("before the leak would have shown"));
  EXPECT_THAT(verdict_sentence(stairs, {.steps_per_s = 1, .first_step = 5min}), ::testing::StartsWith("Fixed."));
}

TEST(Comparing, ABriefRunThatEndsRisingIsNotFreeOfLeaks) {
  const test::MadeRun brief{.mib_per_s = 100, .length = 10s};
  EXPECT_EQ(verdict_sentence(brief, brief), "Cannot tell. The first run is too short to judge.");
  EXPECT_EQ(verdict_sentence(brief, {Verdict::leak, 4}),
            "Cannot tell. Host memory leaks now, but the first run is too short to judge.");
}

TEST(Comparing, TheStartOfALongRunIsNotItsFirstSample) {
  Report report = test::report_of({});
  const auto curve_store = std::make_shared<CurveStore>(CurveStore::Detail{.whole = 16});
  for (int second = 0; second < 3600; ++second) {
    curve_store->add({{.id = "job"_id},
                      {.time = Seconds(second), .used = second < 5 ? 1_MiB : 1_GiB, .step = std::max(0, second - 5)}});
  }
  report.curve_store = curve_store;
  EXPECT_EQ(compare(report, report).resources.at(0).before.value().start, 1_GiB);
}

TEST(Comparing, TheStartIsNotAFigureThatStillLagsBehindTheLoading) {
  Report report = test::report_of({});
  const auto curve_store = std::make_shared<CurveStore>(CurveStore::Detail());
  for (int tenth = 0; tenth < 100; ++tenth)
    curve_store->add({{.id = "job"_id}, {.time = tenth * 0.1s, .used = tenth < 4 ? 68_MiB : 91_MiB, .step = tenth}});
  report.curve_store = curve_store;
  EXPECT_EQ(compare(report, report).resources.at(0).before.value().start, 91_MiB);
}

TEST(Comparing, ASecondRunThatFailedIsNoFix) {
  Report failed = test::report_of({});
  failed.run->state = RunState::finished;
  const auto doubt = [&] { return compare(test::report_of({Verdict::leak, 4}), failed).resources.at(0).doubt; };
  failed.run->exit.signal = SIGTERM;
  EXPECT_EQ(doubt(), std::nullopt);
  failed.run->exit = {.code = 1};
  EXPECT_EQ(doubt(), Doubt::failed);
  failed.explanation.problems = {{.kind = "host-oom"}};
  EXPECT_EQ(doubt(), Doubt::killed);
}

TEST(Comparing, GrowthThatIsNotYetCalledALeakIsNoFix) {
  EXPECT_THAT(verdict_sentence({Verdict::leak, 4}, {Verdict::stable, 3}), ::testing::HasSubstr("still grew"));
  EXPECT_THAT(verdict_sentence({Verdict::leak, 4}, {Verdict::stable, 0.1}), ::testing::StartsWith("Fixed."));
}

TEST(Comparing, ALeakThatIsFreedLateInTheRunIsNoFix) {
  for (const Seconds freed : {35min, 45min, 50min}) {
    const Comparison runs =
        compare(test::report_of({Verdict::leak, 4}), test::report_of({.mib_per_s = 4, .freed = freed}));
    EXPECT_EQ(runs.change(), Change::inconclusive) << freed.count();
  }
  EXPECT_EQ(verdict_sentence({Verdict::leak, 4}, {.mib_per_s = 4, .freed = 40min}),
            "Cannot tell. Host memory still grew by +14.1 GiB per hour in the second run, until the job freed it.");
}

TEST(Comparing, MemoryThatIsFreedAfterLoadingOrThatGrewLittleStillCountsAsFixed) {
  EXPECT_THAT(verdict_sentence({Verdict::leak, 4}, {.mib_per_s = 4, .freed = 10min}), ::testing::StartsWith("Fixed."));
  EXPECT_THAT(verdict_sentence({Verdict::leak, 4}, {.mib_per_s = 0.2, .freed = 40min}),
              ::testing::StartsWith("Fixed."));
}

/// What a run of 100 minutes shows of a leak of 4 MiB a second, given its use in GiB at each minute.
Change change_to(const std::function<double(double)>& gib_at) {
  Report after = test::report_of({.length = 100min});
  Resource& job = after.resources.at(0);
  const auto curve_store = std::make_shared<CurveStore>(CurveStore::Detail());
  for (int second = 0; second <= 6000; second += 10) {
    job.used = gib_at(second / 60.0) * 1_GiB;
    job.peak = std::max(job.peak, job.used);
    curve_store->add({job.series, {.time = Seconds(second), .used = job.used}});
  }
  after.curve_store = curve_store;
  return compare(test::report_of({Verdict::leak, 4}), after).change();
}

TEST(Comparing, NeitherALargeBaseNorASpikeAtTheStartHidesALeakThatIsFreed) {
  const auto leak = [](double minute) { return minute < 65 ? minute / 4 : 0; };
  EXPECT_EQ(change_to([&](double minute) { return 400 + leak(minute); }), Change::inconclusive);
  EXPECT_EQ(change_to([&](double minute) { return minute < 2 ? 50 : 1 + leak(minute); }), Change::inconclusive);
}

TEST(Comparing, ACacheThatHasFilledIsNoLeakForASpikeOrForBeingFreedLater) {
  const auto cache = [](double minute) { return 1 + (std::min(minute, 44.0) / 4); };
  EXPECT_EQ(change_to([&](double minute) { return cache(minute) + (minute > 55 && minute < 57 ? 20 : 0); }),
            Change::fixed);
  EXPECT_EQ(change_to([&](double minute) { return minute < 80 ? cache(minute) : 1; }), Change::fixed);
}

TEST(Comparing, ASecondRunThatWasKilledOrLacksTheResourceIsNoFix) {
  Report killed = test::report_of({});
  killed.run->state = RunState::finished;
  killed.run->exit.oom_killed = true;
  EXPECT_EQ(compare(test::report_of({Verdict::leak, 4}), killed).resources.at(0).doubt, Doubt::killed);

  Report on_gpu = test::report_of({Verdict::leak, 4});
  on_gpu.resources[0].series = {"gpu0"_id};
  const Comparison comparison = compare(on_gpu, test::report_of({}));
  EXPECT_EQ(comparison.change(), Change::inconclusive);
  EXPECT_EQ(comparison.resources.at(0).doubt, Doubt::not_watched);
}

}  // namespace
}  // namespace oomcast::diagnose
