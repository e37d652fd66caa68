#include "support/series.hpp"
#include "support/trace.hpp"

namespace oomcast::test {
namespace {

/// One sample at the end of each step.
Resource replay_steps(int count, Seconds step_time, const std::function<Bytes(int)>& used,
                      std::optional<std::int64_t> last_step = std::nullopt) {
  forecast::Tracker tracker({});
  for (int step = 1; step <= count; ++step) {
    tracker.observe({.id = "job"_id}, {.time = step * step_time,
                                       .used = used(step),
                                       .limit = 80_GiB,
                                       .step = step,
                                       .source = Source::procfs,
                                       .last_step = last_step});
  }
  return tracker.resources().front();
}

Bytes leaking_200_mib(int step) { return 10_GiB + step * 200_MiB; }

TEST(Steps, ALargeGainInEachIsWarnedAboutWithinTenAtAnyPace) {
  for (const Seconds step_time : {Seconds(5ms), Seconds(300ms), Seconds(8s)}) {
    const auto steps = first_warning(replay_steps(10, step_time, leaking_200_mib)).value().forecast.steps;
    EXPECT_EQ(steps, StepForecast({.now = 8, .began = 1, .growth = 200_MiB, .runs_out = 359}));
  }
}

TEST(Steps, NeitherWarmUpNorPrefetchingHidesTheLeak) {
  const auto after_warm_up = [](int step) { return leaking_200_mib(step) + std::min(step, 2) * 4_GiB; };
  EXPECT_TRUE(first_warning(replay_steps(10, 1s, after_warm_up)));
  const auto prefetched = [](int step) { return leaking_200_mib(step + (step % 4 == 0 ? 1 : 0)); };
  EXPECT_TRUE(first_warning(replay_steps(10, 1s, prefetched)));
}

TEST(Steps, AWarmUpThatDiesDownRaisesNothing) {
  EXPECT_FALSE(first_warning(replay_steps(30, 1s, [](int step) { return 20_GiB - 8_GiB / std::exp2(step); })));
  EXPECT_FALSE(first_warning(replay_steps(30, 1s, [](int step) { return leaking_200_mib(std::min(step, 4)); })));
}

TEST(Steps, TheRampBeforeTheFirstIsNotGrowth) {
  forecast::Tracker tracker({});
  const Trace loading = Trace(0_GiB, 1s).ramp(2_GiB, 14s);
  for (Sample sample : loading.samples()) {
    if (sample.time >= 10s) sample.step = std::llround(sample.time / 1s);
    EXPECT_FALSE(tracker.observe({.id = "job"_id}, sample));
  }
}

TEST(Steps, APeakBeforeTheFirstIsNotTakenForTheHeightOfEach) {
  forecast::Tracker tracker({});
  for (int step = 1; step <= 8; ++step) {
    const Bytes used = leaking_200_mib(step);
    tracker.observe(
        {.id = "job"_id},
        {.time = step * 1s, .used = used, .limit = 80_GiB, .peak = step == 1 ? 50_GiB : used, .step = step});
  }
  EXPECT_EQ(first_warning(tracker.resources().front()).value().forecast.steps.value().runs_out, 359);
}

TEST(Steps, APauseInThemWithdrawsNothingUntilItIsLong) {
  forecast::Tracker tracker({});
  const auto observe = [&](Seconds time, int step, Bytes used) {
    tracker.observe({.id = "job"_id},
                    {.time = time, .used = used, .limit = 16_GiB, .step = step, .source = Source::procfs});
  };
  for (int step = 1; step <= 8; ++step) observe(step * 1s, step, leaking_200_mib(step));
  for (Seconds time = 9s; time < 5min; time += 1s) observe(time, 8, leaking_200_mib(6));
  EXPECT_THAT(levels(tracker.resources().front()), ::testing::ElementsAre(Level::critical));
  EXPECT_EQ(tracker.leaks().at(0).growth.until, 8s);
  for (Seconds time = 5min; time < 11min; time += 1s) observe(time, 8, leaking_200_mib(6));
  EXPECT_EQ(tracker.resources().front().level(), Level::resolved);
}

TEST(Steps, ARiseThatTheGarbageCollectorFreesIsWarnedAboutOnlyOnce) {
  const Resource job = replay_steps(200, 100ms, [](int step) { return leaking_200_mib(step % 15); });
  EXPECT_THAT(levels(job), ::testing::ElementsAre(Level::warning, Level::resolved));
}

TEST(Steps, AQueueThatFillsStopsNoJobButALeakThatGoesOnDoes) {
  const Resource queue = replay_steps(100, 1s, [](int step) { return leaking_200_mib(std::min(step, 16)); });
  EXPECT_THAT(levels(queue), ::testing::ElementsAre(Level::warning, Level::resolved));
  EXPECT_THAT(levels(replay_steps(75, 100ms, leaking_200_mib)),
              ::testing::ElementsAre(Level::warning, Level::critical));
}

TEST(Steps, ALeakThatWouldRunOutAfterTheLastStepIsReportedButWakesNobody) {
  const Resource resource = replay_steps(50, 1s, leaking_200_mib, 100);
  EXPECT_EQ(resource.forecast.verdict, Verdict::leak);
  EXPECT_NEAR(resource.forecast.ceiling.value().usage / leaking_200_mib(100), 1, 0.01);
  EXPECT_THAT(resource.alerts, ::testing::IsEmpty());
  EXPECT_TRUE(first_warning(replay_steps(50, 1s, leaking_200_mib, 350)));
}

TEST(Steps, ASlowLeakIsCountedInStepsFromWhereItBegan) {
  const auto late = [](int step) { return 70_GiB + std::max(0, step - 20'000) * 2_MiB; };
  const StepForecast steps = replay_steps(23'000, 1s, late).forecast.steps.value();
  EXPECT_NEAR(static_cast<double>(steps.began), 20'000, 20);
  EXPECT_NEAR(steps.growth / 2_MiB, 1, 0.02);
  EXPECT_NEAR(static_cast<double>(steps.runs_out.value()), 25'120, 50);
}

}  // namespace
}  // namespace oomcast::test
