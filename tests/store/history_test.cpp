#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "agent/state_writer.hpp"
#include "base/files.hpp"
#include "store/history_store.hpp"
#include "support/damage.hpp"
#include "support/models.hpp"
#include "support/scratch.hpp"
#include "support/series.hpp"
#include "support/trace.hpp"

namespace oomcast::store {
namespace {

std::string history_of_version_1() { return read_file(TEST_DATA "/history-version-1.history", 1U << 20U); }

/// The file holds the first 100 minutes of this, with the built-in model.
test::Trace remembered_leak() { return test::Trace(8_GiB, 30s).ramp(15_GiB, 2h); }

TEST(History, Version1GoesOnAsIfNothingHadHappened) {
  const SavedState saved = decode_history(history_of_version_1()).value();
  EXPECT_EQ(saved.incarnation, "boot 10 20");
  const forecast::Options options{.model = test::built_in_model()};
  forecast::Tracker resumed(options);
  resumed.restore(saved.series);
  const test::Trace leak = remembered_leak();
  for (Sample sample : std::span(leak.samples()).subspan(200)) {
    sample.limit = 16_GiB;
    resumed.observe({.id = "job"_id}, sample);
  }
  const Resource after = resumed.resources().at(0);
  const Resource unbroken = test::replay_with(options, leak, 16_GiB);
  EXPECT_EQ(after.points, unbroken.points);
  EXPECT_EQ(after.alerts.front().time, saved.series.at(0).standing.value().time);
  EXPECT_EQ(after.level(), unbroken.level());
  EXPECT_NEAR(after.forecast.time_left.value().expected / unbroken.forecast.time_left.value().expected, 1, 0.01);
  EXPECT_EQ(encode_history(decode_history(encode_history(saved)).value()), encode_history(saved));
}

RC_GTEST_PROP(History, DamageIsAlwaysNoticed, ()) {
  const std::string whole = history_of_version_1();
  const std::string content = test::damaged(whole);
  RC_ASSERT(decode_history(content).has_value() == (content == whole));
}

TEST(History, OfAnUnknownSeriesCountsAsDamaged) {
  const SeriesId unknown{.type = SeriesType::shm, .pid = 1};
  EXPECT_FALSE(decode_history(encode_history({.series = {{{unknown}}}})));
}

TEST(StateWriter, CountsNoHistoryThatWasRemovedForItsSize) {
  const test::Scratch home;
  agent::StateWriter writer(home.root(), "node");
  writer.save("job", {}, 1_MiB);
  writer.save("job", {}, Bytes(1));
  ASSERT_TRUE(writer.worker().wait(1min));
  EXPECT_EQ(writer.size(), Bytes());
}

TEST(HistoryStore, BelongsToOneAgentAndDropsWhatNoJobClaims) {
  const test::Scratch home;
  std::optional<HistoryStore> shelf(std::in_place, home.root(), "node");
  for (const char* const job : {"../../a", "b"}) shelf->write(job, {job}, 1_MiB);
  EXPECT_THROW(HistoryStore(home.root(), "node"), std::runtime_error);
  shelf.emplace(home.root(), "node").keep_only({"../../a"});
  EXPECT_EQ(HistoryStore::read(shelf->folder(), "../../a").value().incarnation, "../../a");
  EXPECT_FALSE(HistoryStore::read(shelf->folder(), "b"));
}

}  // namespace
}  // namespace oomcast::store
