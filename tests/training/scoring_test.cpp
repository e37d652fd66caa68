#include "support/trace.hpp"
#include "training/evaluation.hpp"
#include "training/trace.hpp"

namespace oomcast::test {
namespace {

using training::Warning;

std::optional<training::Trace> labelled(const Trace& trace, bool ran_out = false) {
  auto samples = trace.samples();
  for (Sample& sample : samples) sample.limit = 64_GiB;
  return training::label_by_ending(Kind::host, samples, ran_out);
}

TEST(Labelling, CallsGrowthThatStoppedHealthy) {
  for (const Trace& trace :
       {Trace(10_GiB).ramp(60_GiB, 1h).flat(1h).noise(100_MiB, 1),
        Trace(10_GiB).flat(1h).step(40_GiB).flat(20min).noise(100_MiB, 2), Trace(10_GiB).ramp(10_GiB + 500_MiB, 5h)}) {
    const auto healthy = labelled(trace).value();
    EXPECT_EQ(healthy.onset, std::nullopt);
    EXPECT_GT(healthy.samples.size() + 15, trace.samples().size());
  }
}

TEST(Labelling, FindsWhereAFatalLeakBegan) {
  const auto slow = labelled(Trace(10_GiB).flat(2h).ramp(64_GiB, 2h).noise(100_MiB, 3), true).value();
  EXPECT_NEAR(slow.onset.value() / 1min, 120, 20);
  EXPECT_EQ(slow.samples.back().limit, 64_GiB);
  const auto fast = labelled(Trace(10_GiB).flat(20h).ramp(64_GiB, 40min), true).value();
  EXPECT_NEAR(fast.onset.value() / 1min, 1200, 15);
}

TEST(Labelling, SetsTheLimitOfAStoppedLeakToItsPeak) {
  const auto stopped = labelled(Trace(10_GiB).ramp(30_GiB, 3h).step(1_GiB).flat(20s)).value();
  EXPECT_EQ(stopped.onset, 0s);
  EXPECT_NEAR(stopped.end() / 1min, 180, 1);
  EXPECT_EQ(stopped.samples.front().limit, stopped.samples.back().used);
}

TEST(Labelling, LeavesOutWhatTheEndingDoesNotSettle) {
  EXPECT_FALSE(labelled(Trace(10_GiB).ramp(20_GiB, 10min)));
  EXPECT_FALSE(labelled(Trace(10_GiB).flat(2h), true));
  const auto cut = labelled(Trace(10_GiB).flat(4h).ramp(30_GiB, 50min)).value();
  EXPECT_EQ(cut.onset, std::nullopt);
  EXPECT_LT(cut.samples.back().used, 12_GiB);
}

TEST(Scoring, CountsAWarningOnlyIfItIsInTimeAndNearTheTruth) {
  const training::Trace leak{.samples = {{.time = 3h}}, .onset = 1h};
  const auto catches = [&](Seconds time, Seconds predicted) {
    return result_of(leak, std::array{Warning{time, TimeLeft{predicted, predicted, predicted}}}).is_correct;
  };
  EXPECT_TRUE(catches(150min, 40min));
  EXPECT_FALSE(catches(170min, 10min));
  EXPECT_FALSE(catches(59min, 2h));
  EXPECT_FALSE(catches(2h, 19min));
  const training::Trace healthy{.samples = {{.time = 3h}}};
  EXPECT_FALSE(result_of(healthy, std::array{Warning{119min}}).is_correct);
  EXPECT_TRUE(result_of(healthy, std::array{Warning{121min}}).is_correct);
}

TEST(Scoring, SumsResultsUp) {
  const std::vector<training::CaseResult> results{{true, true, 20min, TimeLeft{22min, 15min, 30min}},
                                                  {true, true, 30min, TimeLeft{36min, 31min, 40min}},
                                                  {true, true, 50min, TimeLeft{25min, 20min, 60min}},
                                                  {true, false},
                                                  {false, true},
                                                  {false, false}};
  const Score score = training::score_of("some", results);
  EXPECT_DOUBLE_EQ(score.accuracy().value(), (0.75 + 0.5) / 2);
  EXPECT_EQ(score.lead, 30min);
  EXPECT_NEAR(score.time_error.value(), 0.2, 1e-9);
  EXPECT_DOUBLE_EQ(score.coverage.value(), 2.0 / 3);
}

TEST(Baselines, WarnWhereTheirDefinitionsSay) {
  const auto leak = labelled(Trace(Bytes()).ramp(64_GiB, 200min), true).value();
  EXPECT_NEAR(training::threshold_detector().warnings(leak).at(0).time / 1min, 180, 0.2);
  const auto linear = training::linear_detector(30min, 15min).warnings(leak);
  EXPECT_NEAR(linear.at(0).time / 1min, 155, 0.2);
  EXPECT_NEAR(linear.at(0).time_left.value().expected / 1min, 45, 0.2);
  EXPECT_EQ(linear.at(1).time - linear.at(0).time, 10min);
}

TEST(Cases, OfOneTraceShareATightLimitThatOnlyTheLeaksMeet) {
  const std::array traces{labelled(Trace(10_GiB).flat(8h).noise(1_GiB, 1)).value()};
  const auto cases = training::cases_from(traces, 1);
  const auto healthy = cases.make(0).value();
  const Bytes limit = healthy.samples.back().limit.value();
  EXPECT_TRUE(!healthy.onset && limit > 12_GiB && limit < 18_GiB);
  for (const std::size_t number : {1U, 2U}) {
    const auto leak = cases.make(number).value();
    EXPECT_EQ(leak.samples.back().used, limit);
    EXPECT_GE(leak.end() - leak.onset.value(), 30min);
  }
}

}  // namespace
}  // namespace oomcast::test
