#include "support/series.hpp"
#include "support/trace.hpp"

namespace oomcast::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

Forecast leak(Seconds left) {
  return {.verdict = Verdict::leak,
          .growth = 1_MiB / 1s,
          .time_left = TimeLeft{left, left, left},
          .lasted = 1h,
          .convincing = true};
}

TEST(AlertPolicy, EscalatesAsTimeRunsOut) {
  const Resource result = replay(Trace(10_GiB).ramp(16_GiB, 3h), 16_GiB);
  EXPECT_THAT(levels(result), ElementsAre(Level::info, Level::warning, Level::critical));
  EXPECT_EQ(result.alerts.size(), 3U);
  EXPECT_NEAR(result.alerts.back().time / 165min, 1, 0.01);
}

TEST(AlertPolicy, WithdrawsWarningWhenCacheStopsFilling) {
  const Resource result = replay(Trace(2_GiB).ramp(7_GiB, 20min).flat(30min), 8_GiB);
  EXPECT_THAT(levels(result), ElementsAre(Level::warning, Level::critical, Level::resolved));
  EXPECT_LT(result.alerts.back().time, 32min);
}

TEST(AlertPolicy, SaysNothingOfAWarmUpFarBelowTheLimit) {
  EXPECT_THAT(replay(Trace(2_GiB).ramp(7_GiB, 9min).flat(30min), 64_GiB).alerts, ::testing::IsEmpty());
  EXPECT_THAT(levels(replay(Trace(2_GiB).ramp(7_GiB, 20min), 64_GiB)), ElementsAre(Level::info));
}

TEST(AlertPolicy, StaysAtInfoIfTheJobEndsFirst) {
  const Resource result = replay(Trace(10_GiB).ramp(15_GiB, 150min), 16_GiB, 150min);
  EXPECT_THAT(levels(result), ElementsAre(Level::info));
}

TEST(AlertPolicy, WarnsOnceTheJobHasOutlivedItsEndTime) {
  EXPECT_TRUE(first_warning(replay(Trace(10_GiB).ramp(16_GiB, 3h), 16_GiB, 1h)));
}

TEST(AlertPolicy, DoesNotFlapAtAThreshold) {
  forecast::AlertPolicy policy;
  std::vector<Level> raised;
  for (int i = 0; i < 200; ++i) {
    if (const auto alert = policy.decide({.time = i * 1s}, leak(i % 20 < 10 ? 14min : 17min)))
      raised.push_back(alert->level);
  }
  EXPECT_THAT(raised, ElementsAre(Level::critical));
}

TEST(AlertPolicy, KeepsAnAlertThroughAShortLackOfEvidence) {
  forecast::AlertPolicy policy;
  ASSERT_TRUE(policy.decide({.time = 0s}, leak(40min)));
  for (int i = 1; i < 10; ++i) EXPECT_FALSE(policy.decide({.time = i * 1min}, {.verdict = Verdict::stable}));
  EXPECT_FALSE(policy.decide({.time = 10min}, leak(30min)));
}

TEST(AlertPolicy, RepeatsAnAlertWhoseForecastHasChanged) {
  forecast::AlertPolicy policy;
  ASSERT_TRUE(policy.decide({.time = 0s}, leak(55min)));
  EXPECT_FALSE(policy.decide({.time = 10min}, leak(42min)));
  EXPECT_EQ(policy.decide({.time = 11min}, leak(20min)).value().level, Level::warning);
}

TEST(Tracker, AlertsOnTheSumAndNamesThePartsThatGrow) {
  forecast::Tracker tracker({});
  for (int second = 0; second < 3600; second += 10) {
    const Seconds time(second);
    const Bytes leaked = 1_MiB * second;
    const Bytes free = 6_GiB - 2 * leaked;
    if (free <= Bytes()) break;
    for (const auto& [name, used] :
         {std::pair("gpu0/1", 2_GiB + leaked), {"gpu0/2", 2_GiB}, {"gpu0/3", 2_GiB + leaked}}) {
      tracker.observe(series_called(name), {time, used, used + free});
    }
    tracker.observe({"gpu0"_id}, {time, 6_GiB + 2 * leaked, 12_GiB});
  }
  const auto resources = tracker.resources();
  EXPECT_THAT(resources[0].alerts, IsEmpty());
  EXPECT_EQ(resources[1].forecast.verdict, Verdict::stable);
  const Alert warning = first_warning(resources[3]).value();
  EXPECT_THAT(warning.suspects, ElementsAre("gpu0/1"_id, "gpu0/3"_id));
  EXPECT_NEAR((warning.time + warning.forecast.time_left.value().expected).count(), 3072, 30);
}

TEST(Tracker, AProcessThatGrewAndExitedIsNotALeak) {
  forecast::Tracker tracker({});
  for (int second = 0; second < 60; ++second) {
    const Bytes grown = second < 20 ? 100_MiB * second : Bytes();
    if (second < 20) tracker.observe({"gpu0/1"_id}, {second * 1s, grown, 16_GiB});
    tracker.observe({"gpu0"_id}, {second * 1s, 2_GiB + grown, 16_GiB});
  }
  for (const Resource& resource : tracker.resources()) EXPECT_EQ(resource.forecast.verdict, Verdict::stable);
}

TEST(Tracker, ForgetsTheOldestEndedSeries) {
  forecast::Tracker tracker({});
  for (int pid = 0; pid < 1000; ++pid) {
    tracker.observe({SeriesId::of({}, pid)}, {});
    tracker.end(SeriesId::of({}, pid));
  }
  EXPECT_EQ(tracker.resources().size(), forecast::Tracker::most_ended);
  EXPECT_EQ(tracker.resources().back().series.id.pid, 999);
}

TEST(Forecaster, ContinuesFromItsSavedStateAsIfUninterrupted) {
  const auto whole = forecast::make_forecaster({}, Kind::host);
  auto resumed = forecast::make_forecaster({}, Kind::host);
  const Trace trace = Trace(10_GiB).flat(1h).ramp(16_GiB, 2h).noise(100_MiB, 5);
  for (int count = 0; Sample sample : trace.samples()) {
    sample.limit = 16_GiB;
    if (++count % 97 == 0) {
      const auto state = resumed->save();
      resumed = forecast::make_forecaster({}, Kind::host);
      ASSERT_TRUE(resumed->restore(state));
    }
    ASSERT_EQ(resumed->observe(sample), whole->observe(sample));
  }
}

TEST(Forecaster, RefusesADamagedState) {
  const auto forecaster = forecast::make_forecaster({}, Kind::host);
  for (int i = 0; i < 100; ++i) forecaster->observe({.time = i * 1s, .used = 1_GiB});
  const auto state = forecaster->save();
  EXPECT_FALSE(forecaster->restore(std::span(state).first(state.size() - 1)));
  EXPECT_FALSE(forecaster->restore(std::vector<double>{2, 0}));
  EXPECT_EQ(forecaster->save(), state);
}

TEST(Forecaster, StateGrowsOnlyWithTheLogarithmOfTheLength) {
  const auto forecaster = forecast::make_forecaster({}, Kind::host);
  for (int i = 0; i < 1 << 17; ++i) forecaster->observe({.time = i * 1s, .used = 1_GiB});
  EXPECT_LT(forecaster->save().size() * sizeof(double), 48U * 1024);
}

}  // namespace
}  // namespace oomcast::test
