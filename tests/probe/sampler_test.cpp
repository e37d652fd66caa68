#include "probe/sampler.hpp"

#include <gmock/gmock.h>

#include <cmath>

namespace oomcast::probe {
namespace {

constexpr std::uint64_t interval = 512 * 1024;

double estimate(Sampler& sampler, std::uint64_t size) {
  return sampler.passes(size) ? 0 : static_cast<double>(sampler.weigh(size, size, interval));
}

TEST(Sampler, ItsMathematicsAgreesWithLibm) {
  for (std::uint64_t n = 1; n < UINT64_MAX / 2; n += n / 4 + 1) {
    const auto x = static_cast<double>(n);
    EXPECT_NEAR(static_cast<double>(exponential(n, 1'000'000)), -1e6 * std::log(x * 0x1p-64), 50) << n;
    EXPECT_NEAR(static_cast<double>(chance_within(n, interval)) / certain / -std::expm1(-x / interval), 1, 1e-6) << n;
  }
}

TEST(Sampler, IsUnbiasedForEverySize) {
  for (const std::uint64_t size : {4096U, 100'000U, 524'288U, 2'000'000U, 100'000'000U}) {
    Sampler sampler;
    sampler.seed(size);
    const std::uint64_t count = 10'000 * interval / size + 10;
    double sum = 0;
    for (std::uint64_t i = 0; i < count; ++i) sum += estimate(sampler, size);
    EXPECT_NEAR(sum / static_cast<double>(count * size), 1, 0.04) << size;
  }
}

TEST(Sampler, NoPatternOfSizesHidesABlock) {
  Sampler sampler;
  double small = 0;
  for (int i = 0; i < 200'000; ++i) {
    estimate(sampler, interval - 16384);
    small += estimate(sampler, 16384);
  }
  EXPECT_NEAR(small / (200'000 * 16384.0), 1, 0.05);
}

TEST(Sampler, DoesNotFavourAThreadsFirstAllocation) {
  double sum = 0;
  for (std::uint64_t seed = 0; seed < 200'000; ++seed) {
    Sampler sampler;
    sampler.seed(seed);
    sum += estimate(sampler, 16384);
  }
  EXPECT_NEAR(sum / (200'000 * 16384.0), 1, 0.05);
}

}  // namespace
}  // namespace oomcast::probe
