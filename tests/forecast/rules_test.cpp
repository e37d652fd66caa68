// The leaks that the rules must find, and the healthy patterns that must not mislead them.

#include <cmath>

#include "support/series.hpp"
#include "support/trace.hpp"

namespace oomcast::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

void expect_warning(const Trace& trace, Bytes limit, Seconds least_lead, double eta_tolerance) {
  const auto warning = first_warning(replay(trace, limit));
  ASSERT_TRUE(warning);
  const Seconds lead = trace.time_of(limit) - warning->time;
  const TimeLeft left = warning->forecast.time_left.value();
  EXPECT_GE(lead.count(), least_lead.count());
  EXPECT_NEAR(left.expected / lead, 1, eta_tolerance);
  EXPECT_LE(left.low.count(), lead.count());
  EXPECT_GE(left.high.count(), lead.count());
}

void expect_no_warning(const Trace& trace, Bytes limit) {
  const Resource result = replay(trace, limit);
  EXPECT_FALSE(first_warning(result));
  EXPECT_EQ(result.forecast.verdict, Verdict::stable);
}

/// Adds `height` for `length` once in every `period`.
auto pulses(Seconds period, Seconds length, Bytes height) {
  return [=](Seconds time) {
    return std::fmod(time.count(), period.count()) >= (period - length).count() ? height : Bytes();
  };
}

TEST(Leaks, Steady) { expect_warning(Trace(10_GiB).ramp(16_GiB, 2h).noise(100_MiB, 1), 16_GiB, 30min, 0.1); }

TEST(Leaks, OneGigabyteAnHour) {
  expect_warning(Trace(40_GiB, 1s).ramp(64_GiB, 24h).noise(300_MiB, 2), 64_GiB, 45min, 0.2);
}

TEST(Leaks, TwoHundredMegabytesAnIteration) {
  expect_warning(Trace(2_GiB, 1s).curve(3min, [](Seconds age) { return 200_MiB * (age / 1s); }), 24_GiB, 40s, 0.1);
}

TEST(Leaks, SoFastThatOnlyAFewSamplesShowIt) {
  expect_warning(Trace(2_GiB, 30s).ramp(16_GiB, 15min), 16_GiB, 1min, 0.1);
}

TEST(Leaks, OncePerEpoch) {
  expect_warning(Trace(10_GiB).curve(4h, [](Seconds age) { return 400_MiB * std::floor(age / 12min); }), 16_GiB, 30min,
                 0.3);
}

TEST(Leaks, InBursts) {
  Trace trace(10_GiB);
  for (int i = 0; i < 60; ++i) trace.flat(1min + i * 7 % 5 * 90s).step(trace.level() + 50_MiB * (1 + i * 3 % 4));
  expect_warning(trace, 16_GiB, 30min, 0.3);
}

TEST(Leaks, Accelerating) {
  expect_warning(Trace(10_GiB).curve(3h, [](Seconds age) { return 6_GiB * std::pow(age / 2h, 2); }), 16_GiB, 30min,
                 0.15);
}

TEST(Leaks, BeginningAfterADayOfHealth) {
  expect_warning(Trace(10_GiB).flat(24h).ramp(16_GiB, 1h).noise(50_MiB, 3), 16_GiB, 25min, 0.15);
}

TEST(Leaks, BeneathASawtooth) {
  const auto teeth = [](Seconds time) { return 1_GiB * std::fmod(time / 4min, 1); };
  expect_warning(Trace(8_GiB).ramp(16_GiB, 4h).plus(teeth), 16_GiB, 30min, 0.25);
}

TEST(Leaks, BeneathTeethFarTallerThanTheLeak) {
  const auto teeth = [](Seconds time) { return 6_GiB * std::fmod(time / 10min, 1); };
  const Trace trace = Trace(4_GiB, 5s).ramp(12_GiB, 4h).plus(teeth);
  const Resource result = replay(trace, 16_GiB);
  const auto warning =
      std::ranges::find_if(result.alerts, [](const Alert& a) { return a.time > 30min && a.level == Level::warning; });
  ASSERT_NE(warning, result.alerts.end());
  EXPECT_GT(trace.time_of(16_GiB) - warning->time, 30min);
}

TEST(Leaks, AreWarnedOfAtOnceWhenAStepTakesTheHeadroom) {
  expect_warning(Trace(4_GiB, 1s).ramp(8_GiB, 4h).step(15.5 * 1_GiB).ramp(16.5 * 1_GiB, 1h), 16_GiB, 29min, 0.1);
}

TEST(Leaks, AfterAStartUpPeakThatWasFreed) {
  EXPECT_EQ(replay(Trace(Bytes(), 1s).ramp(600_MiB, 5s).step(200_MiB).ramp(360_MiB, 20s), 2_GiB).forecast.verdict,
            Verdict::leak);
}

TEST(Leaks, RunOutAtTheirRecurringPeaks) {
  expect_warning(Trace(6_GiB).ramp(16_GiB, 5h).plus(pulses(10min, 30s, 3_GiB)), 16_GiB, 30min, 0.25);
}

TEST(Leaks, AcrossAGapInTheSamples) {
  expect_warning(Trace(10_GiB).ramp(12_GiB, 40min).gap(40min).step(14_GiB).ramp(17_GiB, 1h), 16_GiB, 30min, 0.1);
}

TEST(Leaks, RunOutSoonerWhenNeighboursGrowAlike) {
  forecast::Tracker tracker({});
  const Trace trace = Trace(4_GiB).ramp(5_GiB, 1h);
  for (Sample sample : trace.samples()) {
    sample.limit = 64_GiB - 7 * sample.used;  // Seven other ranks share the node.
    tracker.observe({.id = "job"_id}, sample);
  }
  EXPECT_NEAR(tracker.resources().front().forecast.time_left.value().expected / 3h, 1, 0.05);
}

TEST(Leaks, AreReportedWithoutALimitButNeverWarnedOf) {
  const Resource result = replay(Trace(1_GiB).ramp(9_GiB, 1h), std::nullopt);
  EXPECT_THAT(levels(result), ElementsAre(Level::info));
  EXPECT_NEAR(result.forecast.growth.value() * 1h / 8_GiB, 1, 0.01);
  EXPECT_FALSE(result.forecast.time_left);
}

TEST(Health, LoadingAModel) { expect_no_warning(Trace(Bytes(), 1s).ramp(60_GiB, 40s).flat(10min), 80_GiB); }

TEST(Health, WarmUpThatLevelsOff) {
  expect_no_warning(Trace(2_GiB).curve(3h, [](Seconds age) { return 11_GiB * (1 - std::exp(-(age / 8min))); }), 16_GiB);
}

TEST(Health, HoursOfGrowthThatStop) { expect_no_warning(Trace(4_GiB, 2s).ramp(14.8 * 1_GiB, 11h).flat(4h), 16_GiB); }

TEST(Health, ARampThatStoppedMomentsAgo) { expect_no_warning(Trace(200_MiB, 1s).ramp(400_MiB, 20s).flat(5s), 2_GiB); }

TEST(Health, ACacheThatIsNearlyFull) {
  expect_no_warning(Trace(200_MiB, 1s).curve(25s, [](Seconds age) { return 300_MiB * (1 - std::exp(-(age / 7s))); }),
                    2_GiB);
}

TEST(Health, ASingleStep) {
  EXPECT_THAT(replay(Trace(4_GiB).flat(1h).step(15_GiB).flat(2h), 16_GiB).alerts, IsEmpty());
}

TEST(Health, AStepHiddenInAGap) {
  EXPECT_THAT(replay(Trace(4_GiB).flat(1h).gap(3h).step(15_GiB).flat(2h), 16_GiB).alerts, IsEmpty());
}

TEST(Health, Spikes) {
  EXPECT_THAT(replay(Trace(4_GiB).flat(6h).plus(pulses(7min, 20s, 11_GiB)), 16_GiB).alerts, IsEmpty());
}

TEST(Health, AFullButFlatCard) { expect_no_warning(Trace(15800_MiB).flat(12h).noise(200_MiB, 4), 16_GiB); }

TEST(Health, ASawtoothIsLearnedFromItsFirstTooth) {
  Trace trace(8_GiB);
  for (int epoch = 0; epoch < 12; ++epoch) trace.step(8_GiB).ramp(15_GiB, 40min);
  const Resource result = replay(trace, 16_GiB);
  EXPECT_EQ(result.forecast.verdict, Verdict::stable);
  EXPECT_EQ(result.alerts.back().level, Level::resolved);
  EXPECT_LT(result.alerts.back().time, 1h);
}

TEST(Health, DriftThatWouldTakeMonths) { expect_no_warning(Trace(8_GiB).ramp(8200_MiB + 100_MiB, 24h), 64_GiB); }

TEST(Health, NoiseOfManySeeds) {
  for (unsigned seed = 0; seed < 20; ++seed)
    EXPECT_FALSE(first_warning(replay(Trace(12_GiB).flat(6h).noise(3_GiB, seed), 16_GiB))) << seed;
}

TEST(Verdict, IsUnknownAtFirst) {
  EXPECT_EQ(replay(Trace(1_GiB, 1s).ramp(2_GiB, 5s), 4_GiB).forecast.verdict, Verdict::unknown);
}

TEST(Verdict, IgnoresTheJobsExit) {
  const Resource result = replay(Trace(200_MiB, 1s).ramp(450_MiB, 25s).step(300_MiB).ramp(10_MiB, 3s), 2_GiB);
  EXPECT_EQ(result.forecast.verdict, Verdict::leak);
  EXPECT_EQ(result.used, 440_MiB);
}

TEST(Verdict, IgnoresAnExitThatIsLongBesideAShortRunOnlyAfterAConvincingLeak) {
  const Trace trace = Trace(200_MiB, 100ms).ramp(1400_MiB, 6s).step(700_MiB).flat(1s).step(150_MiB).flat(1s);
  EXPECT_EQ(replay_with({.loading_time = 1s}, trace, 2_GiB).forecast.verdict, Verdict::leak);
  EXPECT_EQ(replay_with({.loading_time = 90s}, trace, 2_GiB).forecast.verdict, Verdict::stable);
}

TEST(Verdict, FollowsAJobThatFreesItsMemoryAndGoesOn) {
  EXPECT_EQ(replay(Trace(200_MiB, 1s).ramp(450_MiB, 25s).step(10_MiB).flat(15s), 2_GiB).forecast.verdict,
            Verdict::stable);
}

TEST(Verdict, StandsWhenALogGoesOnAfterItsJobButNotWhenALiveJobDoes) {
  const Trace trace = Trace(2_GiB).ramp(15_GiB, 1h).step(Bytes()).flat(5h);
  for (const auto& [source, verdict] : {std::pair(Source::log, Verdict::leak), {Source::nvml, Verdict::stable}}) {
    forecast::Tracker tracker({});
    for (Sample sample : trace.samples()) {
      sample.source = source;
      tracker.observe({.id = "gpu0"_id}, sample);
    }
    EXPECT_EQ(tracker.resources().front().forecast.verdict, verdict);
  }
}

TEST(Verdict, SurvivesSamplesThatShareOneTime) {
  forecast::Tracker tracker({});
  for (int i = 0; i < 500; ++i) tracker.observe({.id = "job"_id}, {.used = 1_GiB * i, .limit = 1000_GiB});
  EXPECT_THAT(tracker.resources().front().alerts, IsEmpty());
}

}  // namespace
}  // namespace oomcast::test
