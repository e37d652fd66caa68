// How the job's own loops and buffers decide about its growth, and the verdict on a whole run.
#include <gmock/gmock.h>

#include <deque>

#include "support/series.hpp"
#include "support/trace.hpp"

namespace oomcast::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// The bounds that a job has at a time.
using Bounds = std::function<std::vector<Bound>(Seconds)>;

Bounds loop(Seconds start, Seconds length, std::int64_t items = 300, const std::string& name = "job.py:7") {
  return [=](Seconds now) {
    const auto done = std::llround(static_cast<double>(items) * ((now - start) / length));
    const Bound bound{.name = name, .identity = std::llround(start / 1s), .done = done, .total = items};
    return now >= start && now < start + length ? std::vector{bound} : std::vector<Bound>();
  };
}

Bounds container(Seconds full_at, std::int64_t capacity, Bytes host_item_size, Bytes gpu_item_size = Bytes()) {
  return [=](Seconds now) {
    const auto done = std::llround(static_cast<double>(capacity) * std::min(now / full_at, 1.0));
    return std::vector<Bound>{{BoundKind::container, "buffer", 0, -1, done, capacity, host_item_size, gpu_item_size}};
  };
}

Bounds operator+(const Bounds& one, const Bounds& other) {
  return [=](Seconds now) {
    auto both = one(now);
    std::ranges::copy(other(now), std::back_inserter(both));
    return both;
  };
}

const Bounds nothing = [](Seconds) { return std::vector<Bound>(); };

struct AskedJob {
  Resource resource;
  int surveys = 0;
};

/// Replays a job that answers each request for a survey, until it ends or reaches the limit.
AskedJob run(const Trace& trace, Bytes limit, const Bounds& bounds, const forecast::Ending& ending = {}) {
  forecast::Tracker tracker({});
  tracker.expect_surveys();
  AskedJob job;
  for (Sample sample : trace.samples()) {
    if (sample.used >= limit) break;
    sample.limit = limit;
    tracker.observe({host_memory}, sample);
    if (!tracker.take_survey_request(sample.time)) continue;
    tracker.add({1, sample.time, bounds(sample.time)});
    ++job.surveys;
  }
  tracker.end_job(ending);
  tracker.conclude({});
  job.resource = tracker.resources().front();
  return job;
}

Trace load() { return Trace(1_GiB, 1s).ramp(14_GiB, 20min); }

TEST(Ceiling, ALoadThatFitsIsSilentAndTheSameCurveWithoutALengthIsNot) {
  const Trace trace = load().step(15_GiB).flat(5min);
  const AskedJob job = run(trace, 16_GiB, loop(0s, 20min));
  EXPECT_THAT(job.resource.alerts, IsEmpty());
  EXPECT_EQ(job.resource.forecast.verdict, Verdict::stable);
  EXPECT_LE(job.surveys, 16);
  EXPECT_TRUE(first_warning(run(trace, 16_GiB, nothing).resource));
}

TEST(Ceiling, ALevelJobIsNeverAsked) { EXPECT_EQ(run(Trace(1_GiB, 1s).flat(1h), 16_GiB, nothing).surveys, 0); }

TEST(Ceiling, ALoadThatDoesNotFitIsWarnedOfAtOnce) {
  const Alert warning = first_warning(run(load(), 8_GiB, loop(0s, 20min)).resource).value();
  EXPECT_LT(warning.used, 0.25 * 8_GiB);
  EXPECT_NEAR(warning.forecast.ceiling.value().usage / 14_GiB, 1, 0.1);
  EXPECT_GT(first_warning(run(load(), 8_GiB, nothing).resource).value().used, 0.35 * 8_GiB);
}

TEST(Ceiling, ALoopThatDoesNotVisiblyCollectItsItemsIsNoExcessOfData) {
  EXPECT_TRUE(Ceiling{.certainty = Certainty::exact}.is_excess_data());
  EXPECT_FALSE(Ceiling{.certainty = Certainty::at_most}.is_excess_data());
}

TEST(Ceiling, ALoopThatIsNotMeantToEndIsNoEvidence) {
  const Trace warm_up = Trace(1_GiB, 1s).ramp(2_GiB, 1min).flat(5min);
  EXPECT_THAT(run(warm_up, 8_GiB, loop(0s, 1000h, 10'000'000)).resource.alerts, IsEmpty());
}

TEST(Ceiling, ALoopThatStartsOverAndKeepsItsGainIsNotBelievedAgain) {
  const Trace trace = Trace(1_GiB, 1s).ramp(17_GiB, 80min);
  Bounds epochs = nothing;
  for (int epoch = 0; epoch < 8; ++epoch) epochs = epochs + loop(epoch * 10min, 10min);
  const Resource resource = run(trace, 16_GiB, epochs).resource;
  EXPECT_GT(trace.time_of(16_GiB) - first_warning(resource).value().time, 20min);
  EXPECT_EQ(resource.forecast.verdict, Verdict::leak);
}

TEST(Ceiling, ALoopThatStartsOverCloseToTheLimitIsWarnedOfAtOnce) {
  const Trace trace = Trace(1_GiB, 1s).ramp(27_GiB, 40min);
  const Alert warning = first_warning(run(trace, 16_GiB, loop(0s, 20min) + loop(20min, 20min)).resource).value();
  EXPECT_LT(warning.time, 21min);
}

Bounds with_certainty(Certainty certainty, const Bounds& bounds) {
  return [=](Seconds now) {
    auto found = bounds(now);
    for (Bound& bound : found) bound.certainty = certainty;
    return found;
  };
}

TEST(Ceiling, OnlyAnExactBoundGivesAnEarlyWarningAndNoBoundACriticalAlert) {
  const Trace trace = Trace(1_GiB, 1s).ramp(4_GiB, 1min).flat(10min);
  EXPECT_THAT(levels(run(trace, 16_GiB, loop(0s, 10min)).resource), ElementsAre(Level::warning, Level::resolved));
  EXPECT_THAT(run(trace, 16_GiB, with_certainty(Certainty::at_most, loop(0s, 10min))).resource.alerts, IsEmpty());
  EXPECT_THAT(run(trace, 16_GiB, container(10min, 30'720, 1_MiB) + loop(0s, 1min)).resource.alerts, IsEmpty());
}

TEST(Ceiling, BuffersThatFillSideBySideGiveAnEarlyWarningOnlyIfAllAreExact) {
  const auto alerts = [](Certainty certainty) {
    const Bounds slower = [=](Seconds now) {
      auto found = with_certainty(certainty, container(20min, 20'480, 1_MiB))(now);
      found.front().identity = -2;
      return found;
    };
    const Trace trace = Trace(1_GiB, 1s).ramp(4_GiB, 1min).flat(10min);
    return run(trace, 16_GiB, container(2min, 4096, 1_MiB) + slower).resource.alerts;
  };
  EXPECT_FALSE(alerts(Certainty::exact).empty());
  EXPECT_THAT(alerts(Certainty::at_most), IsEmpty());
}

TEST(Ceiling, ABufferThatHasJustFilledAccountsForItsPartOfTheGrowth) {
  const auto buffer = [](std::int64_t identity, std::int64_t done) {
    return Bound{BoundKind::container, "frames", 0, identity, done, 100, 1_MiB};
  };
  forecast::BoundHistory history;
  history.add({1, 10s, {buffer(1, 40), buffer(2, 10)}}, std::nullopt);
  history.add({1, 20s, {buffer(1, 100), buffer(2, 30)}}, std::nullopt);
  const auto estimate = history.estimate({.now = 20s, .used = 1_GiB, .rate = 8_MiB / 1s, .lasted = 20s}, {});
  EXPECT_NEAR((estimate.value().ceiling.usage - 1_GiB) / 1_MiB, 70, 1);
}

TEST(Ceiling, ALongLoopDoesNotInheritTheGrowthOfABufferThatIsFull) {
  const Trace trace = Trace(1_GiB, 1s).ramp(11_GiB, 10min).flat(30min);
  EXPECT_THAT(run(trace, 16_GiB, container(10min, 10'240, 1_MiB) + loop(0s, 40min, 2400)).resource.alerts, IsEmpty());
}

TEST(Ceiling, AGuessedCapacityDelaysTheWarningButHidesNoLeak) {
  const Resource resource =
      run(load(), 16_GiB, with_certainty(Certainty::guess, container(20min, 13 * 1024, 1_MiB))).resource;
  EXPECT_THAT(levels(resource), ElementsAre(Level::info));
  EXPECT_EQ(resource.forecast.verdict, Verdict::leak);
}

TEST(Ceiling, ALoopThatFreesItsGainIsBelievedEachTime) {
  const Trace trace = load().step(1_GiB).flat(3h).ramp(14_GiB, 20min).step(1_GiB).flat(1h);
  EXPECT_THAT(run(trace, 16_GiB, loop(0s, 20min) + loop(200min, 20min)).resource.alerts, IsEmpty());
}

TEST(Ceiling, TwoLoadsInARowEachHaveTheirOwn) {
  const Trace trace = Trace(1_GiB, 1s).ramp(14_GiB, 20min).flat(5min);
  EXPECT_THAT(run(trace, 16_GiB, loop(0s, 10min) + loop(10min, 10min, 300, "job.py:9")).resource.alerts, IsEmpty());
}

TEST(Ceiling, ALeakAfterALoadIsStillWarnedOf) {
  const Trace trace = Trace(1_GiB, 1s).ramp(8_GiB, 10min).ramp(17_GiB, 1h);
  const Alert warning = first_warning(run(trace, 16_GiB, loop(0s, 10min)).resource).value();
  EXPECT_GT(trace.time_of(16_GiB) - warning.time, 15min);
}

TEST(Ceiling, AContainerExplainsOnlyGrowthOfItsOwnSizeAndKind) {
  const auto is_silent = [](const Bounds& bounds) {
    const Resource resource = run(load(), 16_GiB, bounds).resource;
    return resource.alerts.empty() && resource.forecast.verdict == Verdict::stable;
  };
  EXPECT_TRUE(is_silent(container(20min, 13 * 1024, 1_MiB)));
  EXPECT_TRUE(is_silent(container(20min, 13 * 1024, 700_KiB))) << "an item's size is only an estimate";
  EXPECT_FALSE(is_silent(container(20min, 13 * 1024, 1_KiB)));
  EXPECT_FALSE(is_silent(container(20min, 13 * 1024, Bytes(), 1_MiB)));
}

TEST(Ceiling, ALeakInATrainingLoopThatEndsFirstIsReportedButWakesNobody) {
  const Resource resource = run(load().training(0s), 16_GiB, loop(0s, 20min)).resource;
  EXPECT_EQ(resource.forecast.verdict, Verdict::leak);
  EXPECT_THAT(levels(resource), ElementsAre(Level::info));
  EXPECT_TRUE(resource.alerts.front().job_ends_first);
}

TEST(Ceiling, ACacheThatIsFullAfterTheFirstEpochIsNotExtrapolatedOverAllPlannedSteps) {
  std::vector<Sample> samples = load().flat(20min).training(0s).samples();
  forecast::Tracker tracker({});
  tracker.expect_surveys();
  for (Sample& sample : samples) {
    std::tie(sample.limit, sample.last_step) = std::pair(16_GiB, 12'000);
    const auto alert = tracker.observe({host_memory}, sample);
    EXPECT_LT(alert.value_or(Alert()).level, Level::warning) << sample.time / 1s;
    if (tracker.take_survey_request(sample.time)) tracker.add({1, sample.time, loop(0s, 20min)(sample.time)});
  }
}

TEST(Ceiling, AnAnswerThatComesAfterTheNextRequestDoesNotEndTheClaim) {
  const Bounds buffer = container(2min, 1200, 10_MiB);
  forecast::CeilingFinder finder(Kind::host);
  std::deque<Seconds> answers;
  Forecast forecast;
  for (int tenth = 1; tenth < 1100; ++tenth) {
    const Seconds now = tenth * 100ms;
    for (; !answers.empty() && answers.front() <= now; answers.pop_front()) finder.add({1, now, buffer(now)});
    // The forecaster loses the growth for a moment, so the surveys start again at short intervals.
    forecast = {.verdict = Verdict::leak, .growth = 100_MiB / 1s, .lasted = tenth < 500 ? now : now - 50s};
    if (tenth == 500) forecast = {};
    finder.revise({.time = now, .used = 100_MiB / 1s * now, .limit = 16_GiB}, true, forecast);
    if (!finder.wants_survey(now)) continue;
    finder.note_request(now);
    finder.add({0, now, {}});
    answers.push_back(now + 1s);
  }
  EXPECT_NEAR(forecast.ceiling.value().usage / 12000_MiB, 1, 0.05);
}

TEST(Ceiling, AJobThatNeverAnswersLosesATenthOfItsLeadAtMost) {
  const auto lead = [](bool can_be_asked) {
    forecast::Tracker tracker({});
    if (can_be_asked) tracker.expect_surveys();
    const Trace trace = Trace(1_GiB, 1s).ramp(17_GiB, 100s).training(0s);
    return trace.time_of(16_GiB) - first_warning(replay(tracker, trace, 16_GiB)).value().time;
  };
  EXPECT_GE(lead(true), 0.9 * lead(false));
}

Verdict verdict_on(const Trace& trace, const Bounds& bounds = nothing) {
  return run(trace, 1024_GiB, bounds).resource.forecast.verdict;
}

TEST(WholeRun, ALeakIsNotHiddenByASaveOrByFreeingIt) {
  EXPECT_EQ(verdict_on(load().flat(4min)), Verdict::leak);
  EXPECT_EQ(verdict_on(load().step(1_GiB).flat(7min)), Verdict::leak);
  EXPECT_EQ(verdict_on(load().flat(20min)), Verdict::stable);
}

/// Replays a job whose imports have taken `imported(time)`, and which starts another process in each `launch_period`.
Resource run_with_imports(const Trace& trace, Bytes limit, const std::function<Bytes(Seconds)>& imported,
                          Seconds launch_period = 24h) {
  forecast::Tracker tracker({});
  for (Sample sample : trace.samples()) {
    sample.limit = limit;
    tracker.note_imports(imported(sample.time), 1 + static_cast<std::size_t>(sample.time / launch_period));
    tracker.observe({host_memory}, sample);
  }
  tracker.end_job({});
  tracker.conclude({});
  return tracker.resources().front();
}

/// An import that takes 20 MiB in each of the five seconds from `start`.
auto import_at(Seconds start) {
  return [=](Seconds now) { return 20_MiB * std::clamp((now - start) / 1s, 0.0, 5.0); };
}

TEST(WholeRun, ALeakIsNotHiddenByAnImportAtTheEnd) {
  const Trace trace = Trace(1_GiB, 1s).ramp(2_GiB, 5min).flat(20s).plus(import_at(5min));
  EXPECT_EQ(run_with_imports(trace, 1024_GiB, import_at(5min)).forecast.verdict, Verdict::leak);
}

TEST(WholeRun, AWarningIsNotWithdrawnForAnImport) {
  const Trace trace = Trace(1_GiB, 1s).ramp(11_GiB, 10min).plus(import_at(6min));
  const Resource resource = run_with_imports(trace, 16_GiB, import_at(6min));
  ASSERT_LT(first_warning(resource).value().time, 6min);
  EXPECT_THAT(levels(resource), ::testing::Each(::testing::Ge(Level::warning)));
}

TEST(WholeRun, ASlowImportIsNoLeakAndHidesNoLeakAfterIt) {
  const auto imported = [](Seconds now) { return 600_MiB * std::min(now / 2min, 1.0); };
  const auto verdict = [&](Trace trace) {
    return run_with_imports(trace.plus(imported), 1024_GiB, imported).forecast.verdict;
  };
  EXPECT_NE(verdict(Trace(10_MiB, 1s).flat(2min)), Verdict::leak);
  EXPECT_EQ(verdict(Trace(10_MiB, 1s).flat(2min).ramp(1_GiB, 2min).flat(30s)), Verdict::leak);
}

TEST(WholeRun, TheImportsOfProcessesThatPileUpAreALeak) {
  const auto imported = [](Seconds now) { return 10_MiB * (now / 1s); };
  const Trace trace = Trace(200_MiB, 1s).flat(1min).plus(imported);
  EXPECT_EQ(run_with_imports(trace, 1024_GiB, imported, 2s).forecast.verdict, Verdict::leak);
  EXPECT_NE(run_with_imports(trace, 1024_GiB, imported).forecast.verdict, Verdict::leak);
}

TEST(WholeRun, OnlyFurtherTrainingShowsThatGrowthDuringTrainingHasStopped) {
  EXPECT_EQ(verdict_on(load().flat(2h).training(0s, 20min)), Verdict::leak);
  EXPECT_EQ(verdict_on(load().flat(5min).training(0s)), Verdict::stable);
  EXPECT_EQ(verdict_on(load().flat(1min).training(20min)), Verdict::stable);
}

TEST(WholeRun, ALoopThatFitsIsALeakOnlyIfItWasTheJobsWholeWork) {
  EXPECT_EQ(verdict_on(load().flat(10s), loop(0s, 20min)), Verdict::leak);
  EXPECT_EQ(verdict_on(load().flat(3min), loop(0s, 20min)), Verdict::stable);
  EXPECT_EQ(verdict_on(load().step(1_GiB).flat(5min), loop(0s, 20min)), Verdict::leak);
  EXPECT_EQ(verdict_on(Trace(1_GiB, 1s).flat(1min).ramp(14_GiB, 20min).training(0s, 1min), loop(1min, 20min)),
            Verdict::stable);
}

TEST(WholeRun, ALoopThatFitsIsNoLeakIfSomethingElseEndedTheJob) {
  const auto verdict_after = [](const forecast::Ending& ending) {
    return run(load(), 16_GiB, loop(0s, 20min, 1000), ending).resource.forecast.verdict;
  };
  EXPECT_EQ(verdict_after({.has_crashed = true}), Verdict::stable);
  EXPECT_EQ(verdict_after({.has_crashed = true, .exhausted = {Kind::gpu}}), Verdict::stable);
  EXPECT_EQ(verdict_after({.has_crashed = true, .exhausted = {Kind::host}}), Verdict::leak);
}

TEST(WholeRun, ALoopIsOneGrowthEvenIfTheLastForecastFindsItYounger) {
  forecast::GrowthLog log;
  const Trace trace = load();
  for (const Sample& sample : trace.samples()) {
    const Forecast forecast{.verdict = Verdict::leak,
                            .growth = 10_MiB / 1s,
                            .lasted = sample.time < 20min - 5s ? sample.time : sample.time / 3,
                            .confidence = 0.9,
                            .ceiling = Ceiling{.name = "job.py:7", .fits = true}};
    log.add(sample, forecast, false);
  }
  EXPECT_TRUE(log.earlier_leak(20min, false));
}

TEST(WholeRun, AFewJumpsJustBeforeTheEndAreNoLeak) {
  Trace trace = Trace(400_MiB, 1s).flat(20s);
  for (int second = 0; replay(trace, 16_GiB).forecast.verdict != Verdict::leak; ++second) {
    ASSERT_LT(second, 100);
    trace.step(trace.level() + (second % 10 == 0 ? 30_MiB : Bytes())).flat(1s);
  }
  EXPECT_NE(verdict_on(trace), Verdict::leak);
}

TEST(WholeRun, ASmallYoungRiseThatNoAllocationOwnsMayBeTheHeapWarmingUp) {
  const auto verdict = [](Bytes top, Seconds length, const std::vector<Cause>& causes) {
    forecast::Tracker tracker({});
    tracker.expect_surveys();
    replay(tracker, Trace(1_GiB, 1s).ramp(top, length), 1024_GiB);
    std::vector<Finding> findings;
    findings.reserve(causes.size());
    for (const Cause cause : causes)
      findings.push_back({.cause = cause, .share = 1 / static_cast<double>(causes.size())});
    tracker.end_job({});
    tracker.conclude(findings);
    return tracker.resources().front().forecast.verdict;
  };
  EXPECT_EQ(verdict(1124_MiB, 5min, {Cause::fragmentation}), Verdict::unknown);
  EXPECT_EQ(verdict(1048_MiB, 5min, {Cause::unattributed}), Verdict::unknown);
  EXPECT_EQ(verdict(1124_MiB, 5min, {Cause::unattributed}), Verdict::leak);
  EXPECT_EQ(verdict(1048_MiB, 5min, {Cause::fragmentation, Cause::native_leak}), Verdict::leak);
  EXPECT_EQ(verdict(1074_MiB, 5min, {Cause::fragmentation, Cause::unattributed}), Verdict::unknown);
  EXPECT_EQ(verdict(1124_MiB, 5min, {Cause::fragmentation, Cause::unattributed}), Verdict::leak);
  EXPECT_EQ(verdict(1048_MiB, 5min, {}), Verdict::leak);
  EXPECT_EQ(verdict(1224_MiB, 5min, {Cause::fragmentation}), Verdict::leak);
  EXPECT_EQ(verdict(1124_MiB, 20min, {Cause::fragmentation}), Verdict::leak);
}

TEST(WholeRun, ALeakThatIsTooYoungForAnAlertGetsOneWhenTheJobEnds) {
  const Trace trace = Trace(1_GiB, 1s).ramp(2_GiB, 1min);
  const Resource resource = run(trace, 1024_GiB, nothing).resource;
  ASSERT_THAT(levels(resource), ElementsAre(Level::info));
  EXPECT_EQ(resource.alerts.front().time, trace.samples().back().time);
}

}  // namespace
}  // namespace oomcast::test
