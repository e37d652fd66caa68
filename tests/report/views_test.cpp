#include <fmt/format.h>

#include "base/text.hpp"
#include "report/exports.hpp"
#include "report/html/page.hpp"
#include "report/overview.hpp"
#include "report/text/text_chart.hpp"
#include "report/words/phrases.hpp"
#include "support/damage.hpp"
#include "support/runs.hpp"
#include "support/series.hpp"

namespace oomcast::report {
namespace {

using ::testing::HasSubstr;

NodeSnapshot three_jobs() {
  NodeSnapshot snapshot{.node = "node1"};
  for (const auto& [verdict, rate] : {std::pair(Verdict::stable, 0), {Verdict::leak, 1}, {Verdict::leak, 8}}) {
    snapshot.jobs.push_back({.identity = {.id = std::to_string(rate), .node = "node1"},
                             .report = test::report_of({verdict, static_cast<double>(rate)})});
  }
  return snapshot;
}

TEST(Assessments, AFailureThatIsNoLeakIsNotCalledHealthy) {
  Report report = test::report_of({});
  report.run->state = RunState::finished;
  report.run->exit.code = 1;
  report.explanation.problems = {{.kind = "shape", .summary = "Shapes differ.", .evidence = "mat1", .advice = "Look."}};
  EXPECT_EQ(assess(report),
            (Assessment{Tone::warning,
                        {"The job failed, but not from a leak", "Host memory peaked at 1 GiB of 64 GiB (2%)."},
                        {},
                        {"Shapes differ.", "`mat1`"},
                        {"Look."}}));
}

TEST(Assessments, AKillWithoutALeakAsksForMoreMemory) {
  Report report = test::report_of({});
  report.run->state = RunState::finished;
  report.run->exit = {.signal = 9, .oom_killed = true};
  const Assessment assessment = assess(report);
  EXPECT_EQ(sentence_of(assessment.when), "After 60 min. There was no warning.");
  EXPECT_THAT(assessment.actions.at(0), HasSubstr("Ask for more memory"));
}

TEST(Assessments, ABriefRunThatEndsRisingIsNotCalledHealthy) {
  Report report = test::report_of({.mib_per_s = 100, .length = 10s});
  report.run->state = RunState::finished;
  EXPECT_EQ(sentence_of(assess(report).verdict),
            "Too short to judge. Host memory reached 2 GiB of 64 GiB (3%), and was rising +100 MiB/s.");
  EXPECT_THAT(view_json(report, ""), HasSubstr(R"("verdict":"unknown")"));
  EXPECT_EQ(describe(report.resources[0], report, Style()), "too short to judge, and rising +100 MiB/s");
  report.run->exit = {.signal = 9, .oom_killed = true};
  EXPECT_EQ(assess(report).why.brief, "A fast leak, or too much data to load");
  EXPECT_EQ(assess(test::report_of({.mib_per_s = 1, .length = 10s})).verdict.brief, "No leak");
}

TEST(Assessments, ALoopThatFittedIsNotFlatlyCalledALeak) {
  Report report = test::report_of({Verdict::leak, 1});
  report.run->state = RunState::finished;
  EXPECT_EQ(assess(report).verdict.brief, "Host memory leaks");
  report.resources[0].forecast.ceiling = {.usage = 2_GiB, .name = "embed.py:7", .items = 300, .fits = true};
  EXPECT_EQ(assess(report).verdict.brief, "Host memory leaks, or holds the job's results");
}

TEST(Assessments, AJobThatIsOverDoesNotRunOutAtAnyMoment) {
  Report report = test::report_of({Verdict::leak, 1});
  report.resources[0].forecast.time_left = TimeLeft{};
  report.run->state = RunState::finished;
  EXPECT_EQ(assess(report).when.brief, "It reached the limit");
  report.run->exit.code = 1;
  report.explanation.problems = {{.kind = "host-oom"}};
  EXPECT_EQ(assess(report).verdict.brief, "Ran out of memory");
}

TEST(TextCharts, OfALeakAreNotScaledFromTheStartUp) {
  std::vector values(40, 100_MiB);
  values.front() = 16_KiB;
  values.back() = 150_MiB;
  EXPECT_EQ(TextScale::of(values, true).bottom, 100_MiB);
}

TEST(TextCharts, OfALeakShowTheFallAtExitButAreNotScaledFromIt) {
  const std::array values{40_GiB, 41_GiB, 42_GiB, 100_MiB};
  EXPECT_THAT(bar_rows(values, TextScale::of(values, true), 2, false), ::testing::ElementsAre(" _# ", "_##_"));
}

TEST(TextCharts, OfALeakBelowAnEarlyPeakKeepTheirFloor) {
  const std::array values{8_GiB, 9_GiB, 1_GiB, 2_GiB, 3_GiB, 2_MiB, 2_MiB};
  EXPECT_EQ(TextScale::of(values, true).bottom, 1_GiB);
}

TEST(Overviews, PutTheLeastTimeLeftFirstAndAreReadBack) {
  const Overview overview = overview_of(three_jobs(), true);
  EXPECT_EQ(overview.jobs.at(0).key + overview.jobs.at(1).key + overview.jobs.at(2).key, "node1/8node1/1node1/0");
  const std::string json = overview_json(overview);
  EXPECT_EQ(overview_json(parse_overview(json).value()), json);
  EXPECT_FALSE(parse_overview(std::string(1'000'000, '[')));
  EXPECT_TRUE(rc::check([&] {
    for (const JobRow& job : parse_overview(test::damaged(json)).value_or(Overview()).jobs)
      RC_ASSERT(job.used >= Bytes() && job.used <= largest_size && printable(job.name) == job.name);
  }));
}

TEST(CsvCells, AreNeverFormulas) {
  EXPECT_EQ(csv_cell("train"), "train");
  EXPECT_EQ(csv_cell("=1+1"), "'=1+1");
  EXPECT_EQ(csv_cell(" @SUM(A1)"), " '@SUM(A1)");
  EXPECT_EQ(csv_cell("\t-2\r\n"), "?-2??");
  EXPECT_EQ(csv_cell("a;+b,\"c\""), R"("a;'+b,""c""")");
}

TEST(Markdown, NamesFromTheJobStayWithinCode) {
  Report report = test::report_of({.verdict = Verdict::leak, .mib_per_s = 1, .command = "echo '````' @team"});
  report.findings = {{.cause = Cause::native_leak,
                      .library = "a`<img>",
                      .advice = {{AdviceId::native_call, {"[x](http://a) @team"}}}}};
  const std::string text = report_markdown(report, Language::en);
  EXPECT_THAT(text, HasSubstr("`````sh\necho '````' @team\n`````\n"));
  EXPECT_THAT(text, HasSubstr("- At: `` a`<img> ``\n"));
  EXPECT_THAT(text, HasSubstr("`a'<img>`"));
  EXPECT_THAT(text, HasSubstr("`[x](http://a)` `@team` allocates"));
}

TEST(Pages, AWeekOfALargeJobIsUnder3MBAndHasItsPeaks) {
  const auto curve_store = std::make_shared<CurveStore>(CurveStore::Detail());
  Report report = test::report_of({.command = "{{view}}</script>"});
  for (int gpu = 0; gpu < 8; ++gpu) {
    const std::string name = fmt::format("gpu{}", gpu);
    for (const std::string_view ending : {"", ".split", ".outside"})
      report.resources.push_back({series_called(name + std::string(ending))});
    for (int rank = 0; rank < 8; ++rank) report.resources.push_back({series_called(fmt::format("{}/{}", name, rank))});
  }
  const auto size_at = [](int second, int which) {
    return (second == 7400 * (which + 1) ? 900_GiB : 100_GiB) + bytes(second);
  };
  for (int second = 0; second < 7 * 86'400; second += 200) {
    const Seconds time(second + 0.123);
    for (const Resource& each : report.resources) {
      const Bytes size = size_at(second, 70);
      curve_store->add({each.series, {time, size, 999_GiB, {}, 1000 * second, std::to_string(second)}});
      curve_store->add(Gauge{each.series.id, "allocated_bytes"}, {time, size, size});
    }
    for (int pid = 0; pid < 64; ++pid) curve_store->add(ProcessUsage{pid}, {time, 1_GiB, size_at(second, pid)});
    report.resources[0].alerts.push_back({time, Level::warning});
  }
  report.curve_store = curve_store;
  const std::string html = offline_html(view_json(report, ""), Language::en);
  EXPECT_LT(html.size(), 3'000'000U);
  for (int pid = 0; pid < 64; ++pid)
    EXPECT_TRUE(contains(html, std::to_string(size_at(7400 * (pid + 1), pid).rounded()))) << pid;
  EXPECT_TRUE(contains(html, R"("{{view}}\u003c/script>")"));
}

}  // namespace
}  // namespace oomcast::report
