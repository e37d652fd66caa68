#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/files.hpp"
#include "store/history_store.hpp"
#include "store/model_store.hpp"
#include "store/profile_store.hpp"
#include "support/damage.hpp"
#include "support/models.hpp"
#include "support/printers.hpp"
#include "support/scratch.hpp"
#include "support/series.hpp"
#include "support/trace.hpp"

namespace oomcast::store {
namespace {

using test::refusal_of;
using test::Scratch;

/// tests/data/profile-version-1.json holds this.
Profile full_profile() {
  const MemoryPattern periodic{90s, 3_GiB, 4_GiB, 10min, {1_GiB, 2_GiB}, {2_GiB, 4_GiB}};
  return {"python 训练.py", {{"", {{"job", periodic}}}, {"A100", {{"gpu", {1s, 1_GiB, 1_GiB, {}, {1_GiB}, {1_GiB}}}}}}};
}

TEST(ProfileStore, WritesVersion1AndOpensItWhole) {
  const Scratch home;
  const ProfileStore profiles(home.root());
  Profile written = full_profile();
  written.project = "/home/user/a";
  for (const RunPattern& run : written.runs) profiles.add(written.project, written.job, run);
  const auto path = profiles.path_of(written.project, written.job);
  EXPECT_EQ(path.filename(), "6542c83488e7.json");
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms(0600));
  EXPECT_EQ(ProfileStore::read(path), written);
  EXPECT_EQ(ProfileStore::read(TEST_DATA "/profile-version-1.json"), full_profile());
}

TEST(ProfileStore, KeepsTheLatestRunsOfEachGpuModel) {
  const Scratch home;
  const ProfileStore profiles(home.root());
  profiles.add("/home/user/a", "job", full_profile().runs[1]);
  RunPattern run = full_profile().runs[0];
  for (int i = 1; i <= 7; ++i) {
    run.memory["job"].peak = i * 1_GiB;
    profiles.add("/home/user/a", "job", run);
  }
  const auto runs = ProfileStore::read(profiles.path_of("/home/user/a", "job")).runs;
  ASSERT_EQ(runs.size(), 1 + ProfileStore::most_runs);
  EXPECT_EQ(runs[0].gpu_model, "A100");
  EXPECT_EQ(runs[1].memory.at("job").peak, 3_GiB);
}

TEST(ProfileStore, NeverWritesOverWhatItCannotRead) {
  const Scratch home;
  const ProfileStore profiles(home.root());
  const std::string whole = read_file(TEST_DATA "/profile-version-1.json", 4096);
  const auto with = [&](std::string_view from, std::string_view to) {
    return std::string(whole).replace(whole.find(from), from.size(), to);
  };
  for (const auto& [content, reason] : std::vector<std::pair<std::string, std::string>>{
           {whole.substr(0, 100), "is damaged"},
           {with("[1073741824]", "[]"), "is damaged"},
           {with("600.0", "-600.0"), "is damaged"},
           {std::string(100'000, '['), "is damaged"},
           {with(R"("version":1)", R"("version":2)"), "upgrade oomcast"}}) {
    replace_file(profiles.path_of("/home/user/a", "job"), content);
    EXPECT_THAT(refusal_of([&] { profiles.add("/home/user/a", "job", {}); }), ::testing::HasSubstr(reason));
    EXPECT_EQ(read_file(profiles.path_of("/home/user/a", "job"), content.size()), content);
  }
}

TEST(ModelStore, OpensRolesOfVersion1Whole) {
  const Scratch home;
  const ModelStore models(home.root());
  EXPECT_EQ(models.roles(), ModelRoles());
  home.write("models/roles.json", read_file(TEST_DATA "/roles-version-1.json", 4096));
  const ModelRoles roles{
      "0123456789ab", "cdef01234567", "cdef01234567", {"built-in", "89abcdef0123"}, "20260314-093000-000abcde"};
  EXPECT_EQ(models.roles(), roles);
  models.set_roles(roles);
  EXPECT_EQ(models.roles(), roles);
}

TEST(ModelStore, LetsOneTuningInAtATime) {
  const Scratch home;
  const ModelStore models(home.root());
  Descriptor first = models.lock_for_tuning();
  EXPECT_TRUE(first);
  EXPECT_FALSE(models.lock_for_tuning());
  first.reset();
  EXPECT_TRUE(models.lock_for_tuning());
}

std::string history_of_version_1() { return read_file(TEST_DATA "/history-version-1.history", 1U << 20U); }

/// The file holds the first 100 minutes of this trace, with the built-in model.
test::Trace saved_leak() { return test::Trace(8_GiB, 30s).ramp(15_GiB, 2h); }

TEST(History, OfVersion1ContinuesLikeAnUnbrokenRun) {
  const SavedState saved = decode_history(history_of_version_1()).value();
  EXPECT_EQ(saved.launch_id, "boot 10 20");
  const forecast::Options options{.model = test::built_in_model()};
  forecast::Tracker resumed(options);
  resumed.restore(saved.series);
  const test::Trace leak = saved_leak();
  for (Sample sample : std::span(leak.samples()).subspan(200)) {
    sample.limit = 16_GiB;
    resumed.observe({.id = "job"_id}, sample);
  }
  const Resource after = resumed.resources().at(0);
  const Resource unbroken = test::replay_with(options, leak, 16_GiB);
  EXPECT_EQ(after.points, unbroken.points);
  EXPECT_EQ(after.alerts.front().time, saved.series.at(0).active_alert.value().time);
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
  StateWriter writer(home.root(), "node");
  writer.save("job", {}, 1_MiB);
  writer.save("job", {}, Bytes(1));
  ASSERT_TRUE(writer.worker().wait(1min));
  EXPECT_EQ(writer.size(), Bytes());
}

TEST(HistoryStore, BelongsToOneAgentAndDropsTheHistoriesOfUnknownJobs) {
  const test::Scratch home;
  std::optional<HistoryStore> histories(std::in_place, home.root(), "node");
  for (const char* const job : {"../../a", "b"}) histories->write(job, {job}, 1_MiB);
  EXPECT_THROW(HistoryStore(home.root(), "node"), std::runtime_error);
  histories.emplace(home.root(), "node").keep_only({"../../a"});
  EXPECT_EQ(HistoryStore::read(histories->folder(), "../../a").value().launch_id, "../../a");
  EXPECT_FALSE(HistoryStore::read(histories->folder(), "b"));
}

}  // namespace
}  // namespace oomcast::store
