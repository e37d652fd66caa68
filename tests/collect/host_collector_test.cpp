#include "collect/host_collector.hpp"

#include "data/tick.hpp"
#include "support/fake_machine.hpp"

namespace oomcast::test {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// oomcast is pid 9. The job, 10 and its worker 11, starts after the collector, in a cgroup of 16 GiB.
class HostCollector : public ::testing::Test {
 protected:
  [[nodiscard]] collect::HostCollector start(std::optional<Bytes> limit = std::nullopt) const {
    machine.put({.pid = 9, .name = "oomcast"});
    machine.join_cgroup_v2(9, "/job");
    machine.cgroup("/job", {{"memory.max", digits(16_GiB)},
                            {"memory.current", digits(6_GiB)},
                            {"memory.events", "oom 0\noom_kill 2"},
                            {"memory.stat", "shmem " + digits(1_GiB)},
                            {"cgroup.procs", "9\n10\n11"}});
    collect::HostCollector collector(machine.files(), {.root = {.pid = 9, .is_launcher = true}, .limit = limit});
    machine.put({.pid = 10, .parent = 9, .anonymous = 3_GiB});
    machine.put({.pid = 11, .parent = 10, .anonymous = 1_GiB, .name = "worker"});
    return collector;
  }

  FakeMachine machine;
};

TEST_F(HostCollector, GivesUsageAndHowHighItCanGo) {
  const Tick seen = start().sample(0s);
  ASSERT_EQ(seen.readings.size(), 1U);
  EXPECT_EQ(seen.readings[0].sample.used, 4_GiB);
  EXPECT_EQ(seen.readings[0].sample.limit, 14_GiB);
  EXPECT_EQ(seen.readings[0].series.labels.at("limit_source"), "cgroup /job");
  EXPECT_EQ(seen.processes.at(1).used, 1_GiB);
}

TEST_F(HostCollector, PutsTheUsersLimitFirst) {
  EXPECT_EQ(start(40_GiB).sample(0s).readings.at(0).sample.limit, 40_GiB);
}

TEST_F(HostCollector, TakesNewSharedMemoryFromACgroupOfItsOwn) {
  auto collector = start();
  machine.cgroup("/job", {{"memory.stat", "shmem " + digits(3_GiB)}});
  EXPECT_EQ(collector.sample(0s).readings.at(0).sample.used, 6_GiB);
}

TEST_F(HostCollector, TakesNoSharedMemoryFromASharedCgroup) {
  auto collector = start();
  machine.put({.pid = 30, .group = 30});
  machine.cgroup("/job", {{"memory.stat", "shmem " + digits(3_GiB)}, {"cgroup.procs", "9\n10\n11\n30"}});
  EXPECT_EQ(collector.sample(0s).readings.at(0).sample.used, 4_GiB);
}

TEST_F(HostCollector, WatchesAddressSpaceWhereItIsLimited) {
  auto collector = start();
  machine.write("/proc/10/limits", "Max stack size  8388608  unlimited  bytes\nMax address space  " + digits(8_GiB) +
                                       "  unlimited  bytes\n");
  const Reading reading = collector.sample(0s).readings.at(1);
  EXPECT_EQ(reading.sample.used, 6_GiB);
  EXPECT_EQ(reading.sample.limit, 8_GiB);
}

TEST_F(HostCollector, NamesTheVictimOfAnOomKillOnce) {
  auto collector = start();
  collector.sample(0s);
  machine.cgroup("/job", {{"memory.events", "oom_kill 3"}});
  EXPECT_THAT(collector.sample(1s).events, IsEmpty());
  machine.end(11);
  EXPECT_THAT(collector.sample(2s).events.at(0).detail,
              HasSubstr("killed worker (pid 11) for lack of memory; it last held 1 GiB"));
  EXPECT_THAT(collector.sample(3s).events, IsEmpty());
}

TEST_F(HostCollector, FindsAnOomKillThatEndedTheJob) {
  auto collector = start();
  collector.sample(0s);
  machine.cgroup("/job", {{"memory.events", "oom_kill 4"}});
  machine.end(10);
  machine.end(11);
  EXPECT_THAT(collector.look_for_oom_kill(1s).value().detail, HasSubstr("pid 10"));
  EXPECT_TRUE(collector.oom_killed_recently(1s));
}

TEST_F(HostCollector, BlamesNeitherAPlainExitNorANeighboursKill) {
  auto collector = start();
  collector.sample(0s);
  machine.cgroup("/job", {{"memory.events", "oom_kill 3"}});
  collector.sample(1s);
  machine.end(11);
  EXPECT_THAT(collector.sample(1min).events, IsEmpty());
  EXPECT_FALSE(collector.oom_killed_recently(1min));
}

}  // namespace
}  // namespace oomcast::test
