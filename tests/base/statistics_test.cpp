#include "base/statistics.hpp"

#include <gmock/gmock.h>

#include <array>

namespace oomcast {
namespace {

TEST(Quantile, IsAlwaysOneOfTheValues) {
  EXPECT_EQ(median_of(std::vector{7}), 7);
  EXPECT_EQ(median_of(std::array{9, 1, 5}), 5);
  EXPECT_EQ(median_of(std::array{9, 1, 5, 3}), 5);
  EXPECT_EQ(quantile_of(std::array{9, 1, 5, 3}, 0), 1);
  EXPECT_EQ(quantile_of(std::array{9, 1, 5, 3}, 1, std::negate()), 1);
}

TEST(LineFit, FindsTheLineAndItsErrorFarFromZero) {
  LineFit fit;
  for (const auto& [x, y] : {std::pair(0, 1), {1, 1}, {2, 3}, {3, 7}}) fit.add(1e9 + x, 1e12 + y);
  EXPECT_DOUBLE_EQ(fit.slope(), 2);
  EXPECT_DOUBLE_EQ(fit.squared_error(), 4);
  EXPECT_DOUBLE_EQ(fit.x_at(1e12 + 20), 1e9 + 10);
}

TEST(LineFit, ForgetsARemovedPointAndHasNoSlopeAtASingleX) {
  LineFit fit;
  fit.add(0, 100);
  fit.add(1, 1);
  fit.add(1, 3);
  fit.add(0, 100, -1);
  EXPECT_EQ(fit.slope(), 0);
  fit.add(2, 5);
  EXPECT_NEAR(fit.slope(), 3, 1e-9);
}

TEST(MedianSlope, IgnoresASpikeAndBetweenNeighboursAlsoAStep) {
  const std::array<double, 6> x{0, 1, 2, 3, 4, 5};
  EXPECT_EQ(median_slope(x, std::array<double, 6>{0, 2, 90, 6, 8, 10}), 2);
  EXPECT_EQ(median_slope(x, std::array<double, 6>{0, 0, 0, 9, 9, 9}, 1), 0);
}

TEST(Spread, CountsEqualGains) {
  EXPECT_EQ(spread_of(std::array{2.0, 2.0, 0.0, 2.0}), 3);
  EXPECT_EQ(spread_of(std::array{0.0, 9.0, 0.0}), 1);
  EXPECT_EQ(spread_of(std::array{1.0, -2.0}), 0);
}

TEST(Thinning, KeepsBothEndsAndDropsWhereItemsAreDensest) {
  std::vector items{0, 1, 2, 50, 98, 99, 100};
  thin_to(items, 3, [](int before, int after) { return after - before; });
  EXPECT_THAT(items, ::testing::ElementsAre(0, 50, 100));
}

}  // namespace
}  // namespace oomcast
