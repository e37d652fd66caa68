#include "collect/proc/process_tree.hpp"

#include "support/fake_machine.hpp"

namespace oomcast::test {
namespace {

using collect::ProcessTree;
using ::testing::ElementsAre;

std::vector<int> members(ProcessTree& tree) {
  tree.refresh();
  std::vector<int> pids;
  for (const auto& process : tree.processes()) pids.push_back(process.stat.key.pid);
  return pids;
}

TEST(ProcessTree, HoldsDescendantsButNotSiblingsOrZombies) {
  const FakeMachine machine;
  machine.put({.pid = 10, .name = "a) R (b"});
  machine.put({.pid = 11, .parent = 10});
  machine.put({.pid = 12, .parent = 11});
  machine.put({.pid = 13, .parent = 10, .state = 'Z'});
  machine.put({.pid = 20, .group = 20});
  ProcessTree tree(machine.files(), {.pid = 10});
  EXPECT_THAT(members(tree), ElementsAre(10, 11, 12));
  EXPECT_EQ(tree.processes().front().stat.name, "a) R (b");
}

TEST(ProcessTree, FollowsChildrenWhosePidsHaveWrappedAround) {
  const FakeMachine machine;
  machine.put({.pid = 900});
  machine.put({.pid = 7, .parent = 900, .start = 901});
  machine.put({.pid = 5, .parent = 7, .start = 902});
  ProcessTree tree(machine.files(), {.pid = 900});
  EXPECT_THAT(members(tree), ElementsAre(900, 7, 5));
}

TEST(ProcessTree, KeepsAMemberThatIsOrphaned) {
  const FakeMachine machine;
  machine.put({.pid = 10});
  machine.put({.pid = 11, .parent = 10, .group = 11, .session = 11});
  ProcessTree tree(machine.files(), {.pid = 10});
  tree.refresh();
  machine.put({.pid = 11, .parent = 1, .group = 11, .session = 11});
  EXPECT_THAT(members(tree), ElementsAre(10, 11));
}

TEST(ProcessTree, WithAMarkAdoptsOnlyTheOrphansThatHaveIt) {
  const FakeMachine machine;
  machine.put({.pid = 10, .group = 10, .name = "oomcast"});
  machine.put({.pid = 11, .parent = 10, .group = 10});
  ProcessTree tree(machine.files(), {.pid = 10, .is_launcher = true, .mark = "run-10"});
  tree.refresh();
  machine.put({.pid = 15, .parent = 1, .group = 15, .session = 15});
  machine.write("/proc/15/environ", "OOMCAST_PROBE=run-10,0");
  machine.put({.pid = 16, .parent = 15, .group = 15, .session = 15});
  machine.put({.pid = 17, .parent = 1, .group = 10, .name = "of another job"});
  EXPECT_THAT(members(tree), ElementsAre(11, 15, 16));
}

TEST(ProcessTree, AdoptsAnOrphanOfItsGroupButNotTheRestOfAPipeline) {
  const FakeMachine machine;
  machine.put({.pid = 5, .group = 5, .name = "bash"});
  machine.put({.pid = 10, .parent = 5, .group = 10});
  machine.put({.pid = 11, .parent = 5, .group = 10, .name = "tee"});
  ProcessTree tree(machine.files(), {.pid = 10});
  tree.refresh();
  machine.put({.pid = 15, .parent = 1, .group = 10});
  machine.put({.pid = 16, .parent = 1, .group = 16});
  EXPECT_THAT(members(tree), ElementsAre(10, 15));
}

TEST(ProcessTree, IsNotFooledByAReusedPid) {
  const FakeMachine machine;
  machine.put({.pid = 10});
  machine.put({.pid = 11, .parent = 10});
  ProcessTree tree(machine.files(), {.pid = 10});
  tree.refresh();
  machine.put({.pid = 11, .parent = 1, .group = 11, .start = 5000});
  EXPECT_THAT(members(tree), ElementsAre(10));
}

TEST(ProcessTree, LeavesOutOomcastItself) {
  const FakeMachine machine;
  machine.put({.pid = 10, .name = "oomcast"});
  machine.put({.pid = 11, .parent = 10, .name = "oomcast-watch"});
  machine.put({.pid = 12, .parent = 11, .name = "oomcast-nvml"});
  machine.put({.pid = 13, .parent = 10});
  ProcessTree tree(machine.files(), {.pid = 10, .is_launcher = true, .excluded = {11}});
  EXPECT_THAT(members(tree), ElementsAre(13));
  EXPECT_THAT(tree.outsiders(), ElementsAre(1));
}

}  // namespace
}  // namespace oomcast::test
