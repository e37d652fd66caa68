#include "analyzer/job_analyzer.hpp"

#include <gmock/gmock.h>

#include <csignal>

#include "analyzer/diagnosis.hpp"
#include "data/outcome.hpp"
#include "support/models.hpp"
#include "support/printers.hpp"
#include "support/series.hpp"
#include "support/trace.hpp"

namespace oomcast::analyzer {
namespace {

using test::Trace;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

Tick sample_of(Sample sample, Bytes limit) {
  sample.limit = limit;
  return {.time = sample.time, .readings = {{{host_memory}, sample}}, .is_sample = true};
}

/// Gives the analyzer all of a trace, with no evidence of a cause.
void step_through(JobAnalyzer& analyzer, const Trace& trace, Bytes limit) {
  for (const Sample& sample : trace.samples()) analyzer.step(sample_of(sample, limit));
}

/// A sample of a process whose memory above 1 GiB has all been allocated by one call in libleak.so.
Tick native_leak_at(const Sample& sample) {
  Tick tick = sample_of(sample, 4_GiB);
  if (sample.time == 0s) tick.new_sites = {{{"/lib/libleak.so", 0x40}}, {{0}}, {{.native = 1}}};
  const Bytes leaked = sample.used - 1_GiB;
  tick.processes = {{7, 1, "python", sample.used}};
  tick.evidence = {.time = sample.time, .used = sample.used, .probed = {7}, .sites = {{0, {leaked, 1, 7, leaked}}}};
  return tick;
}

TEST(JobAnalyzer, GivesTheModelTheActivityOfTheGpuThatItForecasts) {
  const auto forecast_with = [](const std::vector<Gauge>& gauges) {
    JobAnalyzer analyzer({.engine = forecast::EngineChoice::model, .model = test::biased_model(100)});
    const Trace trace = Trace(8_GiB).ramp(9_GiB, 10min);
    for (Sample sample : trace.samples()) {
      sample.limit = 10_GiB;
      analyzer.step({.readings = {{{"gpu0"_id}, sample}}, .gauges = gauges});
    }
    return analyzer.resources().at(0).forecast;
  };
  EXPECT_NE(forecast_with({{"gpu0"_id, "utilization_percent", 90}}), forecast_with({}));
  EXPECT_EQ(forecast_with({{"gpu1"_id, "utilization_percent", 90}}), forecast_with({}));
}

TEST(JobAnalyzer, AsksOnceForASymbolAndARankAndNamesThemUnderItsAlerts) {
  JobAnalyzer analyzer({});
  std::vector<Requests> asked;
  std::vector<RaisedAlert> alerts;
  const Trace trace = Trace(1_GiB).ramp(3_GiB, 10min);
  for (const Sample& sample : trace.samples()) {
    Decisions decisions = analyzer.step(native_leak_at(sample));
    if (decisions.requests.needs_answer()) {
      EXPECT_THAT(decisions.alerts, IsEmpty());
      asked.push_back(decisions.requests);
      decisions = analyzer.step({.symbols = {{"/lib/libleak.so", 0x40, "lose"}}, .ranks = {{7, 3}}});
    }
    alerts.insert(alerts.end(), decisions.alerts.begin(), decisions.alerts.end());
  }
  ASSERT_EQ(asked.size(), 1U);
  EXPECT_EQ(asked[0].symbols.size(), 1U);
  EXPECT_THAT(asked[0].ranks, ElementsAre(7));
  const auto shown = std::ranges::find_if(alerts, &RaisedAlert::shows_findings);
  ASSERT_NE(shown, alerts.end());
  EXPECT_EQ(shown->findings.at(0).allocator.value().function, "lose");
  EXPECT_EQ(shown->findings.at(0).rank, 3);
}

TEST(JobAnalyzer, AsksForOneRescueInAnIncidentAndForAnotherOnlyIfGrowthGoesOn) {
  JobAnalyzer analyzer({});
  std::vector<Seconds> rescues;
  std::vector<Seconds> retries;
  const Trace trace = Trace(1_GiB).ramp(4_GiB, 20min);
  for (const Sample& sample : trace.samples()) {
    Tick tick = sample_of(sample, 4_GiB);
    tick.can_retry_rescue = !rescues.empty() && retries.empty();
    const Decisions decisions = analyzer.step(tick);
    if (decisions.rescue) rescues.push_back(sample.time);
    if (decisions.retries_rescue) retries.push_back(sample.time);
  }
  ASSERT_EQ(rescues.size(), 1U);
  ASSERT_EQ(retries.size(), 1U);
  // The retry waits until a quarter of the time that was left has passed, give or take two samples.
  EXPECT_NEAR((retries[0] - rescues[0]).count(), ((20min - rescues[0]) / 4).count(), 20);
}

TEST(JobAnalyzer, WithdrawsTheAlertOfMemoryThatIsNoLongerTheJobs) {
  JobAnalyzer analyzer({});
  step_through(analyzer, Trace(1_GiB).ramp(3900_MiB, 10min), 4_GiB);
  ASSERT_EQ(analyzer.active_alerts().size(), 1U);
  ASSERT_TRUE(analyzer.is_in_incident());
  EXPECT_EQ(analyzer.step({.dropped = {host_memory}}).alerts.at(0).alert.level, Level::resolved);
  EXPECT_THAT(analyzer.report().resources, IsEmpty());
  EXPECT_FALSE(analyzer.is_in_incident());
}

TEST(JobAnalyzer, DoesNotBlameAGpuOomOnTheLineOfAHostLeak) {
  JobAnalyzer analyzer({});
  const Trace trace = Trace(1_GiB).ramp(3_GiB, 10min);
  for (const Sample& sample : trace.samples()) {
    Tick tick = native_leak_at(sample);
    if (sample.time == 0s) tick.new_sites = {{{.file = "/job/host.py", .line = 5}}, {{0}}, {{.python = 1}}};
    tick.readings.push_back({{"gpu0"_id}, tick.readings.at(0).sample});
    analyzer.step(tick);
  }
  analyzer.step({.end = JobEnd{.code = 1}, .explanation = Explanation{{{"gpu-oom"}, {"host-oom"}}}});
  const auto problems = analyzer.report().explanation.problems;
  EXPECT_THAT(problems.at(0).advice, ::testing::StartsWith("Look for what the loop keeps"));
  EXPECT_EQ(problems.at(1).advice, "Fix the leak at host.py:5.");
}

TEST(JobAnalyzer, GivesNoVerdictOnABriefRunThatIsStillRising) {
  const auto verdict_on = [](const Trace& trace) {
    JobAnalyzer analyzer({.engine = forecast::EngineChoice::rules});
    step_through(analyzer, trace, 1024_GiB);
    return analyzer.report().verdict();
  };
  EXPECT_EQ(verdict_on(Trace(100_MiB, 1s).ramp(280_MiB, 9s)), Verdict::unknown);
  EXPECT_EQ(verdict_on(Trace(100_MiB, 1s).ramp(101_MiB, 9s)), Verdict::stable);
}

TEST(JobAnalyzer, DoesNotTakeALongStartUpForTheRiseOfABriefRun) {
  const Trace start_up = Trace(100_MiB, 1s).flat(30s).step(500_MiB);
  const auto verdict_on = [&](const Trace& trace) {
    JobAnalyzer analyzer({.engine = forecast::EngineChoice::rules});
    std::int64_t step = 0;
    for (Sample sample : trace.samples()) {
      if (sample.time > start_up.samples().back().time) sample.step = ++step;
      analyzer.step(sample_of(sample, 1024_GiB));
    }
    return analyzer.report().verdict();
  };
  EXPECT_EQ(verdict_on(Trace(start_up).flat(10s)), Verdict::stable);
  EXPECT_EQ(verdict_on(Trace(start_up).ramp(540_MiB, 10s)), Verdict::unknown);
}

TEST(JobAnalyzer, GivesABriefRunTheSameVerdictWithoutItsCurves) {
  JobAnalyzer analyzer({});
  const Trace trace = Trace(100_MiB, 1s).ramp(280_MiB, 9s);
  for (const Sample& sample : trace.samples()) {
    Tick tick = sample_of(sample, 1024_GiB);
    tick.readings.push_back({{"gpu0"_id}, {sample.time, 1_GiB}});
    analyzer.step(tick);
  }
  Report report = analyzer.report();
  ASSERT_EQ(report.resources.at(1).forecast.verdict, Verdict::stable);
  report.curve_store = nullptr;  // As when a recording is read for a list of runs, or for JSON.
  EXPECT_EQ(report.verdict(), Verdict::unknown);
}

/// The report on a job that has these events, and ends after ten minutes.
Report after(const std::vector<Event>& events, const JobEnd& end, const Trace& trace = Trace(1_GiB)) {
  JobAnalyzer analyzer({});
  step_through(analyzer, trace, 4_GiB);
  analyzer.step({.time = 10min, .events = events, .end = end});
  return analyzer.report(oomcast::Run{.duration = 10min});
}

TEST(CauseOfDeath, IsAnOomKillOnlyIfTheJobFailedSoonAfterIt) {
  const Event recent{570s, EventKind::oom_kill};
  EXPECT_EQ(fatal_kind(after({recent}, {.code = 1})), Kind::host);
  EXPECT_EQ(fatal_kind(after({recent}, {.code = 0})), std::nullopt);
  EXPECT_EQ(fatal_kind(after({{5min, EventKind::oom_kill}}, {.code = 1})), std::nullopt);
  EXPECT_EQ(fatal_kind(after({recent}, {})), std::nullopt);
  EXPECT_EQ(fatal_kind(after({recent}, {.is_noticed_late = true})), Kind::host);
  EXPECT_EQ(fatal_kind(after({recent}, {RunState::detached})), std::nullopt);
}

TEST(CauseOfDeath, IsAnOomKillAfterSigkillOnlyIfTheKernelCountedOne) {
  EXPECT_EQ(fatal_kind(after({}, {.signal = SIGKILL, .had_recent_oom_kill = true})), Kind::host);
  EXPECT_EQ(fatal_kind(after({}, {.signal = SIGKILL})), std::nullopt);
}

TEST(CauseOfDeath, NamesNoKillThatTheJobSurvived) {
  const JobEnd killed{.signal = SIGKILL, .had_recent_oom_kill = true};
  EXPECT_TRUE(cause_of_death(after({{590s, EventKind::oom_kill}}, killed)).value().event);
  EXPECT_FALSE(cause_of_death(after({{1min, EventKind::oom_kill}}, killed)).value().event);
}

TEST(CauseOfDeath, IsAGpuOomThatTheJobDidNotGetPast) {
  const auto gpu_oom = [](Seconds time, bool caught) {
    return Event{.time = time, .kind = EventKind::gpu_oom, .gpu_oom = GpuOom{.caught = caught}};
  };
  EXPECT_EQ(fatal_kind(after({gpu_oom(1min, false)}, {.code = 1})), Kind::gpu);
  EXPECT_EQ(fatal_kind(after({gpu_oom(590s, false)}, {.signal = SIGTERM})), Kind::gpu);
  EXPECT_EQ(fatal_kind(after({gpu_oom(1min, false)}, {.signal = SIGTERM})), std::nullopt);
  EXPECT_EQ(fatal_kind(after({gpu_oom(590s, true)}, {.code = 1})), std::nullopt);
}

TEST(CauseOfDeath, IsUncertainAfterACrashUnderACriticalAlert) {
  const Report report = after({}, {.code = 1}, Trace(1_GiB).ramp(3900_MiB, 10min));
  EXPECT_FALSE(cause_of_death(report).value().is_certain);
  EXPECT_EQ(fatal_kind(report), std::nullopt);
}

const Finding holes_found{.cause = Cause::fragmentation, .share = 0.5};
const Finding copies_found{.cause = Cause::copy_on_write, .share = 0.45};

Growth aged(Seconds age) { return {.until = age, .lasted = age}; }

TEST(CausePolicy, ShowsTheCauseWheneverAnAlertRisesToAWarningOrAbove) {
  CausePolicy policy;
  EXPECT_FALSE(policy.shows_with_alert("job"_id, {.level = Level::info}));
  EXPECT_TRUE(policy.shows_with_alert("job"_id, {.level = Level::warning}));
  EXPECT_FALSE(policy.shows_with_alert("job"_id, {.level = Level::warning}));
  EXPECT_TRUE(policy.shows_with_alert("job"_id, {.level = Level::critical}));
}

TEST(CausePolicy, ShowsTheCauseOfOldGrowthOnceAndAgainOnlyIfItHasChanged) {
  CausePolicy policy;
  EXPECT_FALSE(policy.shows_without_alert(aged(20min), {holes_found}));
  policy.shows_with_alert("job"_id, {.level = Level::info});
  EXPECT_TRUE(policy.shows_without_alert(aged(10min), {holes_found}));
  EXPECT_FALSE(policy.shows_without_alert(aged(11min), {copies_found}));
  EXPECT_FALSE(policy.shows_without_alert(aged(20min), {copies_found, holes_found}));
  EXPECT_TRUE(policy.shows_without_alert(aged(21min), {copies_found}));
}

}  // namespace
}  // namespace oomcast::analyzer
