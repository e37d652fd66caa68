#include "diagnose/ledger.hpp"

#include <functional>

#include "support/printers.hpp"

namespace oomcast::diagnose {
namespace {

/// The sustained growth of `value` over the last `lasted` of 1,000 samples a second apart.
double sustained(const std::function<double(double)>& value, Seconds lasted = 1000s) {
  Ledger ledger;
  for (int time = 0; time < 1000; ++time) ledger.add(time * 1s, {{0, static_cast<float>(value(time))}});
  const Window window = ledger.window(999s - lasted, 999s).value();
  return window.sustained(window.of(0));
}

TEST(Ledger, GivesTheRateOfALineInAnyWindow) {
  for (const Seconds lasted : {1s, 20s, 333s, 1000s})
    EXPECT_NEAR(sustained([](double t) { return 3 * t; }, lasted), 3, 0.01);
}

TEST(Ledger, SeesNoGrowthInSizeAStepOrARiseThatIsOver) {
  EXPECT_EQ(sustained([](double) { return 1e9; }), 0);
  for (const double at : {100, 450, 800, 990})
    EXPECT_EQ(sustained([&](double t) { return t < at ? 0 : 1e9; }), 0) << at;
  EXPECT_NEAR(sustained([](double t) { return std::min(t, 400.0); }), 0, 1e-9);
}

TEST(Ledger, SeesGrowthInBurstsAndUnderASawtooth) {
  EXPECT_NEAR(sustained([](double t) { return 200 * std::floor(t / 200); }), 1, 0.15);
  EXPECT_NEAR(sustained([](double t) { return t + 10 * std::fmod(t, 30); }), 1, 0.15);
}

TEST(Ledger, LeavesOutWhatCameAfterTheWindow) {
  Ledger ledger;
  for (int time = 0; time < 110; ++time) ledger.add(time * 1s, {{0, static_cast<float>(time < 100 ? time : 0)}});
  const Window window = ledger.window(0s, 99s).value();
  EXPECT_NEAR(window.sustained(window.of(0)), 1, 0.01);
  EXPECT_FALSE(ledger.window(0s, 3s));
}

TEST(Ledger, KeepsTheTotalsAndTheLargestOfTooManyAccounts) {
  Ledger ledger;
  std::vector<Ledger::Amount> amounts(5000);
  for (Account account = 0; account < 5000; ++account) amounts[account] = {account, static_cast<float>(account + 1)};
  for (int time = 0; time < 40; ++time) ledger.add(time * 1s, amounts);
  const Window window = ledger.window(0s, 40s).value();
  EXPECT_EQ(window.courses.size(), 2048U);
  EXPECT_TRUE(window.courses.contains(0) && window.courses.contains(4999));
}

}  // namespace
}  // namespace oomcast::diagnose
