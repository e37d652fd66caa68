#include "base/files.hpp"
#include "store/model_store.hpp"
#include "store/profile_store.hpp"
#include "support/printers.hpp"
#include "support/scratch.hpp"

namespace oomcast::test {
namespace {

using store::ProfileStore;

/// tests/data/profile-version-1.json holds this.
Profile full_profile() {
  const MemoryPattern periodic{90s, 3_GiB, 4_GiB, 10min, {1_GiB, 2_GiB}, {2_GiB, 4_GiB}};
  return {"python 训练.py", {{"", {{"job", periodic}}}, {"A100", {{"gpu", {1s, 1_GiB, 1_GiB, {}, {1_GiB}, {1_GiB}}}}}}};
}

TEST(ProfileStore, WritesVersion1AndOpensItWhole) {
  const Scratch home;
  const ProfileStore shelf(home.root());
  for (const RunPattern& run : full_profile().runs) shelf.add(full_profile().job, run);
  const auto path = shelf.path_of(full_profile().job);
  EXPECT_EQ(path.filename(), "8b74b8fae0fa.json");
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms(0600));
  EXPECT_EQ(ProfileStore::read(path), full_profile());
  EXPECT_EQ(ProfileStore::read(TEST_DATA "/profile-version-1.json"), full_profile());
}

TEST(ProfileStore, KeepsTheLatestRunsOfEachGpuModel) {
  const Scratch home;
  const ProfileStore shelf(home.root());
  shelf.add("job", full_profile().runs[1]);
  RunPattern run = full_profile().runs[0];
  for (int i = 1; i <= 7; ++i) {
    run.memory["job"].peak = i * 1_GiB;
    shelf.add("job", run);
  }
  const auto runs = ProfileStore::read(shelf.path_of("job")).runs;
  ASSERT_EQ(runs.size(), 1 + ProfileStore::most_runs);
  EXPECT_EQ(runs[0].gpu_model, "A100");
  EXPECT_EQ(runs[1].memory.at("job").peak, 3_GiB);
}

TEST(ProfileStore, NeverWritesOverWhatItCannotRead) {
  const Scratch home;
  const ProfileStore shelf(home.root());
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
    replace_file(shelf.path_of("job"), content);
    EXPECT_THAT(refusal_of([&] { shelf.add("job", {}); }), ::testing::HasSubstr(reason));
    EXPECT_EQ(read_file(shelf.path_of("job"), content.size()), content);
  }
}

TEST(ModelFolder, OpensRolesOfVersion1Whole) {
  const Scratch home;
  const store::ModelFolder shelf(home.root());
  EXPECT_EQ(shelf.roles(), store::ModelRoles());
  home.write("models/roles.json", read_file(TEST_DATA "/roles-version-1.json", 4096));
  const store::ModelRoles roles{
      "0123456789ab", "cdef01234567", "cdef01234567", {"built-in", "89abcdef0123"}, "20260314-093000-000abcde"};
  EXPECT_EQ(shelf.roles(), roles);
  shelf.set_roles(roles);
  EXPECT_EQ(shelf.roles(), roles);
}

TEST(ModelFolder, LetsOneTuningInAtATime) {
  const Scratch home;
  const store::ModelFolder shelf(home.root());
  Descriptor first = shelf.lock_for_tuning();
  EXPECT_TRUE(first);
  EXPECT_FALSE(shelf.lock_for_tuning());
  first.reset();
  EXPECT_TRUE(shelf.lock_for_tuning());
}

}  // namespace
}  // namespace oomcast::test
