#include "collect/proc/machine.hpp"
#include "support/fake_machine.hpp"

namespace oomcast::collect {
namespace {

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
