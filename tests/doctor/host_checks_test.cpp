#include "base/text.hpp"
#include "doctor/examples.hpp"
#include "support/draws.hpp"

namespace oomcast::doctor {
namespace {

class HostChecks : public testing::Test, public ExampleNode {};

TEST_F(HostChecks, SharedMemoryMayBeSmallFullOrMissing) {
  facts.host.dev_shm = {64_MiB, 64_MiB};
  EXPECT_THAT(says("host.shm"), verdict("warning", "--shm-size"));
  facts.host.dev_shm = {8_GiB, 10_MiB};
  EXPECT_THAT(says("host.shm"), verdict("warning", "dead jobs"));
  facts.host.dev_shm = Volume();
  EXPECT_THAT(says("host.shm"), verdict("ok", "no limit"));
  facts.host.dev_shm.reset();
  EXPECT_THAT(says("host.shm"), verdict("warning", "missing"));
}

TEST_F(HostChecks, LittleHeadroomAndALimitOnTheAddressSpaceAreWarnings) {
  facts.host.memory.value().headroom = 1_GiB;
  EXPECT_THAT(says("host.memory"), verdict("warning", "set by the cgroup"));
  facts.host.address_space.soft = 1U << 31U;
  EXPECT_THAT(says("host.memory"), verdict("warning", "\nulimit -v unlimited"));
}

TEST_F(HostChecks, DescriptorsAreRaisedOnlyAsFarAsTheHardLimit) {
  facts.host.descriptors = {1024, 8192};
  EXPECT_THAT(says("host.descriptors"), verdict("warning", "\nulimit -Sn 8192"));
  facts.host.descriptors = {1024, 1024};
  EXPECT_THAT(says("host.descriptors"), verdict("warning", "hard limit"));
}

TEST_F(HostChecks, WhatOomcastCannotSeeIsSaid) {
  facts.host.has_cgroup = false;
  facts.host.in_pid_namespace = true;
  facts.installation.can_write_home = false;
  python().is_free_threaded = true;
  EXPECT_THAT(says("oomcast.host"), verdict("warning", "--limit"));
  EXPECT_THAT(says("oomcast.gpu"), verdict("warning", "--pid=host"));
  EXPECT_THAT(says("oomcast.recordings"), verdict("warning", "OOMCAST_HOME"));
  EXPECT_THAT(says("oomcast.python"), verdict("warning", "no line of Python"));
}

TEST_F(HostChecks, WhateverTheVariablesHoldEachCheckIsSafeToPrint) {
  EXPECT_TRUE(rc::check([&](const std::string& value) {
    for (const char* name : {"CUDA_VISIBLE_DEVICES", "NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME", "NCCL_IB_HCA"})
      facts.variables[name] = value;
    return std::ranges::all_of(checks(), [](const Check& check) {
      return !check.detail.empty() && printable(check.detail + check.advice) == check.detail + check.advice;
    });
  }));
}

}  // namespace
}  // namespace oomcast::doctor
