#include "cluster/http/listener.hpp"

#include <gmock/gmock.h>

namespace oomcast::http {
namespace {

Access access_with(std::map<std::string, std::string> headers, const std::string& in_query = "") {
  return AccessPolicy{{"GPU-07"}, "abc", "own"}.access_for({"/", std::move(headers), in_query});
}

TEST(AccessPolicy, AdmitsOnlyAddressesAndItsOwnNames) {
  for (const char* const host : {"10.0.0.7:9763", "[fe80::1]:9763", "[::1]", "gpu-07:9763", "LOCALHOST", "127.0.0.1"})
    EXPECT_EQ(access_with({{"host", host}}), Access::figures) << host;
  for (const char* const host : {"", ":9763", "9763", "a.example", "127.0.0.1.a.example", "localhost, a.example",
                                 "gpu-07.a.example", "localhost:x", "localhost@a.example"})
    EXPECT_EQ(access_with({{"host", host}}), Access::none) << host;
  EXPECT_EQ(access_with({}), Access::none);
}

TEST(AccessPolicy, ShowsAllOnlyForAToken) {
  for (const std::string token : {"abc", "own"}) {
    EXPECT_EQ(access_with({{"host", "gpu-07"}, {"authorization", "Bearer " + token}}), Access::all);
    EXPECT_EQ(access_with({{"host", "localhost"}}, token), Access::all);
  }
  for (const char* const wrong : {"Bearer ", "Bearer ab", "Bearer abcabc", "Bearer ABC", "Basic abc", "abc"})
    EXPECT_EQ(access_with({{"host", "localhost"}, {"authorization", wrong}}), Access::figures) << wrong;
  EXPECT_EQ(access_with({{"host", "localhost"}}, "ow"), Access::figures);
  EXPECT_EQ(AccessPolicy().access_for({"/", {{"host", "localhost"}, {"authorization", "Bearer "}}}), Access::figures);
  EXPECT_NE(new_token(), new_token());
}

TEST(Address, IsOnLoopbackUnlessItNamesAHost) {
  EXPECT_EQ(Address::parse("80").value().text(), "127.0.0.1:80");
  EXPECT_EQ(Address::parse(":80").value().text(), "127.0.0.1:80");
  EXPECT_EQ(Address::parse("[::]:80").value().text(), "[::]:80");
  for (const char* const wrong : {"", "host", "host:", "host:65536", "::1:80", "http://host:80", "host:-1"})
    EXPECT_EQ(Address::parse(wrong), std::nullopt) << wrong;
}

}  // namespace
}  // namespace oomcast::http
