#include "diagnose/metric_history.hpp"

#include <functional>

#include "support/printers.hpp"

namespace oomcast::diagnose {
namespace {

/// The sustained growth of `value` over the last `lasted` of 1,000 samples a second apart.
double sustained(const std::function<double(double)>& value, Seconds lasted = 1000s) {
  MetricHistory history;
  for (int time = 0; time < 1000; ++time) history.add(time * 1s, {{0, static_cast<float>(value(time))}});
  const Window window = history.window(999s - lasted, 999s).value();
  return window.sustained_rate(0);
}

TEST(MetricHistory, GivesTheRateOfALineInAnyWindow) {
  for (const Seconds lasted : {1s, 20s, 333s, 1000s})
    EXPECT_NEAR(sustained([](double t) { return 3 * t; }, lasted), 3, 0.01);
}

TEST(MetricHistory, SeesNoGrowthInSizeAStepOrARiseThatIsOver) {
  EXPECT_EQ(sustained([](double) { return 1e9; }), 0);
  for (const double at : {100, 450, 800, 990})
    EXPECT_EQ(sustained([&](double t) { return t < at ? 0 : 1e9; }), 0) << at;
  EXPECT_NEAR(sustained([](double t) { return std::min(t, 400.0); }), 0, 1e-9);
}

TEST(MetricHistory, SeesGrowthInBurstsAndUnderASawtooth) {
  EXPECT_NEAR(sustained([](double t) { return 200 * std::floor(t / 200); }), 1, 0.15);
  EXPECT_NEAR(sustained([](double t) { return t + 10 * std::fmod(t, 30); }), 1, 0.15);
}

TEST(MetricHistory, LeavesOutWhatCameAfterTheWindow) {
  MetricHistory history;
  for (int time = 0; time < 110; ++time) history.add(time * 1s, {{0, static_cast<float>(time < 100 ? time : 0)}});
  const Window window = history.window(0s, 99s).value();
  EXPECT_NEAR(window.sustained_rate(0), 1, 0.01);
  EXPECT_FALSE(history.window(0s, 3s));
}

TEST(MetricHistory, KeepsTheTotalsAndTheLargestOfTooManyMetrics) {
  MetricHistory history;
  std::vector<MetricValue> values(5000);
  for (MetricId id = 0; id < 5000; ++id) values[id] = {id, static_cast<float>(id + 1)};
  for (int time = 0; time < 40; ++time) history.add(time * 1s, values);
  const Window window = history.window(0s, 40s).value();
  EXPECT_EQ(window.metrics.size(), 2048U);
  EXPECT_TRUE(window.metrics.contains(0) && window.metrics.contains(4999));
}

}  // namespace
}  // namespace oomcast::diagnose
