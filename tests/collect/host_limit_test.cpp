#include "collect/cgroup/cgroup.hpp"
#include "collect/slurm/slurm.hpp"
#include "support/fake_machine.hpp"

namespace oomcast::test {
namespace {

collect::HostLimit tightest(const FakeMachine& machine, const collect::Environment& environment = {},
                            Bytes used = Bytes()) {
  return collect::tightest_limit(machine.files(), collect::Cgroup::of(machine.files(), 10), environment,
                                 [&] { return used; })
      .value();
}

void join_cgroup_v1(const FakeMachine& machine, const std::string& mounted_root, const std::string& group) {
  machine.write("/proc/self/mountinfo",
                "29 1 0:25 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n30 1 0:26 / /sys/fs/cgroup/cpu rw - "
                "cgroup cgroup rw,cpu\n"
                "31 1 0:27 " +
                    mounted_root + " /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n");
  machine.write("/proc/10/cgroup", "5:cpu:/\n4:memory:" + group + "\n0::/\n");
}

TEST(HostLimit, IsTheMachineWithoutACgroup) {
  const FakeMachine machine;
  machine.memory(64_GiB, 20_GiB, 8_GiB);
  EXPECT_EQ(tightest(machine).headroom, 28_GiB);
  EXPECT_EQ(tightest(machine).source, "the machine, with swap");
}

TEST(HostLimit, CountsPageCacheAsFreeButNotSharedMemory) {
  const FakeMachine machine;
  machine.join_cgroup_v2(10, "/job");
  machine.cgroup("/job", {{"memory.max", digits(16_GiB)},
                          {"memory.high", "max"},
                          {"memory.current", digits(16_GiB)},
                          {"memory.stat",
                           fmt::format("file {}\nshmem {}\ninactive_file {}\nactive_file {}\nslab_reclaimable {}",
                                       digits(10_GiB), digits(3_GiB), digits(5_GiB), digits(2_GiB), digits(1_GiB))}});
  EXPECT_EQ(tightest(machine).headroom, 8_GiB);
  EXPECT_EQ(tightest(machine).source, "cgroup /job");
}

TEST(HostLimit, IsTheAncestorWithTheLeastHeadroom) {
  const FakeMachine machine;
  machine.join_cgroup_v2(10, "/pod/container/task");
  machine.cgroup("/pod/container", {{"memory.max", digits(16_GiB)}, {"memory.current", digits(4_GiB)}});
  machine.cgroup("/pod", {{"memory.max", digits(32_GiB)}, {"memory.current", digits(30_GiB)}});
  EXPECT_EQ(tightest(machine).source, "cgroup /pod");
  machine.memory(64_GiB, 1_GiB);
  EXPECT_EQ(tightest(machine).source, "the machine");
}

TEST(HostLimit, CountsThrottlingAndTheSwapThatIsAllowed) {
  const FakeMachine machine;
  machine.memory(64_GiB, 60_GiB, 8_GiB);
  machine.join_cgroup_v2(10, "/a/b");
  machine.cgroup("/a/b",
                 {{"memory.max", digits(16_GiB)}, {"memory.high", digits(10_GiB)}, {"memory.current", digits(4_GiB)}});
  machine.cgroup("/a", {{"memory.swap.max", digits(3_GiB)}, {"memory.swap.current", digits(1_GiB)}});
  EXPECT_EQ(tightest(machine).headroom, 8_GiB);
  EXPECT_EQ(tightest(machine).source, "cgroup /a/b, memory.high");
}

TEST(HostLimit, ReadsVersion1WithItsSwapLimit) {
  const FakeMachine machine;
  machine.memory(64_GiB, 60_GiB, 8_GiB);
  join_cgroup_v1(machine, "/", "/slurm/job_7/step_0");
  machine.cgroup("/memory/slurm/job_7/step_0", {{"memory.limit_in_bytes", "9223372036854771712"}});
  machine.cgroup("/memory/slurm/job_7",
                 {{"memory.limit_in_bytes", digits(16_GiB)},
                  {"memory.usage_in_bytes", digits(15_GiB)},
                  {"memory.memsw.usage_in_bytes", digits(16_GiB)},
                  {"memory.stat", fmt::format("inactive_file 1\nhierarchical_memsw_limit {}\ntotal_inactive_file {}",
                                              digits(18_GiB), digits(5_GiB))}});
  EXPECT_EQ(tightest(machine).headroom, 7_GiB);
  EXPECT_EQ(tightest(machine).source, "cgroup /slurm/job_7");
}

TEST(HostLimit, SeesAVersion1LimitAboveTheContainer) {
  const FakeMachine machine;
  join_cgroup_v1(machine, "/docker/abc", "/docker/abc");
  machine.cgroup("/memory", {{"memory.limit_in_bytes", "9223372036854771712"},
                             {"memory.usage_in_bytes", digits(1_GiB)},
                             {"memory.stat", "hierarchical_memory_limit " + digits(4_GiB)}});
  EXPECT_EQ(tightest(machine).headroom, 3_GiB);
}

TEST(HostLimit, IsSlurmsAllocationIfNoCgroupEnforcesIt) {
  const FakeMachine machine;
  const collect::Environment job{{"SLURM_MEM_PER_NODE", "8192"}};
  machine.join_cgroup_v2(10, "/slurm");
  machine.cgroup("/slurm", {{"memory.max", digits(60_GiB)}, {"memory.current", digits(1_GiB)}});
  EXPECT_EQ(tightest(machine, job, 3_GiB).headroom, 5_GiB);
  EXPECT_EQ(tightest(machine, job).source, "Slurm's allocation");
  machine.cgroup("/slurm", {{"memory.max", digits(10_GiB)}});
  EXPECT_EQ(tightest(machine, job).source, "cgroup /slurm");
}

TEST(Slurm, ReadsEachWayOfAskingForMemory) {
  EXPECT_EQ(collect::slurm_node_memory({{"SLURM_MEM_PER_CPU", "1024"}, {"SLURM_CPUS_ON_NODE", "6"}}), 6_GiB);
  EXPECT_EQ(collect::slurm_node_memory({{"SLURM_MEM_PER_GPU", "2048"}, {"SLURM_GPUS_ON_NODE", "2"}}), 4_GiB);
  EXPECT_EQ(collect::slurm_node_memory({{"SLURM_MEM_PER_NODE", "0"}}), std::nullopt);
}

TEST(Slurm, OtherTasksOfTheJobShareItsAllocation) {
  const FakeMachine machine;
  for (const auto& [pid, job] : {std::pair(20, 7), {21, 7}, {22, 7}, {30, 8}}) {
    machine.put({.pid = pid, .anonymous = 1_GiB, .forked_from = pid == 22 ? 21 : 0});
    machine.write(fmt::format("/proc/{}/environ", pid), fmt::format("A=b{}SLURM_JOB_ID={}", '\0', job));
  }
  EXPECT_EQ(collect::SlurmSiblings(machine.files(), {{"SLURM_JOB_ID", "7"}}).usage({1, 20, 21, 22, 30}), 2_GiB);
}

}  // namespace
}  // namespace oomcast::test
