#include "report/top/screen.hpp"

#include <rapidcheck.h>

#include <clocale>

#include "base/terminal.hpp"
#include "base/text.hpp"
#include "support/runs.hpp"

namespace oomcast::top {
namespace {

report::JobRow glance_of(const std::string& name, double mib_per_s) {
  return report::job_row_of(
      {.identity = {.id = name},
       .report = test::report_of({.verdict = Verdict::leak, .mib_per_s = mib_per_s, .command = name})});
}

TEST(TopScreen, TheChoiceStaysWithItsJobWhenRowsMove) {
  Screen screen;
  screen.show({.jobs = {glance_of("a", 2), glance_of("b", 1)}});
  screen.press(Key::down, {});
  screen.show({.jobs = {glance_of("a", 2), glance_of("b", 3)}});
  EXPECT_THAT(screen.draw({}).at(2).text, ::testing::StartsWith(">b "));
  screen.press(Key::open, {});
  screen.show({.jobs = {glance_of("a", 2)}});
  EXPECT_THAT(screen.draw({}).at(2).text, ::testing::StartsWith("This job has ended"));
}

/// Its recording is not named after the command, as `glance_of`'s is, so no other row holds the command.
report::JobRow job_running(const std::string& command) {
  report::JobRow job = glance_of(command, 1);
  job.run = "20260101-000000-00000000";
  return job;
}

std::string text_of(const std::vector<Line>& lines) {
  std::string text;
  for (const Line& line : lines) text += line.text + "\n";
  return text;
}

TEST(TopScreen, AnOpenedJobsAnswerIsInViewHoweverLongItsCommand) {
  using ::testing::HasSubstr;
  const Canvas canvas{80, 24, false};
  std::string command = "/opt/conda/bin/python /home/me/train.py";
  for (int count = 0; count < 70; ++count) {
    const std::string flag = "--flag" + std::to_string(count) + "=on";
    command += " " + flag;
    Screen screen;
    screen.show({.jobs = {job_running(command)}});
    screen.press(Key::open, canvas);
    ASSERT_THAT(text_of(screen.draw(canvas)), ::testing::AllOf(HasSubstr("Runs out  "), HasSubstr("Why       "),
                                                               HasSubstr("To do     "), HasSubstr("train.py --flag0")));
    screen.press(Key::last, canvas);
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
  screen.show({.jobs = {glance_of("/opt/bin/python /x/zeta.py", 2),
                        glance_of("/usr/" + std::string(1000, 'x') + "/python /x/alpha.py", 1)}});
  screen.sort_by(Order::name);
  const std::vector<Line> lines = screen.draw({});
  EXPECT_THAT(lines.at(2).text, ::testing::HasSubstr("alpha.py"));
  EXPECT_THAT(lines.at(3).text, ::testing::HasSubstr("zeta.py"));
}

TEST(TopScreen, FitsAnySizeAfterAnyKeysWithAnyNames) {
  ASSERT_NE(std::setlocale(LC_CTYPE, "C.UTF-8"), nullptr);
  EXPECT_EQ(cell("训练任务", 6, true), "训练~ ");
  EXPECT_TRUE(rc::check([](const std::vector<std::uint8_t>& keys, const std::string& name, std::uint8_t width,
                           std::uint8_t height, bool has_unicode) {
    const Canvas canvas{width, 1 + (height / 4), has_unicode};
    Snapshot snapshot{.problem = name};
    for (int count = 0; count < height % 7; ++count)
      snapshot.jobs.push_back(glance_of(name + "训练" + std::to_string(count), 1));
    Screen screen;
    screen.show(snapshot);
    for (const std::uint8_t key : keys) {
      screen.press(static_cast<Key>(key % (static_cast<int>(Key::reverse) + 1)), canvas);
      const auto lines = screen.draw(canvas);
      RC_ASSERT(std::ssize(lines) == canvas.height);
      for (const Line& line : lines)
        RC_ASSERT(columns_of(line.text) <= canvas.width && printable(line.text) == line.text);
    }
  }));
  EXPECT_NE(std::setlocale(LC_CTYPE, "C"), nullptr);
}

}  // namespace
}  // namespace oomcast::top
