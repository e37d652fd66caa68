#include "data/curve.hpp"

#include <rapidcheck.h>

#include "support/printers.hpp"
#include "support/series.hpp"

namespace oomcast {
namespace {

CurvePoint one_sample(Seconds time, Bytes size) { return {time, size, size}; }

TEST(Curves, HoldOnlyRealSamplesAndBothExtremesHoweverThin) {
  EXPECT_TRUE(rc::check([](const std::vector<std::uint32_t>& sizes, std::uint8_t capacity) {
    RC_PRE(!sizes.empty());
    Curve curve(capacity);
    for (std::size_t i = 0; i < sizes.size(); ++i) curve.add(one_sample(Seconds(i), bytes(sizes[i])));
    const Curve thin = curve.thinned(capacity / 3U);
    RC_ASSERT(thin.points().size() <= std::max(capacity / 3U, 2U));
    for (const CurvePoint& each : thin.points())
      RC_ASSERT(each.high == bytes(sizes.at(static_cast<std::size_t>(each.time.count()))));
    RC_ASSERT(std::ranges::max(thin.points(), {}, &CurvePoint::high).high == bytes(std::ranges::max(sizes)));
    RC_ASSERT(std::ranges::min(thin.points(), {}, &CurvePoint::low).low == bytes(std::ranges::min(sizes)));
    RC_ASSERT(std::ranges::max(highs_of(thin, 7)) == bytes(std::ranges::max(sizes)));
  }));
}

TEST(Curves, TheSlopeIsThatOfTheTroughs) {
  Curve curve(256);
  for (int second = 0; second < 6000; ++second)
    curve.add(one_sample(Seconds(second), (1_MiB * second) + (second % 100 < 30 ? 20_GiB : Bytes())));
  EXPECT_NEAR(slope_of(curve, 0s, 6000s).value() * 1s / 1_MiB, 1, 0.05);
  EXPECT_FALSE(slope_of(curve, 0s, 40s));
}

TEST(Curves, TheLateSlopeLeavesOutTheLoadingBeforeTheFirstStep) {
  const auto slope_after_loading_for = [](int loading) {
    Curve curve(256);
    for (int second = 0; second <= 100; ++second) {
      const Bytes size = 1_MiB * std::min(second, loading);
      curve.add({.time = Seconds(second), .low = size, .high = size, .step = second - loading + 1});
    }
    return late_slope_of(curve).value() * 1s / 1_MiB;
  };
  EXPECT_EQ(slope_after_loading_for(10), 0);
  EXPECT_EQ(slope_after_loading_for(90), 0);
  EXPECT_EQ(slope_after_loading_for(99), 1) << "two steps have no slope";
}

TEST(CurveStore, KeepTheLargestProcessesAndTheLongestPhases) {
  CurveStore curve_store({.phases = 16});
  for (int second = 0; second < 2000; ++second) {
    const Seconds time(second);
    curve_store.add(ProcessUsage{1, 1, "main"}, one_sample(time, 8_GiB));
    curve_store.add(ProcessUsage{2 + second, 1, "worker"}, one_sample(time, 1_GiB));
    const char* const brief = second % 2 == 0 ? "forward" : "backward";
    curve_store.add({{.id = "job"_id}, {.time = time, .phase = second / 500 == 2 ? "validation" : brief}});
  }
  const Curves curves = curve_store.curves();
  EXPECT_EQ(curves.processes.size(), CurveStore::most_processes);
  EXPECT_EQ(curves.processes.begin()->second.curve.start(), 0s);
  EXPECT_GT(curves.processes.rbegin()->second.curve.start(), 1900s);
  EXPECT_LE(curves.phases.size(), 16U);
  EXPECT_EQ(std::ranges::find(curves.phases, "validation", &PhaseChange::name)->time, 1000s);
}

TEST(CurveStore, KeepTheLivingWorkersOfShortEpochsAndSayThatOthersAreGone) {
  CurveStore curve_store({});
  for (int tick = 0; tick < 100; ++tick) {
    for (int worker = 0; worker < 4; ++worker)
      curve_store.add(ProcessUsage{(tick / 5 * 4) + worker}, one_sample(200ms * tick, 1_GiB));
    EXPECT_EQ(curve_store.curves().lacks_processes, tick >= 80);
  }
  EXPECT_EQ(curve_store.curves().processes.rbegin()->first.first, 79);
}

}  // namespace
}  // namespace oomcast
