#include "collect/proc/memory_shares.hpp"

#include "collect/proc/process_tree.hpp"
#include "support/fake_machine.hpp"

namespace oomcast::test {
namespace {

/// A parent of 900 MiB. Every walk costs 10 ms.
class MemoryShares : public ::testing::Test {
 protected:
  MemoryShares() { machine.put({.pid = 10, .anonymous = 900_MiB}); }

  void fork_two_workers() const {
    for (const int pid : {11, 12}) machine.put({.pid = pid, .parent = 10, .anonymous = 900_MiB, .forked_from = 10});
    for (const int pid : {10, 11, 12}) machine.rollup(pid, 900_MiB, Bytes(), 300_MiB);
  }

  /// The job's anonymous memory a second later, with `share` of a core for walks.
  Bytes next_total(double share = 1) {
    tree.refresh();
    budget.earn(1s, share);
    division = shares.update(now += 1s, tree.processes(), budget);
    return division.anonymous;
  }

  FakeMachine machine;
  collect::ProcessTree tree{machine.files(), {.pid = 10}};
  collect::MemoryShares shares{machine.files()};
  Seconds cpu{};
  collect::CpuBudget budget{[this] { return cpu += 10ms; }};
  collect::MemoryShares::Division division;
  Seconds now{};
};

TEST_F(MemoryShares, NeedsNoWalkForProcessesThatWereSpawned) {
  machine.put({.pid = 11, .parent = 10, .anonymous = 50_MiB});
  EXPECT_EQ(next_total(), 950_MiB);
  EXPECT_EQ(cpu, 0s);
}

TEST_F(MemoryShares, CountsInheritedPagesOnceFromTheFirstSample) {
  fork_two_workers();
  EXPECT_EQ(next_total(), 900_MiB);
  EXPECT_EQ(next_total(), 900_MiB);
}

TEST_F(MemoryShares, SeesCopyOnWriteThoughRssIsFlat) {
  fork_two_workers();
  next_total();
  machine.rollup(10, 900_MiB, Bytes(), 350_MiB);
  machine.rollup(11, 900_MiB, 300_MiB, 500_MiB);
  machine.rollup(12, 900_MiB, Bytes(), 350_MiB);
  EXPECT_EQ(next_total(), 1200_MiB);
  EXPECT_EQ(division.found_by_walks, 300_MiB);
}

TEST_F(MemoryShares, CountsWhatOnlyTheWorkersStillShare) {
  fork_two_workers();
  next_total();
  machine.rollup(10, 900_MiB, 300_MiB, 500_MiB);
  for (const int pid : {11, 12}) machine.rollup(pid, 900_MiB, Bytes(), 350_MiB);
  EXPECT_EQ(next_total(), 1200_MiB);
}

TEST_F(MemoryShares, FollowsTheCountersAndExitsBetweenWalks) {
  fork_two_workers();
  next_total(0);
  machine.put({.pid = 11, .parent = 10, .anonymous = 940_MiB, .forked_from = 10});
  EXPECT_EQ(next_total(0), 940_MiB);
  machine.end(11);
  EXPECT_EQ(next_total(0), 900_MiB);
}

TEST_F(MemoryShares, ChargesAWorkerInFullWhenItsParentIsGone) {
  fork_two_workers();
  next_total(0);
  machine.end(10);
  EXPECT_EQ(next_total(0), 900_MiB);
}

TEST_F(MemoryShares, StaysWithinItsBudget) {
  fork_two_workers();
  for (int second = 0; second < 100; ++second) next_total(0.001);
  const double walks = cpu / 20ms;  // The clock is read twice for each.
  EXPECT_NEAR(walks, 10, 1.5);
}

TEST_F(MemoryShares, CountsASharedMappingOnce) {
  machine.put({.pid = 10, .shared = 400_MiB});
  machine.put({.pid = 11, .parent = 10, .shared = 500_MiB});
  machine.rollup(10, 100_MiB, 100_MiB, 100_MiB, 250_MiB);
  machine.rollup(11, 100_MiB, 100_MiB, 100_MiB, 350_MiB);
  next_total();
  EXPECT_EQ(division.shared, 600_MiB);
}

TEST_F(MemoryShares, ReportsWhenWalksAreDenied) {
  machine.put({.pid = 11, .parent = 10, .anonymous = 900_MiB, .forked_from = 10});
  EXPECT_EQ(next_total(), 900_MiB);
  EXPECT_TRUE(shares.denied());
}

}  // namespace
}  // namespace oomcast::test
