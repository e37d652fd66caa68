#include "support/models.hpp"
#include "support/trace.hpp"

namespace oomcast::test {
namespace {

using forecast::EngineChoice;

/// The forecast at each sample.
std::vector<Forecast> forecasts_of(const Trace& trace, const forecast::Options& options, Bytes limit = 64_GiB) {
  const auto forecaster = forecast::make_forecaster(options, Kind::host);
  std::vector<Forecast> forecasts;
  for (Sample sample : trace.samples()) {
    sample.limit = limit;
    forecasts.push_back(forecaster->observe(sample));
  }
  return forecasts;
}

/// Of the forecasts between two times of a trace with a sample every 10 s.
double share_by_model(std::span<const Forecast> forecasts, Seconds from, Seconds to) {
  const auto part =
      forecasts.subspan(static_cast<std::size_t>(from / 10s), static_cast<std::size_t>((to - from) / 10s));
  return static_cast<double>(std::ranges::count(part, Engine::model, &Forecast::engine)) /
         static_cast<double>(part.size());
}

TEST(Model, WarnsOfASteadyLeakHalfAnHourAheadAndNamesItself) {
  const Trace trace = Trace(20_GiB).flat(1h).ramp(65_GiB, 2h).noise(200_MiB, 1);
  const Resource resource = replay_with({.model = built_in_model()}, trace, 64_GiB);
  const Alert warning = first_warning(resource).value();
  const Seconds lead = trace.time_of(64_GiB) - warning.time;
  const TimeLeft predicted = warning.forecast.time_left.value();
  EXPECT_EQ(warning.forecast.engine, Engine::model);
  EXPECT_GE(warning.forecast.confidence, 0.85);
  EXPECT_GT(lead, 30min);
  EXPECT_NEAR(predicted.expected / lead, 1, 0.1);
  EXPECT_TRUE(predicted.low < lead && lead < predicted.high);
  EXPECT_THAT(levels(resource), ::testing::ElementsAre(Level::info, Level::warning, Level::critical));
}

TEST(Model, GivesTheSameForecastsForAnySizeOfMemory) {
  const auto warning_at = [](double scale) {
    const Trace trace = Trace(scale * 1_GiB).flat(30min).ramp(scale * 2_GiB, 90min).noise(scale * 20_MiB, 2);
    return first_warning(replay_with({.model = built_in_model()}, trace, scale * 2_GiB)).value();
  };
  EXPECT_EQ(warning_at(1).forecast.engine, Engine::model);
  EXPECT_EQ(warning_at(1).time, warning_at(512).time);
}

TEST(Model, LeavesGrowthThatIsFarOffOrHasNoLimitToTheRules) {
  const Trace slow = Trace(2_GiB).ramp(4_GiB, 3h);
  for (const auto limit : {std::optional(64_GiB), std::optional<Bytes>()}) {
    const Resource resource = replay_with({.model = built_in_model()}, slow, limit);
    EXPECT_EQ(resource.forecast, replay(slow, limit).forecast);
    EXPECT_EQ(resource.forecast.verdict, Verdict::leak);
  }
}

TEST(Model, IsNotAskedWhileTheJobMayBeLoading) {
  const auto forecasts = forecasts_of(Trace(8_GiB).flat(1h), {.loading_time = 10min, .model = biased_model(100)});
  EXPECT_EQ(share_by_model(forecasts, 0s, 19min), 0);
  EXPECT_EQ(share_by_model(forecasts, 20min, 1h), 1);
}

TEST(Model, ThatSeesNoLeakDelaysTheRulesUntilFiveMinutesAreLeft) {
  const Trace trace = Trace(20_GiB).ramp(65_GiB, 2h);
  const Seconds end = trace.time_of(64_GiB);
  EXPECT_GT(end - first_warning(replay(trace, 64_GiB)).value().time, 30min);
  const Alert late = first_warning(replay_with({.model = biased_model(-100)}, trace, 64_GiB)).value();
  EXPECT_EQ(late.forecast.engine, Engine::rules);
  EXPECT_NEAR((end - late.time) / 1min, 5, 0.5);
}

TEST(Model, DoesNotDelayTheWarningOfAFastLeak) {
  for (const Seconds time_to_fill : {15min, 22min, 25min}) {
    const Trace trace = Trace(4_GiB, 1s).flat(20min).ramp(16_GiB, time_to_fill);
    const Resource resource = replay_with({.model = biased_model(-100)}, trace, 16_GiB);
    const Resource by_rules = replay(trace, 16_GiB);
    EXPECT_EQ(first_warning(resource).value().time, first_warning(by_rules).value().time) << time_to_fill / 1min;
    EXPECT_EQ(levels(resource), levels(by_rules));
  }
}

TEST(Model, ThatFindsALeakLikelyDoesNotDelayTheRules) {
  const auto unsure = altered_model([](forecast::Model& model) {
    model.calibration.odds_scale = 1e-3F;
    model.calibration.odds_shift = 1;
  });
  const Trace trace = Trace(20_GiB).ramp(65_GiB, 2h);
  EXPECT_EQ(forecasts_of(trace, {.model = unsure}), forecasts_of(trace, {.engine = EngineChoice::rules}));
}

TEST(CircuitBreaker, TripsWhenForecastsMissAndRecoversWhenTheyHit) {
  // It is always sure of a leak, and always forecasts that usage stays where it is.
  const auto always_flat = altered_model([](forecast::Model& model) {
    const forecast::Layer& last = model.weights.layout.dense.back();
    std::fill_n(&model.weights.values[last.offset], last.end() - last.offset, 0.0F);
    model.calibration.odds_shift = 100;
  });
  Trace trace = Trace(40_GiB).flat(29min);
  for (int jump = 0; jump < 6; ++jump) trace.step(jump % 2 == 0 ? 48_GiB : 40_GiB).flat(2min);
  trace.flat(1h);
  const auto forecasts = forecasts_of(trace, {.model = always_flat});
  EXPECT_EQ(share_by_model(forecasts, 5min, 32min), 1);
  EXPECT_EQ(share_by_model(forecasts, 36min, 42min), 0);
  EXPECT_EQ(share_by_model(forecasts, 55min, 100min), 1);
  EXPECT_EQ(share_by_model(forecasts_of(trace, {.engine = EngineChoice::model, .model = always_flat}), 36min, 42min),
            1);
}

TEST(CircuitBreaker, LeavesInputUnlikeTheTrainingDataToTheRules) {
  const auto narrow_range =
      altered_model([](forecast::Model& model) { model.calibration.highest = model.calibration.lowest; });
  const Trace trace = Trace(20_GiB).ramp(63_GiB, 2h).noise(200_MiB, 3);
  EXPECT_EQ(forecasts_of(trace, {.model = narrow_range}), forecasts_of(trace, {.engine = EngineChoice::rules}));
  EXPECT_GT(share_by_model(forecasts_of(trace, {.model = built_in_model()}), 1h, 2h), 0.9);
}

TEST(ModelForecaster, ContinuesFromItsSavedStateAndRefusesADamagedOne) {
  const forecast::Options options{.model = built_in_model()};
  const auto whole = forecast::make_forecaster(options, Kind::host);
  auto resumed = forecast::make_forecaster(options, Kind::host);
  const Trace trace = Trace(10_GiB, 7s).flat(6h).gap(1h).ramp(16_GiB, 1h).noise(100_MiB, 5);
  for (int count = 0; Sample sample : trace.samples()) {
    sample.limit = 16_GiB;
    if (++count % 197 == 0) {
      const auto state = resumed->save();
      resumed = forecast::make_forecaster(options, Kind::host);
      ASSERT_TRUE(resumed->restore(state));
    }
    ASSERT_EQ(resumed->observe(sample), whole->observe(sample));
  }
  const auto state = whole->save();
  EXPECT_FALSE(whole->restore(std::span(state).first(state.size() - 1)));
  EXPECT_FALSE(whole->restore(forecast::make_forecaster({}, Kind::host)->save()));
  EXPECT_EQ(whole->save(), state);
}

}  // namespace
}  // namespace oomcast::test
