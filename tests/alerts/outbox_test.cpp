#include "alerts/queue/outbox.hpp"

#include <gmock/gmock.h>

#include "alerts/queue/channel_state.hpp"
#include "support/alert_messages.hpp"
#include "support/printers.hpp"
#include "support/scratch.hpp"

namespace oomcast::alerts {
namespace {

using test::deliver_all;
using test::some_day;
using testing::ElementsAre;
using testing::HasSubstr;

AlertMessage message_of(const std::string& id, Stage stage, Level level, const std::string& incident = "one") {
  return {.id = id, .incident = incident, .stage = stage, .level = level};
}

void fail_next(Outbox& outbox, Moment now, SendResult::Status result = SendResult::Status::failed, Seconds wait = 0s) {
  outbox.record_result(outbox.take("", {}, now).value().message.id, {result, "no", wait}, now);
}

TEST(Outbox, BacksOffUpToAMinute) {
  Outbox outbox;
  outbox.post(message_of("1", Stage::opened, Level::critical), some_day);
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

TEST(Outbox, ANewMessageSkipsOurBackoffButNotTheServicesBlock) {
  Outbox outbox;
  outbox.post(message_of("1", Stage::opened, Level::critical), some_day);
  fail_next(outbox, some_day);
  outbox.post(message_of("2", Stage::event, Level::critical), some_day);
  fail_next(outbox, some_day, SendResult::Status::failed, 10min);
  outbox.post(message_of("3", Stage::died, Level::critical), some_day);
  outbox.reset_retries();
  EXPECT_TRUE(deliver_all(outbox, some_day + 599s).empty());
  EXPECT_EQ(deliver_all(outbox, some_day + 600s).size(), 3);
}

TEST(Outbox, AStaleWarningIsSupersededButACriticalNever) {
  const auto sent_after = [](Seconds outage) {
    Outbox outbox;
    outbox.post(message_of("1", Stage::opened, Level::warning), some_day);
    outbox.post(message_of("2", Stage::opened, Level::warning, "other"), some_day);
    outbox.post(message_of("3", Stage::escalated, Level::critical), some_day);
    outbox.post(message_of("4", Stage::died, Level::critical), some_day);
    return deliver_all(outbox, some_day + outage);
  };
  EXPECT_THAT(sent_after(1s), ElementsAre("opened warning", "escalated critical", "died critical", "opened warning"));
  EXPECT_THAT(sent_after(1h), ElementsAre("escalated critical", "died critical", "opened warning"));
}

TEST(Outbox, ARefusedMessageDoesNotDelayTheRest) {
  Outbox outbox;
  outbox.post(message_of("1", Stage::opened, Level::critical), some_day);
  outbox.post(message_of("2", Stage::died, Level::critical), some_day);
  fail_next(outbox, some_day, SendResult::Status::refused);
  EXPECT_THAT(deliver_all(outbox, some_day), ElementsAre("died critical"));
  EXPECT_EQ(outbox.undelivered(), 1);
  outbox.reset_retries();
  EXPECT_TRUE(outbox.take("", {}, some_day).value().message.is_outdated);
}

TEST(Outbox, ARefusedMessageIsRetriedBeforeTheNextOfItsIncident) {
  Outbox outbox;
  outbox.post(message_of("1", Stage::opened, Level::critical), some_day);
  fail_next(outbox, some_day, SendResult::Status::refused);
  outbox.post(message_of("2", Stage::died, Level::critical), some_day);
  EXPECT_THAT(deliver_all(outbox, some_day), ElementsAre("opened critical", "died critical"));
}

TEST(Outbox, MessagesThatAlwaysFailDoNotStarveOtherIncidents) {
  Outbox outbox;
  for (const char* const id : {"bad", "worse"})
    outbox.post(message_of(id, Stage::opened, Level::critical, id), some_day);
  outbox.post(message_of("good", Stage::opened, Level::warning), some_day);
  fail_next(outbox, some_day);
  fail_next(outbox, some_day + 1min);
  EXPECT_EQ(outbox.take("", {}, some_day + 2min).value().message.id, "good");
}

TEST(Outbox, ASenderSendsOnlyItsOwnMessagesAndKeepsAnIncidentsOrder) {
  Outbox outbox;
  outbox.messages = {{.message = message_of("1", Stage::opened, Level::critical), .owner = "a"},
                     {.message = message_of("2", Stage::died, Level::critical), .owner = "b"},
                     {.message = message_of("3", Stage::opened, Level::info, "other"), .owner = "b"}};
  EXPECT_EQ(outbox.take("b", {}, some_day).value().message.id, "3");
  outbox.record_result("3", {}, some_day);
  EXPECT_FALSE(outbox.take("b", {}, some_day));
  outbox.record_result("1", {}, some_day);
  EXPECT_EQ(outbox.take("b", {}, some_day).value().message.id, "2");
}

/// The shortest time that `count` + 1 attempts span, when a storm of events is sent as fast as the outbox allows.
Seconds shortest_span(Service service, std::size_t count) {
  Outbox outbox;
  for (int i = 0; i < 150; ++i) outbox.post(message_of(std::to_string(i), Stage::event, Level::critical), some_day);
  const auto limits = rate_limits_of(service);
  std::vector<Moment> times;
  for (Moment now = some_day; outbox.undelivered() > 0; times.push_back(now)) {
    now = std::max(now, outbox.due("", limits).value());
    outbox.prune(now);
    outbox.record_result(outbox.take("", limits, now).value().message.id, {}, now);
  }
  Seconds shortest = Seconds::max();
  for (std::size_t i = count; i < times.size(); ++i) shortest = std::min(shortest, times[i] - times[i - count]);
  return shortest;
}

TEST(Outbox, NoWindowHoldsMoreAttemptsThanTheServiceAllows) {
  EXPECT_GT(shortest_span(Service::feishu, 5), 1s);
  EXPECT_GT(shortest_span(Service::feishu, 100), 1min);
  EXPECT_GT(shortest_span(Service::slack, 1), 1s);
  EXPECT_GT(shortest_span(Service::dingtalk, 20), 1min);
  EXPECT_GT(shortest_span(Service::wecom, 20), 1min);
  EXPECT_EQ(shortest_span(Service::webhook, 149), 0s);
}

TEST(Outbox, WhenFullItDropsTheLeastUrgentAndSaysSo) {
  Outbox outbox;
  outbox.post(message_of("first", Stage::opened, Level::critical), some_day);
  for (std::size_t i = 0; i < Outbox::most_messages + 4; ++i)
    outbox.post(message_of(std::to_string(i), Stage::event, Level::warning), some_day);
  EXPECT_EQ(outbox.prune(some_day), 5);
  EXPECT_EQ(outbox.messages.front().message.id, "first");
  EXPECT_EQ(outbox.prune(some_day + Outbox::longest_wait + 1s), Outbox::most_messages);
}

TEST(Outbox, AClockThatIsSetBackDoesNotSilenceIt) {
  Outbox outbox;
  outbox.post(message_of("1", Stage::opened, Level::critical), some_day);
  fail_next(outbox, some_day);
  outbox.prune(some_day - 8h);
  EXPECT_EQ(deliver_all(outbox, some_day - 8h + 1min).size(), 1);
}

TEST(ChannelStateFile, Version1OpensWhole) {
  const ChannelState state = read_channel_state(TEST_DATA "/outbox-version-1.json");
  ASSERT_EQ(state.outbox.messages.size(), 1);
  const QueuedMessage& waiting = state.outbox.messages.front();
  EXPECT_TRUE(waiting.failed_at);
  EXPECT_EQ(waiting.message.level, Level::critical);
  EXPECT_EQ(waiting.message.figures.at("limit_bytes"), 4.0 * (1U << 30U));
  EXPECT_EQ(waiting.message.findings.at(0).file, "train.py");
  EXPECT_THAT(waiting.message.chinese.headline, HasSubstr("主机内存"));
  const Topic& topic = state.incidents.topics.begin()->second;
  EXPECT_EQ(topic.last_message.value().id, waiting.message.id);
  EXPECT_THAT(topic.watchers.at(waiting.message.run).lost_message.english.headline, HasSubstr("fate is unknown"));
}

TEST(ChannelStateFile, ItsNameIsPartOfTheFormat) {
  EXPECT_EQ((Channel{.service = Service::slack, .url = "https://me:word@chat.example/hook"}.id()),
            "slack-4cd298f4283b");
}

TEST(ChannelStateFile, ALaterVersionOrDamageIsRefused) {
  const test::Scratch scratch;
  const auto refusal = [&](std::string_view content) {
    scratch.write("outbox.json", content);
    return test::refusal_of([&] { read_channel_state(scratch.path("outbox.json")); });
  };
  EXPECT_THAT(refusal(R"({"format": "oomcast-outbox", "version": 2})"), HasSubstr("upgrade oomcast"));
  EXPECT_THAT(refusal(R"({"format": "oomcast-outbox", "version": 1, "outbox": []})"), HasSubstr("is damaged"));
}

TEST(ChannelStateFile, TwoSendersShareTheStateAndNoticeWhenTheOtherEnds) {
  const test::Scratch scratch;
  ChannelStateFile one(scratch.root(), "channel", "node", "run-1");
  {
    ChannelStateFile two(scratch.root(), "channel", "node", "run-2");
    two.change(
        [](ChannelState& state) { state.outbox.post(message_of("1", Stage::opened, Level::critical), some_day); });
    one.change([&](ChannelState&) { EXPECT_TRUE(one.is_watched("run-2")); });
  }
  one.change([&](ChannelState&) { EXPECT_FALSE(one.is_watched("run-2")); });
  EXPECT_EQ(one.state().outbox.undelivered(), 1);
}

TEST(ChannelStateFile, AHostThatMayBeAliveKeepsItsMessagesAndANoticeSaysSo) {
  const test::Scratch scratch;
  ChannelStateFile(scratch.root(), "channel", "old-pod", "run-1").change([](ChannelState& state) {
    state.outbox.post(message_of("1", Stage::opened, Level::critical), some_day);
    state.incidents.topics["topic"].watchers["run-1"] = {};
  });
  ChannelStateFile file(scratch.root(), "channel", "new-pod", "run-2");
  EXPECT_FALSE(file.adopt_orphans(std::chrono::system_clock::now()));
  EXPECT_THAT(file.take_problems(), ElementsAre(HasSubstr("alerts wait in another host's outbox")));
  EXPECT_TRUE(file.adopt_orphans(std::chrono::system_clock::now() + 3min));
  EXPECT_EQ(file.state().outbox.undelivered(), 1);
}

}  // namespace
}  // namespace oomcast::alerts
