#include "alerts/queue/incidents.hpp"

#include <gmock/gmock.h>

#include <set>

#include "support/alert_messages.hpp"
#include "support/printers.hpp"

namespace oomcast::alerts {
namespace {

using testing::ElementsAre;

/// The watchers of one job, and a channel that takes each message at once.
struct IncidentsTest : testing::Test {
  Channel channel;
  Incidents incidents;
  Outbox outbox;
  Moment now = test::some_day;
  std::set<std::string> killed;
  std::vector<std::string> sent;
  int count = 0;

  AlertUpdate update(AlertUpdate::Kind kind, Level level, const std::string& run) {
    const AlertMessage message{.id = std::to_string(++count), .level = level, .time = now, .run = run};
    return {kind, "topic", "likeness", test::some_day, message};
  }

  void apply(const AlertUpdate& given) {
    incidents.apply(given, channel, now, outbox);
    pass(1s);
  }
  void forecast(Level level, const std::string& run = "a") { apply(update(AlertUpdate::Kind::forecast, level, run)); }

  void pass(Seconds time) {
    for (const Moment end = now + time; now < end; now += 1s) {
      incidents.review([&](const std::string& run) { return !killed.contains(run); }, channel, now, outbox);
      std::ranges::copy(test::deliver_all(outbox, now), std::back_inserter(sent));
    }
  }
};

TEST_F(IncidentsTest, EachLevelIsSentOnceForAllRanks) {
  for (const Level level : {Level::info, Level::warning, Level::warning, Level::critical}) {
    for (const char* const run : {"a", "b", "c"}) forecast(level, run);
  }
  for (const char* const run : {"a", "b"}) apply(update(AlertUpdate::Kind::ended, Level::resolved, run));
  EXPECT_THAT(sent, ElementsAre("opened warning", "escalated critical"));
  apply(update(AlertUpdate::Kind::ended, Level::resolved, "c"));
  EXPECT_EQ(sent.back(), "ended resolved");
}

TEST_F(IncidentsTest, AChannelGetsNoEndOfAnIncidentBelowItsLevel) {
  channel.min_level = Level::critical;
  forecast(Level::warning);
  forecast(Level::resolved);
  pass(1h);
  apply(update(AlertUpdate::Kind::ended, Level::resolved, "a"));
  EXPECT_THAT(sent, ElementsAre());
}

TEST_F(IncidentsTest, ALeakThatStopsIsResolvedAfterTheSettleTime) {
  forecast(Level::critical);
  forecast(Level::resolved);
  pass(channel.settle_time - 2s);
  EXPECT_THAT(sent, ElementsAre("opened critical"));
  pass(2s);
  EXPECT_THAT(sent, ElementsAre("opened critical", "resolved resolved"));
}

TEST_F(IncidentsTest, AForecastThatFlapsEachMinuteGivesOneMessage) {
  for (int i = 0; i < 300; ++i) {
    forecast(i % 2 == 0 ? Level::critical : Level::info);
    pass(1min);
  }
  EXPECT_THAT(sent, ElementsAre("opened critical"));
}

TEST_F(IncidentsTest, AForecastThatFlapsSlowlySoonGivesNoMoreMessages) {
  for (int i = 0; i < 100; ++i) {
    forecast(i % 2 == 0 ? Level::warning : Level::resolved);
    pass(10min);
  }
  EXPECT_EQ(sent.size(), 7);  // It settles after 2, 4 and 8 minutes, and never after 16.
}

TEST_F(IncidentsTest, AfterALastingFallToWarningTheNextRiseIsSent) {
  forecast(Level::critical);
  forecast(Level::warning);
  pass(3min);
  forecast(Level::critical);
  EXPECT_THAT(sent, ElementsAre("opened critical", "escalated critical"));
}

TEST_F(IncidentsTest, AWaitingMessageGetsTheNewestFiguresAndKeepsItsId) {
  outbox.blocked_until = now + 10min;
  forecast(Level::critical);
  AlertUpdate newer = update(AlertUpdate::Kind::forecast, Level::critical, "a");
  newer.message.figures["eta_s"] = 60;
  apply(newer);
  ASSERT_EQ(outbox.messages.size(), 1);
  EXPECT_EQ(outbox.messages.front().message.id, "1");
  EXPECT_EQ(outbox.messages.front().message.figures.at("eta_s"), 60);
}

TEST_F(IncidentsTest, RanksDieOnceButARestartDiesAgain) {
  apply(update(AlertUpdate::Kind::died, Level::critical, "a"));
  apply(update(AlertUpdate::Kind::died, Level::critical, "b"));
  EXPECT_THAT(sent, ElementsAre("died critical"));
  AlertUpdate restart = update(AlertUpdate::Kind::died, Level::critical, "c");
  restart.run_started = now;
  apply(restart);
  EXPECT_EQ(sent.size(), 2);
}

TEST_F(IncidentsTest, ARankThatOutlivesTheJobDoesNotReopenIt) {
  apply(update(AlertUpdate::Kind::died, Level::critical, "a"));
  forecast(Level::critical, "b");
  apply(update(AlertUpdate::Kind::failed, Level::critical, "b"));
  EXPECT_THAT(sent, ElementsAre("died critical"));
}

TEST_F(IncidentsTest, AnyFailureEndsAnOpenIncidentAsADeathAndIsOtherwiseNotSent) {
  forecast(Level::info);
  apply(update(AlertUpdate::Kind::failed, Level::critical, "a"));
  forecast(Level::warning, "b");
  forecast(Level::resolved, "b");
  apply(update(AlertUpdate::Kind::failed, Level::critical, "b"));
  EXPECT_THAT(sent, ElementsAre("opened warning", "died critical"));
}

TEST_F(IncidentsTest, ACalmRankEndsEachIncidentUnderAnIdOfItsOwn) {
  channel.settle_time = 0s;
  std::set<std::string> ids;
  for (int i = 0; i < 3; ++i) {
    forecast(Level::warning, "b");
    if (i == 0) forecast(Level::info, "a");
    apply(update(AlertUpdate::Kind::ended, Level::resolved, "b"));
    ids.insert(incidents.topics.at("topic").last_message.value().id);
  }
  EXPECT_EQ(sent.size(), 6);
  EXPECT_EQ(ids.size(), 3);
}

TEST_F(IncidentsTest, AJobIsLostWithItsLastWatcher) {
  forecast(Level::critical, "a");
  forecast(Level::critical, "b");
  killed.insert("a");
  pass(1min);
  EXPECT_EQ(sent.size(), 1);
  killed.insert("b");
  pass(3h);
  EXPECT_THAT(sent, ElementsAre("opened critical", "lost critical"));
  EXPECT_TRUE(incidents.topics.empty());
}

TEST_F(IncidentsTest, AnEventThatRecursIsSentEveryTenMinutes) {
  for (int minute = 0; minute < 25; ++minute) {
    apply(update(AlertUpdate::Kind::event, Level::critical, "a"));
    pass(59s);
  }
  EXPECT_EQ(sent.size(), 3);
}

TEST_F(IncidentsTest, AlertmanagerIsRemindedWhileFiringAndForFiveMinutesAfter) {
  channel.service = Service::alertmanager;
  forecast(Level::warning);
  pass(10min);
  apply(update(AlertUpdate::Kind::ended, Level::resolved, "a"));
  pass(1h);
  EXPECT_EQ(std::ranges::count(sent, "opened warning"), 11);
  EXPECT_EQ(std::ranges::count(sent, "ended resolved"), 5);
}

}  // namespace
}  // namespace oomcast::alerts
