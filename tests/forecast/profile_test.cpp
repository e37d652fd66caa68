#include "support/models.hpp"
#include "support/series.hpp"
#include "support/trace.hpp"

namespace oomcast::test {
namespace {

/// It reads its data set into memory for 40 minutes, which until then cannot be told from a leak.
Trace caching_job(double pace = 1) {
  return Trace(10_GiB).ramp(56_GiB, 40min / pace).flat(2h).noise(100_MiB, 1).training(41min / pace);
}

Trace with_epochs(Trace trace) {
  return trace.plus([](Seconds time) { return 2_GiB * (std::fmod(time / 1min, 10) / 10); });
}

std::optional<RunPattern> pattern_of(const Trace& trace, const Series& series = {.id = "job"_id}, Profile known = {}) {
  forecast::Tracker tracker({.model = built_in_model(), .profile = std::move(known)});
  replay(tracker, trace, 64_GiB, series);
  return tracker.pattern();
}

forecast::Options with_profile_of(const Trace& trace) {
  return {.model = built_in_model(), .profile = {.runs = {pattern_of(trace).value()}}};
}

TEST(Profile, HoldsTheWarmUpPlateauPeakAndPeriod) {
  const MemoryPattern pattern =
      pattern_of(with_epochs(Trace(10_GiB).ramp(30_GiB, 20min).flat(3h).training(0s))).value().memory.at("job");
  EXPECT_NEAR(pattern.warm_up / 1min, 20, 2.5);
  EXPECT_NEAR(pattern.plateau / 1_GiB, 31, 0.3);
  EXPECT_NEAR(pattern.peak / 1_GiB, 32, 0.1);
  EXPECT_NEAR(pattern.period.value() / 1min, 10, 1);
  EXPECT_EQ(pattern_of(caching_job()).value().memory.at("job").period, std::nullopt);
}

TEST(Profile, RemovesTheFalseAlertOfAKnownWarmUp) {
  EXPECT_TRUE(first_warning(replay_with({.model = built_in_model()}, caching_job(), 64_GiB)));
  for (const double pace : {0.5, 1.0, 1.4}) {
    EXPECT_THAT(replay_with(with_profile_of(caching_job()), caching_job(pace), 64_GiB).alerts, ::testing::IsEmpty())
        << pace;
  }
}

TEST(Profile, DoesNotHideAWarmUpThatExceedsALowerLimit) {
  const Alert warning = first_warning(replay_with(with_profile_of(caching_job()), caching_job(), 48_GiB)).value();
  EXPECT_GT(caching_job().time_of(48_GiB) - warning.time, 14min);
}

TEST(Profile, DoesNotHideALeakInAJobThatIsAlwaysNearlyFull) {
  const Trace leaking = Trace(63_GiB).flat(1h).ramp(64_GiB, 2h);
  const Alert warning = first_warning(replay_with(with_profile_of(Trace(63_GiB).flat(3h)), leaking, 64_GiB)).value();
  EXPECT_GT(3h - warning.time, 30min);
}

TEST(Profile, SpeedsUpTheAlertOfADeparture) {
  const Trace healthy = Trace(10_GiB).ramp(30_GiB, 5min).flat(3h).noise(100_MiB, 2).training(6min);
  const Trace leaking = Trace(10_GiB).ramp(30_GiB, 5min).flat(1h).ramp(65_GiB, 1h).noise(100_MiB, 3);
  const Alert unaided = first_warning(replay_with({.model = built_in_model()}, leaking, 64_GiB)).value();
  const Alert aided = first_warning(replay_with(with_profile_of(healthy), leaking, 64_GiB)).value();
  EXPECT_GT(aided.time, 65min);
  EXPECT_GT(unaided.time - aided.time, 10min);
}

TEST(Profile, SeesALeakThatStaysBelowAnEarlyPeak) {
  const auto start = [] { return Trace(60_GiB).flat(2min).step(20_GiB).flat(5h); };
  const Resource resource = replay_with(with_profile_of(start()), start().ramp(50_GiB, 1h), 64_GiB);
  EXPECT_TRUE(first_warning(resource));
}

TEST(Profile, NeverLearnsFromARunThatLeaks) {
  const Profile known{.runs = {pattern_of(caching_job()).value()}};
  const auto is_learned = [&](const Trace& trace) { return pattern_of(trace, {.id = "job"_id}, known).has_value(); };
  EXPECT_TRUE(is_learned(caching_job()));
  EXPECT_FALSE(is_learned(Trace(10_GiB).ramp(20_GiB, 3h)));
  EXPECT_FALSE(is_learned(Trace(10_GiB).ramp(20_GiB, 3h).step(1_GiB).flat(30min))) << "freed before the end";
  EXPECT_FALSE(is_learned(Trace(40_GiB).flat(1min).step(10_GiB).ramp(20_GiB, 3h))) << "below an early peak";
  EXPECT_FALSE(is_learned(Trace(40_GiB).flat(1min).step(10_GiB).ramp(30_GiB, 3h).step(10_GiB).flat(1h))) << "both";
  EXPECT_FALSE(is_learned(Trace(10_GiB).ramp(30_GiB, 3h).flat(2h))) << "until a last stage";
  EXPECT_FALSE(is_learned(Trace(10_GiB).ramp(30_GiB, 1h).flat(5h))) << "nothing shows that it was a load";
  EXPECT_FALSE(is_learned(Trace(10_GiB).ramp(30_GiB, 1h).flat(5h).training(0s, 1h))) << "a long evaluation";
  EXPECT_TRUE(is_learned(Trace(10_GiB).ramp(30_GiB, 1h).flat(5h).training(0s))) << "a cache that training outlasts";
  EXPECT_FALSE(is_learned(Trace(10_GiB).ramp(44_GiB, 30min))) << "excused by the profile";
  EXPECT_FALSE(is_learned(Trace(10_GiB).flat(5min))) << "too few samples";
}

TEST(Profile, HoldsForAnyGpuOfTheSameModelAndNoOther) {
  const auto gpu = [](const std::string& name, const std::string& model) {
    return Series{series_called(name).id, {{"model", model}}};
  };
  const forecast::Options options{.profile = {.runs = {pattern_of(caching_job(), gpu("gpu0", "A100")).value()}}};
  const auto warns_on = [&](const Series& series) {
    forecast::Tracker tracker(options);
    return first_warning(replay(tracker, caching_job(), 64_GiB, series)).has_value();
  };
  EXPECT_FALSE(warns_on(gpu("gpu5", "A100")));
  EXPECT_TRUE(warns_on(gpu("gpu0", "H100")));
}

TEST(Profile, CountsTheAgeOfAJobThatWasAlreadyRunning) {
  forecast::Options options = with_profile_of(caching_job());
  const Trace from_minute_20 = Trace(33_GiB).ramp(56_GiB, 20min).flat(1h);
  EXPECT_TRUE(first_warning(replay_with(options, from_minute_20, 64_GiB)));
  options.job_age = 20min;
  EXPECT_FALSE(first_warning(replay_with(options, from_minute_20, 64_GiB)));
}

}  // namespace
}  // namespace oomcast::test
