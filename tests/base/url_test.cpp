#include "base/url.hpp"

#include <gmock/gmock.h>

namespace oomcast {
namespace {

/// Scheme, login, host, path and query, separated by spaces.
std::string url_parts(std::string_view text) {
  const auto url = Url::parse(text);
  return url ? url->scheme + " " + url->login + " " + url->host + " " + url->path + " " + url->query : "invalid";
}

TEST(Url, KeepsTheSpellingOfEachPart) {
  EXPECT_EQ(url_parts("HTTPS://Me:a%2fb@Host:0443//a/../b/?x=%41&y#z"), "https Me:a%2fb Host:0443 //a/../b/ x=%41&y");
  EXPECT_EQ(url_parts("http://host"), "http  host  ");
  EXPECT_EQ(url_parts("http://[::1]:9090/"), "http  [::1]:9090 / ");
  EXPECT_EQ(url_parts("http://me@[fe80::1%25eth0]"), "http me [fe80::1%25eth0]  ");
}

TEST(Url, AcceptsUnescapedCharactersWhoseMeaningIsClear) {
  EXPECT_EQ(url_parts("smtp://bot@example.com:p@[s]^100%@mail:587?to=a@example.com"),
            "smtp bot@example.com:p@[s]^100% mail:587  to=a@example.com");
  EXPECT_EQ(url_parts("https://告警.example/{a}|@?b[]=警告#c#d"), "https  告警.example /{a}|@ b[]=警告");
}

TEST(Url, RefusesWhatCouldShowAPasswordAsAHost) {
  for (const char* const text : {"", "host", "host:80", "//host", "http:/host", "http://", "http://:80", "http://me@",
                                 "http://host:65536", "http://me:pass/word@host", "http://me:pass#word@host",
                                 "http://me:pass?word@host", "http://[host]", "http://a b", "http://a/\n"})
    EXPECT_EQ(url_parts(text), "invalid") << text;
}

TEST(Url, DecodesTheLoginAndParametersAndEncodesNewOnes) {
  Url url = Url::parse("smtp://bot%40a:x%2F:y@host?to=a+b%40c").value();
  EXPECT_EQ(url.user(), "bot@a");
  EXPECT_EQ(url.password(), "x/:y");
  url.add_parameter("sign", "a+/=");
  EXPECT_EQ(url.text(), "smtp://bot%40a:x%2F:y@host?to=a+b%40c&sign=a%2B%2F%3D");
  EXPECT_THAT(url.parameters(), testing::ElementsAre(testing::Pair("to", "a+b@c"), testing::Pair("sign", "a+/=")));
}

}  // namespace
}  // namespace oomcast
