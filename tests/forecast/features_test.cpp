#include "forecast/model/features.hpp"

#include "support/trace.hpp"

namespace oomcast::test {
namespace {

std::optional<forecast::Input> input_for(const Trace& trace, GpuActivity activity = {}, Bytes limit = 16_GiB) {
  forecast::Grid grid;
  for (Sample sample : trace.samples()) {
    sample.limit = limit;
    sample.activity = activity;
    grid.add(sample);
  }
  forecast::Input input;
  return make_input(grid, Kind::gpu, input) ? std::optional(input) : std::nullopt;
}

/// A channel of the base window, with the signed logarithm undone.
double channel_at(const forecast::Input& input, std::size_t point, std::size_t channel) {
  const double value = input.windows.at(point * forecast::channel_count + channel);
  return std::copysign(std::expm1(2 * std::abs(value)), value);
}

TEST(Features, AreUsageItsDifferenceAndItsRollingMeanAndDeviationInHeadrooms) {
  // 10 MiB a point, and 3000 MiB left at the last.
  const auto input = input_for(Trace(12_GiB).ramp(12_GiB + 600_MiB, 10min), {}, 12_GiB + 3590_MiB).value();
  const double step = 10.0 / 3000;
  EXPECT_NEAR(channel_at(input, 49, 0), 30 * -10 * step, 1e-3);
  EXPECT_NEAR(channel_at(input, 49, 1), 4 * 360 * step, 1e-2);
  EXPECT_NEAR(channel_at(input, 49, 2), 30 * -12 * step, 1e-3);
  EXPECT_NEAR(channel_at(input, 49, 3), 30 * std::numbers::sqrt2 * step, 1e-3);
}

TEST(Features, DistinguishAnIdleGpuFromUnknownActivity) {
  const Trace trace = Trace(4_GiB).flat(10min);
  for (const std::size_t channel : {14U, 15U}) {
    EXPECT_EQ(channel_at(input_for(trace).value(), 59, channel), 0);
    EXPECT_NEAR(channel_at(input_for(trace, {0, 0}).value(), 59, channel), 1, 1e-3);
    EXPECT_NEAR(channel_at(input_for(trace, {100, 100}).value(), 59, channel), 4, 1e-3);
  }
}

TEST(Features, NeedThreeMinutesAndSomeRoom) {
  EXPECT_FALSE(input_for(Trace(4_GiB).flat(2min)));
  EXPECT_FALSE(input_for(Trace(16_GiB).flat(10min)));
  EXPECT_TRUE(input_for(Trace(16_GiB - 1_MiB).flat(3min)));
}

TEST(Grid, BridgesSlowSamplingButNotALongGap) {
  const auto middle_after = [](Seconds gap) {
    forecast::Grid grid;
    grid.add({.time = 0s, .used = 1_GiB});
    grid.add({.time = gap, .used = 3_GiB});
    return Bytes(grid.cells()[grid.cells().size() / 2].mean);
  };
  EXPECT_EQ(middle_after(2min), 2_GiB);
  EXPECT_EQ(middle_after(1h), 1_GiB);
  EXPECT_EQ(middle_after(10'000 * 24h), 1_GiB);
}

}  // namespace
}  // namespace oomcast::test
