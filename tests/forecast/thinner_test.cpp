#include "forecast/thinner.hpp"

#include "support/printers.hpp"

namespace oomcast::test {
namespace {

/// What is passed on of an hour of samples a second apart, from a series that is a week old and has 64 GiB.
std::vector<Sample> thinned(const auto& used_at) {
  forecast::Thinner thinner;
  std::vector<Sample> passed;
  for (int second = 0; second < 3600; ++second) {
    const Sample sample{.time = Seconds(second), .used = used_at(second), .limit = 64_GiB};
    if (const auto merged = thinner.take(sample, 168h)) passed.push_back(*merged);
  }
  if (const auto last = thinner.flush()) passed.push_back(*last);
  EXPECT_EQ(std::ssize(passed) + thinner.merged(), 3600);
  return passed;
}

TEST(Thinner, MergesASawtoothAndKeepsItsEnvelope) {
  const auto passed = thinned([](int second) { return 8_GiB + (second % 5) * 1_GiB; });
  EXPECT_LT(passed.size(), 10);
  EXPECT_EQ(passed.back().used, 8_GiB);
  EXPECT_EQ(passed.back().highest(), 12_GiB);
  EXPECT_EQ(passed.back().time, 3599s);
}

TEST(Thinner, PassesGrowthOnFromItsStart) {
  const auto passed = thinned([](int second) { return 8_GiB + std::max(second - 2000, 0) * 32_MiB; });
  const auto first = std::ranges::find_if(passed, [](const Sample& each) { return each.time > 2000s; });
  EXPECT_LE(first->time, 2005s);
  EXPECT_GT(passed.end() - first, 500);
}

TEST(Thinner, SeesGrowthBelowAnEarlierLevel) {
  EXPECT_GT(thinned([](int second) { return second < 100 ? 63_GiB : second * 16_MiB; }).size(), 500);
}

}  // namespace
}  // namespace oomcast::test
