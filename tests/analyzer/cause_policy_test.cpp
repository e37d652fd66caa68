#include "analyzer/diagnosis.hpp"
#include "support/printers.hpp"
#include "support/series.hpp"

namespace oomcast::analyzer {
namespace {

const Finding holes_found{.cause = Cause::fragmentation, .share = 0.5};
const Finding copies_found{.cause = Cause::copy_on_write, .share = 0.45};

Growth aged(Seconds age) { return {.until = age, .lasted = age}; }

TEST(CausePolicy, TellsWithEachRaiseToAWarningOrAbove) {
  CausePolicy teller;
  EXPECT_FALSE(teller.goes_with("job"_id, {.level = Level::info}));
  EXPECT_TRUE(teller.goes_with("job"_id, {.level = Level::warning}));
  EXPECT_FALSE(teller.goes_with("job"_id, {.level = Level::warning}));
  EXPECT_TRUE(teller.goes_with("job"_id, {.level = Level::critical}));
}

TEST(CausePolicy, TellsOldGrowthOnceAndAgainOnlyIfItsCauseHasChanged) {
  CausePolicy teller;
  EXPECT_FALSE(teller.is_news(aged(20min), {holes_found}));
  teller.goes_with("job"_id, {.level = Level::info});
  EXPECT_FALSE(teller.is_news(aged(5min), {holes_found}));
  EXPECT_TRUE(teller.is_news(aged(10min), {holes_found}));
  EXPECT_FALSE(teller.is_news(aged(11min), {copies_found}));
  EXPECT_FALSE(teller.is_news(aged(20min), {copies_found, holes_found}));
  EXPECT_TRUE(teller.is_news(aged(21min), {copies_found}));
}

}  // namespace
}  // namespace oomcast::analyzer
