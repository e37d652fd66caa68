#include "analyzer/incident.hpp"

#include "support/series.hpp"
#include "support/trace.hpp"

namespace oomcast::analyzer {
namespace {

using test::Trace;

TEST(Incident, LastsUntilEverySeriesInItIsOutOfDanger) {
  Incident incident;
  const auto opens = [&](const char* name, Level level) {
    return incident.take(series_called(name), {.level = level});
  };
  EXPECT_FALSE(opens("gpu0", Level::warning));
  EXPECT_TRUE(opens("gpu0", Level::critical));
  EXPECT_FALSE(opens("gpu1", Level::critical));
  EXPECT_FALSE(opens("gpu0", Level::resolved));
  EXPECT_FALSE(opens("gpu1", Level::warning));
  EXPECT_FALSE(opens("gpu1", Level::critical));
  EXPECT_FALSE(opens("gpu1", Level::info));
  EXPECT_FALSE(incident.is_open());
  EXPECT_TRUE(opens("gpu0", Level::critical));
}

/// A job on 16 GiB that gets a critical alert at 160 s, for growth that began at 100 s.
struct Scenario {
  std::function<bool(Seconds)> is_looping;
  Seconds growth_seen_until = Seconds::max();

  /// The seconds at which its loop would have been asked to save.
  [[nodiscard]] std::vector<double> save_requests(const Trace& trace) const {
    Incident incident;
    std::vector<double> times;
    for (const Sample& sample : trace.samples()) {
      const Verdict verdict = sample.time <= growth_seen_until ? Verdict::leak : Verdict::stable;
      const Resource job{.series = {.id = "job"_id},
                         .used = sample.used,
                         .limit = 16_GiB,
                         .forecast = {.verdict = verdict, .lasted = sample.time - 100s, .convincing = true}};
      // The job reads the answer that the watcher sent before it learned of this iteration.
      const bool is_iteration = is_looping(sample.time);
      if (is_iteration && incident.should_save()) times.push_back(sample.time.count());
      if (is_iteration) incident.note_loop(sample.time);
      if (sample.time == 160s)
        incident.take(job.series, {.time = sample.time, .level = Level::critical, .forecast = job.forecast});
      incident.update(sample.time, {&job, 1});
    }
    return times;
  }
};

Trace growth_to(Bytes level) { return Trace(1_GiB, 1s).flat(100s).ramp(level, 70s); }

bool loops_after_the_growth(Seconds time) { return time >= 170s; }

TEST(Incident, ReachesALoopThatRanThroughTheGrowthAtOnce) {
  EXPECT_EQ(Scenario{[](Seconds) { return true; }}.save_requests(growth_to(8_GiB)).at(0), 161);
}

TEST(Incident, DoesNotReachALoopThatBeginsAfterALoad) {
  EXPECT_THAT(Scenario{loops_after_the_growth}.save_requests(growth_to(8_GiB).flat(5min)), ::testing::IsEmpty());
}

TEST(Incident, DoesNotReachALoopThatComesBackFromALoad) {
  const Scenario scenario{[](Seconds time) { return time <= 100s || time >= 160s; }};
  EXPECT_THAT(scenario.save_requests(Trace(1_GiB, 1s).flat(100s).ramp(8_GiB, 60s).flat(5min)), ::testing::IsEmpty());
}

TEST(Incident, IsNotConfirmedByWhatTheFirstStepsTake) {
  const Trace trace = growth_to(12_GiB).flat(2s).step(15_GiB).flat(5min).noise(20_MiB, 1);
  EXPECT_THAT(Scenario{loops_after_the_growth}.save_requests(trace), ::testing::IsEmpty());
}

TEST(Incident, IsNotConfirmedByAWarmUpThatLevelsOff) {
  EXPECT_THAT(Scenario{loops_after_the_growth}.save_requests(growth_to(8_GiB).ramp(9.8 * 1_GiB, 10s).flat(5min)),
              ::testing::IsEmpty());
}

TEST(Incident, IsNotConfirmedByABufferThatIsFilledAndEmptied) {
  Trace trace = growth_to(14_GiB);
  for (int i = 0; i < 20; ++i) trace.ramp(14.9 * 1_GiB, 3s).step(14_GiB);
  EXPECT_THAT(Scenario{loops_after_the_growth}.save_requests(trace), ::testing::IsEmpty());
}

TEST(Incident, ReachesALoopThatAsksOnceInEachLongEpoch) {
  const Scenario scenario{[](Seconds time) { return std::lround(time.count()) % 45 == 0; }};
  EXPECT_EQ(scenario.save_requests(growth_to(12_GiB).ramp(16_GiB, 30s)).at(0), 180);
}

TEST(Incident, IsNotConfirmedByALoadThatWentOverTheLimit) {
  const Trace trace = growth_to(17_GiB).flat(5min).noise(20_MiB, 1);
  EXPECT_THAT(Scenario{loops_after_the_growth}.save_requests(trace), ::testing::IsEmpty());
}

TEST(Incident, ReachesALateLoopWithThreeQuartersOfTheTimeLeftIfTheGrowthGoesOn) {
  EXPECT_NEAR(Scenario{loops_after_the_growth}.save_requests(growth_to(8_GiB).ramp(16_GiB, 80s)).at(0), 170 + 20, 3);
}

TEST(Incident, NoLongerReachesALoopOnceTheGrowthHasStopped) {
  const Scenario scenario{[](Seconds) { return true; }, 180s};
  EXPECT_EQ(scenario.save_requests(growth_to(8_GiB).flat(5min)).back(), 181);
}

}  // namespace
}  // namespace oomcast::analyzer
