#include "doctor/examples.hpp"
#include "doctor/gather/gather.hpp"
#include "support/draws.hpp"
#include "support/fake_machine.hpp"

namespace oomcast::doctor {
namespace {

class NcclChecks : public testing::Test, public ExampleNode {
 protected:
  std::string with_interfaces(const std::string& list) {
    facts.variables["NCCL_SOCKET_IFNAME"] = list;
    return result_of("nccl.interfaces");
  }
};

TEST_F(NcclChecks, AListHoldsPrefixesWholeNamesOrExclusions) {
  EXPECT_THAT(result_of("nccl.interfaces"), has_status("ok", "selects eth0 ->"));
  EXPECT_THAT(with_interfaces("ens,eth"), has_status("ok", "selects eth0 ->"));
  EXPECT_THAT(with_interfaces("^lo,eth"), has_status("ok", "selects docker0 ->"));
  EXPECT_THAT(with_interfaces("=eth"), has_status("error", "\nexport NCCL_SOCKET_IFNAME='=eth0'"));
  EXPECT_THAT(with_interfaces("eth1"), has_status("error", "that are up (lo, docker0, eth0)"));
}

TEST_F(NcclChecks, EachInterfaceIsSelectedByAListOrByItsOpposite) {
  EXPECT_TRUE(rc::check([&] {
    facts.network.interfaces = {{test::any_word("ab0"), true}};
    const std::string list = test::any_of({"", "="}) + test::any_word("ab0,");
    return with_interfaces(list).starts_with("ok") != with_interfaces("^" + list).starts_with("ok");
  }));
}

TEST_F(NcclChecks, ALocalInterfaceServesOneNodeOnly) {
  EXPECT_THAT(with_interfaces("lo"), has_status("ok"));
  facts.variables["SLURM_NNODES"] = "2";
  EXPECT_THAT(with_interfaces("lo"), has_status("error", "several nodes"));
  EXPECT_THAT(with_interfaces("^lo"), has_status("warning", "docker0"));
  facts.variables = {{"WORLD_SIZE", "16"}, {"LOCAL_WORLD_SIZE", "8"}};
  EXPECT_THAT(with_interfaces("lo"), has_status("error", "several nodes"));
}

TEST_F(NcclChecks, GlooTakesNoPrefix) {
  facts.variables["GLOO_SOCKET_IFNAME"] = "eth";
  EXPECT_THAT(result_of("nccl.interfaces"), has_status("error", "\nexport GLOO_SOCKET_IFNAME=eth0"));
}

TEST_F(NcclChecks, InfinibandMustBeChosenAllowedAndAbleToLockMemory) {
  facts.network.ports = {{"mlx5_0", 1, true}, {"mlx5_1", 1, false}};
  EXPECT_THAT(result_of("nccl.infiniband"), has_status("ok", "mlx5_0:1"));
  facts.host.locked_memory.soft = 65536;
  EXPECT_THAT(result_of("nccl.infiniband"), has_status("warning", "\nulimit -l unlimited"));
  facts.variables["NCCL_IB_HCA"] = "mlx5_1,mlx5_0:2";
  EXPECT_THAT(result_of("nccl.infiniband"), has_status("warning", "\nexport NCCL_IB_HCA='=mlx5_0:1'"));
  facts.variables["NCCL_IB_DISABLE"] = "1";
  EXPECT_THAT(result_of("nccl.infiniband"), has_status("warning", "leaves mlx5_0:1 unused"));
}

TEST_F(NcclChecks, SlowSettingsCountOnlyWithSeveralGpus) {
  facts.variables = {{"NCCL_P2P_DISABLE", "0"}, {"NCCL_DEBUG", "INFO"}};
  EXPECT_THAT(result_of("nccl.scaling"), has_status("ok", "DistributedDataParallel"));
  facts.variables = {{"NCCL_P2P_DISABLE", "1"}, {"NCCL_DEBUG", "trace"}};
  EXPECT_THAT(result_of("nccl.scaling"), has_status("warning", "\nunset NCCL_P2P_DISABLE\nunset NCCL_DEBUG"));
  facts.variables["CUDA_VISIBLE_DEVICES"] = "0";
  EXPECT_THAT(result_of("nccl.scaling"), has_status("skipped"));
}

TEST_F(NcclChecks, NodesShouldUseTheFastestLink) {
  facts.variables = {{"NNODES", "2"}, {"NCCL_SOCKET_IFNAME", "eno"}};
  facts.network.interfaces.push_back({"eno1", true, 1000});
  EXPECT_THAT(result_of("nccl.scaling"), has_status("warning", "eno1 at 1 Gb/s, though eth0 is faster"));
  facts.network.interfaces = {{"eno1", true, 1000}};
  EXPECT_THAT(result_of("nccl.scaling"), has_status("warning", "no_sync()"));
}

TEST(NcclFiles, TheEnvironmentBeatsTheUsersFileWhichBeatsTheSystems) {
  const test::FakeMachine machine;
  EXPECT_TRUE(rc::check([&] {
    const std::string value = test::any_word("ab=^,:");
    machine.write("/home/u/.nccl.conf", "# NCCL_C=comment\nNCCL_A=user\nPATH=x\n\nNCCL_B=" + value);
    machine.write("/etc/nccl.conf", "NCCL_B=system\nNCCL_C=system\nNCCL_D\n");
    return with_nccl_files(machine.files(), {{"HOME", "/home/u"}, {"NCCL_A", "own"}}) ==
           collect::Environment{{"HOME", "/home/u"}, {"NCCL_A", "own"}, {"NCCL_B", value}, {"NCCL_C", "system"}};
  }));
}

TEST(NcclFiles, PortsAreReadFromSysfs) {
  const test::FakeMachine machine;
  machine.write("/sys/class/infiniband/mlx5_0/ports/1/state", "4: ACTIVE\n");
  machine.write("/sys/class/infiniband/mlx5_0/ports/2/state", "1: DOWN\n");
  EXPECT_THAT(read_network(machine.files()).ports,
              testing::ElementsAre(testing::FieldsAre("mlx5_0", 1, true), testing::FieldsAre("mlx5_0", 2, false)));
}

}  // namespace
}  // namespace oomcast::doctor
