#include "base/text.hpp"
#include "doctor/examples.hpp"
#include "support/draws.hpp"

namespace oomcast::doctor {
namespace {

class HostChecks : public testing::Test, public ExampleNode {};

TEST_F(HostChecks, SharedMemoryMayBeSmallFullOrMissing) {
  facts.host.dev_shm = {64_MiB, 64_MiB};
  EXPECT_THAT(result_of("host.shm"), has_status("warning", "--shm-size"));
  facts.host.dev_shm = {8_GiB, 10_MiB};
  EXPECT_THAT(result_of("host.shm"), has_status("warning", "dead jobs"));
  facts.host.dev_shm = Volume();
  EXPECT_THAT(result_of("host.shm"), has_status("ok", "no limit"));
  facts.host.dev_shm.reset();
  EXPECT_THAT(result_of("host.shm"), has_status("warning", "missing"));
}

TEST_F(HostChecks, LittleHeadroomAndALimitOnTheAddressSpaceAreWarnings) {
  facts.host.memory.value().headroom = 1_GiB;
  EXPECT_THAT(result_of("host.memory"), has_status("warning", "set by the cgroup"));
  facts.host.address_space.soft = 1U << 31U;
  EXPECT_THAT(result_of("host.memory"), has_status("warning", "\nulimit -v unlimited"));
}

TEST_F(HostChecks, DescriptorsAreRaisedOnlyAsFarAsTheHardLimit) {
  facts.host.descriptors = {1024, 8192};
  EXPECT_THAT(result_of("host.descriptors"), has_status("warning", "\nulimit -Sn 8192"));
  facts.host.descriptors = {1024, 1024};
  EXPECT_THAT(result_of("host.descriptors"), has_status("warning", "hard limit"));
}

TEST_F(HostChecks, WhatOomcastCannotSeeIsReported) {
  facts.host.has_cgroup = false;
  facts.host.in_pid_namespace = true;
  facts.installation.can_write_home = false;
  python().is_free_threaded = true;
  EXPECT_THAT(result_of("oomcast.host"), has_status("warning", "--limit"));
  EXPECT_THAT(result_of("oomcast.gpu"), has_status("warning", "--pid=host"));
  EXPECT_THAT(result_of("oomcast.recordings"), has_status("warning", "OOMCAST_HOME"));
  EXPECT_THAT(result_of("oomcast.python"), has_status("warning", "no line of Python"));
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
