#include "report/top/screen.hpp"

#include <rapidcheck.h>

#include "base/terminal.hpp"
#include "base/text.hpp"
#include "support/runs.hpp"

namespace oomcast::top {
namespace {

report::JobRow leaking_job(const std::string& name, double mib_per_s) {
  return report::job_row_of(
      {.identity = {.id = name},
       .report = test::report_of({.verdict = Verdict::leak, .mib_per_s = mib_per_s, .command = name})});
}

TEST(TopScreen, TheSelectionStaysWithItsJobWhenRowsMove) {
  Screen screen;
  screen.show({.jobs = {leaking_job("a", 2), leaking_job("b", 1)}});
  screen.press(ScreenAction::down, {});
  screen.show({.jobs = {leaking_job("a", 2), leaking_job("b", 3)}});
  EXPECT_THAT(screen.draw({}).at(2).text, ::testing::StartsWith(">b "));
  screen.press(ScreenAction::open, {});
  screen.show({.jobs = {leaking_job("a", 2)}});
  EXPECT_THAT(screen.draw({}).at(2).text, ::testing::StartsWith("This job has ended"));
}

/// Unlike `leaking_job`, this does not name the recording after the command, so the command appears only once.
report::JobRow job_running(const std::string& command) {
  report::JobRow job = leaking_job(command, 1);
  job.run = "20260101-000000-00000000";
  return job;
}

std::string text_of(const std::vector<Line>& lines) {
  std::string text;
  for (const Line& line : lines) text += line.text + "\n";
  return text;
}

TEST(TopScreen, AnOpenedJobsAssessmentIsInViewHoweverLongItsCommand) {
  using ::testing::HasSubstr;
  const Canvas canvas{80, 24, false};
  std::string command = "/opt/conda/bin/python /home/me/train.py";
  for (int count = 0; count < 70; ++count) {
    const std::string flag = "--flag" + std::to_string(count) + "=on";
    command += " " + flag;
    Screen screen;
    screen.show({.jobs = {job_running(command)}});
    screen.press(ScreenAction::open, canvas);
    ASSERT_THAT(text_of(screen.draw(canvas)), ::testing::AllOf(HasSubstr("Runs out  "), HasSubstr("Why       "),
                                                               HasSubstr("To do     "), HasSubstr("train.py --flag0")));
    screen.press(ScreenAction::last, canvas);
    ASSERT_THAT(text_of(screen.draw(canvas)),
                ::testing::AllOf(HasSubstr("Command   /opt/conda/bin/python /home/me/train.py"), HasSubstr(flag)));
  }
}

TEST(TopScreen, ACommandIsRepeatedOnlyWhereItWasCutAndTakesNoRoomFromTheChart) {
  const Canvas canvas{80, 24, false};
  const std::vector<Line> brief = job_lines(job_running("serve"), canvas);
  EXPECT_THAT(text_of(brief), ::testing::Not(::testing::HasSubstr("Command")));
  const std::vector<Line> lengthy = job_lines(job_running("serve " + std::string(600, 'x')), canvas);
  ASSERT_GT(lengthy.size(), brief.size());
  EXPECT_THAT(lengthy[brief.size()].text, ::testing::StartsWith("Command   serve"));
}

TEST(TopScreen, NamesAreSortedAsTheyAreShown) {
  Screen screen;
  screen.show({.jobs = {leaking_job("/opt/bin/python /x/zeta.py", 2),
                        leaking_job("/usr/" + std::string(1000, 'x') + "/python /x/alpha.py", 1)}});
  screen.sort_by(JobOrder::name);
  const std::vector<Line> lines = screen.draw({});
  EXPECT_THAT(lines.at(2).text, ::testing::HasSubstr("alpha.py"));
  EXPECT_THAT(lines.at(3).text, ::testing::HasSubstr("zeta.py"));
}

TEST(TopScreen, FitsAnySizeAfterAnyKeysWithAnyNames) {
  EXPECT_TRUE(rc::check([](const std::vector<std::uint8_t>& keys, const std::string& name, std::uint8_t width,
                           std::uint8_t height, bool has_unicode) {
    const Canvas canvas{width, 1 + (height / 4), has_unicode};
    Snapshot snapshot{.problem = name};
    for (int count = 0; count < height % 7; ++count)
      snapshot.jobs.push_back(leaking_job(name + "训练" + std::to_string(count), 1));
    Screen screen;
    screen.show(snapshot);
    for (const std::uint8_t key : keys) {
      screen.press(static_cast<ScreenAction>(key % (static_cast<int>(ScreenAction::reverse) + 1)), canvas);
      const auto lines = screen.draw(canvas);
      RC_ASSERT(std::ssize(lines) == canvas.height);
      for (const Line& line : lines)
        RC_ASSERT(columns_of(line.text) <= canvas.width && printable(line.text) == line.text);
    }
  }));
}

}  // namespace
}  // namespace oomcast::top
