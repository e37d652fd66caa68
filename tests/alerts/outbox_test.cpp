#include "alerts/queue/outbox.hpp"

#include <gmock/gmock.h>

#include "alerts/queue/channel_state.hpp"
#include "support/bulletins.hpp"
#include "support/printers.hpp"
#include "support/scratch.hpp"

namespace oomcast::alerts {
namespace {

using test::deliver_all;
using test::some_day;
using testing::ElementsAre;
using testing::HasSubstr;

AlertMessage letter(const std::string& id, Stage stage, Level level, const std::string& incident = "one") {
  return {.id = id, .incident = incident, .stage = stage, .level = level};
}

void fail_next(Outbox& outbox, Moment now, Outcome::Result result = Outcome::Result::failed, Seconds wait = 0s) {
  outbox.settle(outbox.take("", {}, now).value().bulletin.id, {result, "no", wait}, now);
}

TEST(Outbox, BacksOffUpToAMinute) {
  Outbox outbox;
  outbox.post(letter("1", Stage::opened, Level::critical), some_day);
  Moment now = some_day;
  for (const Seconds longest : {1s, 2s, 4s, 8s, 16s, 32s, 60s, 60s}) {
    fail_next(outbox, now);
    const Seconds wait = outbox.due("", {}).value() - now;
    EXPECT_LE(wait.count(), longest.count());
    EXPECT_GE(wait.count(), 0.74 * longest.count());
    EXPECT_FALSE(outbox.take("", {}, now + 0.99 * wait));
    now = outbox.due("", {}).value();
  }
  EXPECT_THAT(deliver_all(outbox, now), ElementsAre("opened critical"));
}

TEST(Outbox, NewsCutsOurBackoffShortButNotTheServicesBlock) {
  Outbox outbox;
  outbox.post(letter("1", Stage::opened, Level::critical), some_day);
  fail_next(outbox, some_day);
  outbox.post(letter("2", Stage::event, Level::critical), some_day);
  fail_next(outbox, some_day, Outcome::Result::failed, 10min);
  outbox.post(letter("3", Stage::died, Level::critical), some_day);
  outbox.try_afresh();
  EXPECT_TRUE(deliver_all(outbox, some_day + 599s).empty());
  EXPECT_EQ(deliver_all(outbox, some_day + 600s).size(), 3);
}

TEST(Outbox, AStaleWarningGivesWayButACriticalNever) {
  const auto sent_after = [](Seconds outage) {
    Outbox outbox;
    outbox.post(letter("1", Stage::opened, Level::warning), some_day);
    outbox.post(letter("2", Stage::opened, Level::warning, "other"), some_day);
    outbox.post(letter("3", Stage::escalated, Level::critical), some_day);
    outbox.post(letter("4", Stage::died, Level::critical), some_day);
    return deliver_all(outbox, some_day + outage);
  };
  EXPECT_THAT(sent_after(1s), ElementsAre("opened warning", "escalated critical", "died critical", "opened warning"));
  EXPECT_THAT(sent_after(1h), ElementsAre("escalated critical", "died critical", "opened warning"));
}

TEST(Outbox, ARefusedLetterDoesNotHoldUpTheRest) {
  Outbox outbox;
  outbox.post(letter("1", Stage::opened, Level::critical), some_day);
  outbox.post(letter("2", Stage::died, Level::critical), some_day);
  fail_next(outbox, some_day, Outcome::Result::refused);
  EXPECT_THAT(deliver_all(outbox, some_day), ElementsAre("died critical"));
  EXPECT_EQ(outbox.undelivered(), 1);
  outbox.try_afresh();
  EXPECT_TRUE(outbox.take("", {}, some_day).value().bulletin.is_overtaken);
}

TEST(Outbox, ARefusedLetterGetsAnotherChanceBeforeTheNextOfItsThread) {
  Outbox outbox;
  outbox.post(letter("1", Stage::opened, Level::critical), some_day);
  fail_next(outbox, some_day, Outcome::Result::refused);
  outbox.post(letter("2", Stage::died, Level::critical), some_day);
  EXPECT_THAT(deliver_all(outbox, some_day), ElementsAre("opened critical", "died critical"));
}

TEST(Outbox, LettersThatAlwaysFailDoNotStarveOtherThreads) {
  Outbox outbox;
  for (const char* const id : {"bad", "worse"}) outbox.post(letter(id, Stage::opened, Level::critical, id), some_day);
  outbox.post(letter("good", Stage::opened, Level::warning), some_day);
  fail_next(outbox, some_day);
  fail_next(outbox, some_day + 1min);
  EXPECT_EQ(outbox.take("", {}, some_day + 2min).value().bulletin.id, "good");
}

TEST(Outbox, ACourierSendsOnlyItsOwnAndWaitsItsTurnInAThread) {
  Outbox outbox;
  outbox.letters = {{.bulletin = letter("1", Stage::opened, Level::critical), .carrier = "a"},
                    {.bulletin = letter("2", Stage::died, Level::critical), .carrier = "b"},
                    {.bulletin = letter("3", Stage::opened, Level::info, "other"), .carrier = "b"}};
  EXPECT_EQ(outbox.take("b", {}, some_day).value().bulletin.id, "3");
  outbox.settle("3", {}, some_day);
  EXPECT_FALSE(outbox.take("b", {}, some_day));
  outbox.settle("1", {}, some_day);
  EXPECT_EQ(outbox.take("b", {}, some_day).value().bulletin.id, "2");
}

TEST(Outbox, NoWindowHoldsMoreAttemptsThanTheServiceAllows) {
  Outbox outbox;
  for (int i = 0; i < 150; ++i) outbox.post(letter(std::to_string(i), Stage::event, Level::critical), some_day);
  const auto rates = rates_of(Service::feishu);
  std::vector<Moment> times;
  for (Moment now = some_day; outbox.undelivered() > 0; times.push_back(now)) {
    now = std::max(now, outbox.due("", rates).value());
    outbox.tidy(now);
    outbox.settle(outbox.take("", rates, now).value().bulletin.id, {}, now);
  }
  for (std::size_t i = 5; i < times.size(); ++i) EXPECT_GT((times[i] - times[i - 5]).count(), 1);
  for (std::size_t i = 100; i < times.size(); ++i) EXPECT_GT((times[i] - times[i - 100]).count(), 60);
}

TEST(Outbox, WhenFullItDropsTheLeastUrgentAndSaysSo) {
  Outbox outbox;
  outbox.post(letter("first", Stage::opened, Level::critical), some_day);
  for (std::size_t i = 0; i < Outbox::most_letters + 4; ++i)
    outbox.post(letter(std::to_string(i), Stage::event, Level::warning), some_day);
  EXPECT_EQ(outbox.tidy(some_day), 5);
  EXPECT_EQ(outbox.letters.front().bulletin.id, "first");
  EXPECT_EQ(outbox.tidy(some_day + Outbox::longest_wait + 1s), Outbox::most_letters);
}

TEST(Outbox, AClockThatIsPutBackDoesNotSilenceIt) {
  Outbox outbox;
  outbox.post(letter("1", Stage::opened, Level::critical), some_day);
  fail_next(outbox, some_day);
  outbox.tidy(some_day - 8h);
  EXPECT_EQ(deliver_all(outbox, some_day - 8h + 1min).size(), 1);
}

TEST(ChannelStateFile, Version1OpensWhole) {
  const ChannelState mail = read_mail(TEST_DATA "/outbox-version-1.json");
  ASSERT_EQ(mail.outbox.letters.size(), 1);
  const QueuedMessage& waiting = mail.outbox.letters.front();
  EXPECT_TRUE(waiting.failed_at);
  EXPECT_EQ(waiting.bulletin.level, Level::critical);
  EXPECT_EQ(waiting.bulletin.figures.at("limit_bytes"), 4.0 * (1U << 30U));
  EXPECT_EQ(waiting.bulletin.suspects.at(0).file, "train.py");
  EXPECT_THAT(waiting.bulletin.chinese.headline, HasSubstr("主机内存"));
  const Topic& topic = mail.incidents.topics.begin()->second;
  EXPECT_EQ(topic.told.value().id, waiting.bulletin.id);
  EXPECT_THAT(topic.voices.at(waiting.bulletin.run).will.english.headline, HasSubstr("fate is unknown"));
}

TEST(ChannelStateFile, ItsNameIsPartOfTheFormat) {
  EXPECT_EQ((Channel{.service = Service::slack, .url = "https://me:word@chat.example/hook"}.id()),
            "slack-4cd298f4283b");
}

TEST(ChannelStateFile, ALaterVersionOrDamageIsRefused) {
  const test::Scratch scratch;
  const auto refusal = [&](std::string_view content) {
    scratch.write("mail.json", content);
    return test::refusal_of([&] { read_mail(scratch.path("mail.json")); });
  };
  EXPECT_THAT(refusal(R"({"format": "oomcast-outbox", "version": 2})"), HasSubstr("upgrade oomcast"));
  EXPECT_THAT(refusal(R"({"format": "oomcast-outbox", "version": 1, "outbox": []})"), HasSubstr("is damaged"));
}

TEST(ChannelStateFile, TwoCouriersShareTheMailAndSeeEachOtherGo) {
  const test::Scratch scratch;
  ChannelStateFile one(scratch.root(), "channel", "node", "run-1");
  {
    ChannelStateFile two(scratch.root(), "channel", "node", "run-2");
    two.change([](ChannelState& mail) { mail.outbox.post(letter("1", Stage::opened, Level::critical), some_day); });
    one.change([&](ChannelState&) { EXPECT_TRUE(one.is_watched("run-2")); });
  }
  one.change([&](ChannelState&) { EXPECT_FALSE(one.is_watched("run-2")); });
  EXPECT_EQ(one.mail().outbox.undelivered(), 1);
}

TEST(ChannelStateFile, AHostThatMayBeAliveKeepsItsMailAndThatIsSaid) {
  const test::Scratch scratch;
  ChannelStateFile(scratch.root(), "channel", "old-pod", "run-1").change([](ChannelState& mail) {
    mail.outbox.post(letter("1", Stage::opened, Level::critical), some_day);
    mail.incidents.topics["topic"].voices["run-1"] = {};
  });
  ChannelStateFile file(scratch.root(), "channel", "new-pod", "run-2");
  EXPECT_FALSE(file.adopt_orphans(std::chrono::system_clock::now()));
  EXPECT_THAT(file.take_problems(), ElementsAre(HasSubstr("alerts wait in another host's outbox")));
  EXPECT_TRUE(file.adopt_orphans(std::chrono::system_clock::now() + 3min));
  EXPECT_EQ(file.mail().outbox.undelivered(), 1);
}

}  // namespace
}  // namespace oomcast::alerts
