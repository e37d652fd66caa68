#include "collect/proc/machine.hpp"
#include "support/fake_machine.hpp"

namespace oomcast::collect {
namespace {

TEST(MemoryMap, SeparatesHeapsFromOtherMappings) {
  const test::FakeMachine machine;
  EXPECT_FALSE(read_mapped_sizes(machine.files(), 1));
  machine.write("/proc/1/maps",
                "55d000000000-55d000100000 rw-p 00001000 08:01 77    /usr/bin/python3\n"
                "55d001000000-55d001200000 rw-p 00000000 00:00 0     [heap]\n"
                "7f0004000000-7f0004100000 rw-p 00000000 00:00 0 \n"
                "7f0004100000-7f0008000000 ---p 00000000 00:00 0 \n"
                "7f0009001000-7f0009501000 rw-p 00000000 00:00 0 \n"
                "7f000a000000-7f000a100000 rw-s 00000000 00:01 9     /dev/zero (deleted)\n");
  const auto sizes = read_mapped_sizes(machine.files(), 1).value();
  EXPECT_EQ(sizes.heap, 3_MiB);
  EXPECT_EQ(sizes.anonymous, 5_MiB);
}

TEST(MemoryMap, VisitsEachMatchingLineOnce) {
  const test::FakeMachine machine;
  machine.write("/proc/1/maps", "0-1 r--p 0 08:01 7  /lib/lib/a b\n1-2 r--p 0 00:00 0\n2-3 r--p 0 08:01 8  /lib/c");
  std::vector<std::string> names;
  for_each_mapping(machine.files(), 1, "/lib", [&](const MapEntry& entry) { names.emplace_back(entry.name); });
  EXPECT_THAT(names, ::testing::ElementsAre("/lib/lib/a b", "/lib/c"));
}

TEST(SignalHandlers, AreReadFromTheMask) {
  const test::FakeMachine machine;
  machine.write("/proc/1/status", "SigIgn:\t0000000000000001\nSigCgt:\t8000000000000200\n");
  EXPECT_TRUE(has_signal_handler(machine.files(), 1, 10) && has_signal_handler(machine.files(), 1, 64));
  EXPECT_FALSE(has_signal_handler(machine.files(), 1, 1) || has_signal_handler(machine.files(), 2, 10));
}

TEST(MachineFacts, HoldOnlyKnownVariablesAndLoadedPackages) {
  const test::FakeMachine machine;
  machine.write("/etc/os-release", "NAME=x\nPRETTY_NAME=\"Debian 12\"\n");
  EXPECT_EQ(describe_machine(machine.files(), {{"HF_TOKEN", "secret"}, {"MALLOC_ARENA_MAX", "2"}}),
            (Labels{{"system", "Debian 12"}, {"memory", "64 GiB"}, {"MALLOC_ARENA_MAX", "2"}}));
  machine.write("/proc/1/maps", "0-1 r-xp 0 08:01 7   /env/site-packages/torch/lib/libc10.so\n");
  for (const std::string name : {"torch-2.9.0", "torchvision-0.24.0", "numpy-2.3.0"})
    machine.write("/env/site-packages/" + name + ".dist-info/METADATA", "");
  EXPECT_EQ(describe_process(machine.files(), 1), (Labels{{"torch", "2.9.0"}}));
}

TEST(Certificates, AreFoundWhereTheUserOrTheDistributionKeepsThem) {
  const test::FakeMachine machine;
  EXPECT_EQ(find_certificates(machine.files(), {}), std::nullopt);
  machine.write("/etc/pki/tls/certs/ca-bundle.crt", "x");
  machine.write("/home/ca.pem", "x");
  EXPECT_EQ(find_certificates(machine.files(), {}), "/etc/pki/tls/certs/ca-bundle.crt");
  EXPECT_EQ(find_certificates(machine.files(), {{"SSL_CERT_FILE", "/home/ca.pem"}}), "/home/ca.pem");
}

}  // namespace
}  // namespace oomcast::collect
