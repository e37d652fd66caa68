#include "alerts/compose/composer.hpp"

#include <gmock/gmock.h>

#include <csignal>

#include "base/text.hpp"
#include "report/words/findings.hpp"
#include "support/alert_messages.hpp"
#include "support/printers.hpp"
#include "support/series.hpp"

namespace oomcast::alerts {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

AlertComposer new_composer() {
  return {{.run = {.id = "run", .host = "node7", .pid = 42},
           .job = "python train.py",
           .is_recorded = true,
           .origin = test::some_day},
          "topic"};
}

Alert leak_alert(Level level, Seconds left) {
  return {.level = level,
          .forecast = {.verdict = Verdict::leak,
                       .growth = 8_MiB / 1s,
                       .time_left = TimeLeft{left, 0.8 * left, 1.2 * left},
                       .steps = StepForecast{120, 3, 16_MiB, 410}},
          .used = 48_GiB,
          .limit = 64_GiB};
}

Finding decord_finding() {
  return {.cause = Cause::native_leak,
          .share = 0.9,
          .place = Frame{.function = "__getitem__", .file = "/src/dataset.py", .line = 56},
          .library = "libdecord.so",
          .advice = {{AdviceId::decord_audio}, {AdviceId::extract_frames}}};
}

std::vector<AlertUpdate::Kind> endings(AlertComposer composer, JobExit exit, Report seen = {}, Seconds duration = 10s) {
  std::vector<AlertUpdate::Kind> kinds;
  seen.run = {.duration = duration, .state = RunState::finished, .exit = exit};
  for (const AlertUpdate& update : composer.conclude(seen)) kinds.push_back(update.kind);
  return kinds;
}

TEST(AlertComposer, AWarningHasAllThatIsNeededToAct) {
  const AlertMessage message =
      new_composer().update_for({.id = "job"_id}, leak_alert(Level::warning, 30min), {decord_finding()}, {}).message;
  EXPECT_EQ(message.english.headline, "host memory runs out in about 30 min (24-36 min)");
  EXPECT_THAT(message.english.lines,
              ElementsAre("Job: python train.py", "Host: node7, pid 42", StartsWith("Time: 2023-11-1"),
                          "Use: 48 GiB of 64 GiB (75%), +8 MiB/s", StartsWith("Forecast: 55 GiB in 15 min, full at "),
                          "Steps: +16 MiB per step since step 3; now at step 120, full at step 410",
                          "Cause: native leak, 90% of the growth", "  at dataset.py:56 __getitem__ > libdecord.so",
                          "What to do:", StartsWith("1. Save a checkpoint before "), StartsWith("2. decord 0.6.0"),
                          StartsWith("3. Meanwhile"), "Report: on node7, run: oomcast report run"));
  EXPECT_EQ(message.chinese.headline, "主机内存约 30 分钟后耗尽（24-36 分钟）");
  EXPECT_EQ(message.chinese.lines.size(), message.english.lines.size());
  for (const auto& [name, value] : message.figures) EXPECT_THAT(figure_names, Contains(name));
}

TEST(AlertComposer, AllAdviceIsInChineseAndKeepsTheNamesOfSettings) {
  for (std::size_t i = 0; i < names<AdviceId>.size(); ++i) {
    const Advice advice{static_cast<AdviceId>(i), {"first_argument", "second_argument"}};
    const std::string english = report::describe(advice);
    const std::string chinese = report::describe(advice, {Language::zh});
    EXPECT_THAT(chinese, HasSubstr("。"));
    for (std::string_view word : words(english, " ,:\n")) {
      if (word.ends_with('.')) word.remove_suffix(1);
      if (word.find_first_of("_=(") == std::string_view::npos) continue;
      EXPECT_THAT(chinese, HasSubstr(std::string(word)));
    }
  }
}

TEST(AlertComposer, TheMostUrgentGpuRepresentsAll) {
  AlertComposer composer = new_composer();
  composer.update_for({"gpu0"_id}, leak_alert(Level::warning, 40min), {}, {});
  composer.update_for({"gpu1"_id}, leak_alert(Level::critical, 10min), {}, Event{.detail = "sent SIGUSR1"});
  const AlertMessage message = composer.update_for({"gpu2"_id}, {.level = Level::resolved}, {}, {}).message;
  EXPECT_EQ(message.level, Level::critical);
  EXPECT_EQ(message.resource, "gpu1");
  EXPECT_THAT(message.english.lines, Contains("Also in danger: GPU 0 memory"));
  EXPECT_THAT(message.english.lines, Contains(HasSubstr("sent SIGUSR1")));
}

TEST(AlertComposer, OnlyAFailureForLackOfMemoryIsADeath) {
  using enum AlertUpdate::Kind;
  AlertComposer composer = new_composer();
  EXPECT_THAT(endings(composer, {.code = 1}), ElementsAre());
  EXPECT_THAT(endings(composer, {.signal = SIGKILL, .oom_killed = true}), ElementsAre(died));
  composer.update_for({.id = "job"_id}, leak_alert(Level::warning, 30min), {}, {});
  EXPECT_THAT(endings(composer, {.code = 1}), ElementsAre(failed));
  composer.update_for({.id = "job"_id}, leak_alert(Level::critical, 1min), {}, {});
  const Report critical{.resources = {{.alerts = {leak_alert(Level::critical, 1min)}}}};
  EXPECT_THAT(endings(composer, {.code = 1}, critical), ElementsAre(died));
  EXPECT_THAT(endings(composer, {.code = 0}, critical), ElementsAre(ended));
  EXPECT_THAT(endings(composer, {.signal = SIGTERM}, critical), ElementsAre(failed));
  EXPECT_THAT(endings(composer, {.signal = SIGINT}, critical), ElementsAre(ended));
}

TEST(AlertComposer, AGpuErrorThatTheJobOutlivesIsAnEvent) {
  AlertComposer composer = new_composer();
  const Report seen{.events = {{.time = 9s, .kind = EventKind::gpu_oom}}};
  composer.defer(seen.events[0]);
  EXPECT_THAT(endings(composer, {.code = 1}, seen), ElementsAre(AlertUpdate::Kind::died));
  EXPECT_THAT(endings(composer, {.code = 0}, seen), ElementsAre(AlertUpdate::Kind::event));
  EXPECT_THAT(endings(composer, {.code = 1}, seen, 1h), ElementsAre(AlertUpdate::Kind::event));
}

std::string topic_of(const std::string& command, const collect::Environment& environment = {},
                     const std::optional<std::string>& name = {}) {
  return job_topic(command, name, "/folder", environment);
}

TEST(JobTopic, RanksShareIt) {
  EXPECT_EQ(topic_of("train --local_rank=0"), topic_of("train --local_rank 7", {{"RANK", "7"}}));
  EXPECT_EQ(topic_of("train", {{"RANK", "0"}}), topic_of("train", {{"RANK", "1"}, {"CUDA_VISIBLE_DEVICES", "1"}}));
  EXPECT_EQ(topic_of("train --gpu 0", {{"RANK", "0"}}, "name"), topic_of("train --gpu 1", {{"RANK", "1"}}, "name"));
}

TEST(JobTopic, TheJobsOfASweepDoNot) {
  EXPECT_NE(topic_of("train --rank 0 --lora-rank 8"), topic_of("train --rank 0 --lora-rank 4"));
  EXPECT_NE(topic_of("train --lr 1", {}, "name"), topic_of("train --lr 2", {}, "name"));
  EXPECT_NE(topic_of("train", {{"SLURM_PROCID", "0"}}), topic_of("train", {{"SLURM_PROCID", "0"}, {"SEED", "1"}}));
  EXPECT_NE(topic_of("train", {{"RANK", "0"}}), topic_of("train", {{"RANK", "0"}, {"MASTER_PORT", "1"}}));
  EXPECT_NE(topic_of("train"), job_topic("train", {}, "/other", {}));
}

TEST(Composer, NamesANeighbourAndNoLineOfTheJob) {
  AlertComposer composer = new_composer();
  Alert alert = leak_alert(Level::critical, 10min);
  alert.reason = Reason::neighbour;
  const auto update = [&] {
    return composer.update_for({host_memory}, alert, {decord_finding()}, std::nullopt).message;
  };
  EXPECT_THAT(update().english.headline, testing::EndsWith("because of processes outside the job"));
  alert.neighbour = {77, "java"};
  const AlertMessage message = update();
  EXPECT_EQ(message.reason, Reason::neighbour);
  EXPECT_THAT(message.english.lines, Contains("Cause: java (pid 77) outside the job, +8 MiB/s"));
  EXPECT_THAT(message.chinese.headline, HasSubstr("任务之外的进程 java（pid 77）"));
  EXPECT_TRUE(message.findings.empty());

  const Report killed{.run = oomcast::Run{.state = RunState::finished, .exit = {.signal = SIGKILL, .oom_killed = true}},
                      .findings = {decord_finding()}};
  const AlertMessage death = composer.conclude(killed).at(0).message;
  EXPECT_THAT(death.english.lines, Contains(StartsWith("Cause: java")));
  EXPECT_TRUE(death.findings.empty());
}

}  // namespace
}  // namespace oomcast::alerts
