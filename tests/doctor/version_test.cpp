#include "doctor/parse/version.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "doctor/examples.hpp"
#include "support/draws.hpp"

namespace oomcast::doctor {
namespace {

bool range_admits(const std::string& range, const std::string& version) {
  return VersionRange::parse(range).value().admits(version_of(version));
}

std::vector<Version::Number> any_release() {
  std::vector<Version::Number> numbers(static_cast<std::size_t>(1 + test::any_below(4)));
  for (Version::Number& number : numbers) number = std::stoi(test::any_of({"0", "1", "2", "9", "10"}));
  return numbers;
}

std::string any_version_text() {
  return fmt::format("{}{}{}{}", fmt::join(any_release(), "."), test::any_of({"", "", "a1", "b2", "rc1"}),
                     test::any_of({"", "", ".post1"}), test::any_of({"", "", ".dev3"}));
}

TEST(Versions, AreOrderedAsPipOrdersThem) {
  const std::vector<std::string> rising{"0.9", "2.9.dev1",       "2.9a1.dev2", "2.9a1", "2.9b1", "2.9rc1",    "2.9rc2",
                                        "2.9", "2.9.post1.dev1", "2.9.post1",  "2.9.1", "2.10",  "450.80.02", "1!0.1"};
  for (std::size_t i = 1; i < rising.size(); ++i)
    EXPECT_TRUE(version_of(rising[i - 1]) < version_of(rising[i])) << rising[i];
}

TEST(Versions, HaveSeveralSpellings) {
  for (const char* text : {"v2.1RC1", "2.1.0-rc.1", " 2.01c1\n", "2.1preview1", "2.1rc1+cu124"})
    EXPECT_TRUE(version_of(text) == version_of("2.1rc1")) << text;
  EXPECT_TRUE(version_of("1.0-2") == version_of("1.0.post2"));
  EXPECT_EQ(version_of("2.5.1+cu124").local, "cu124");
}

TEST(Versions, WhatIsNoVersionIsRefused) {
  for (const char* text : {"", "latest", "1.", "1..2", "-1", "1.0+", "1.0+a b", "1.0x", "99999999999999999999"})
    EXPECT_FALSE(Version::parse(text)) << text;
}

TEST(Versions, ReleasesCompareByNumberWithMissingPartsAsZero) {
  EXPECT_TRUE(rc::check([] {
    auto first = any_release();
    auto second = any_release();
    const auto order = version_of(Version::of(first).text) <=> version_of(Version::of(second).text);
    first.resize(4);
    second.resize(4);
    return order == (first <=> second);
  }));
}

TEST(Versions, WhateverIsAcceptedReadsBackTheSame) {
  EXPECT_TRUE(rc::check([] {
    const auto version = Version::parse("1" + test::any_jumble({"0", "7", ".", ".2", "-", "!", "+", "rc", "dev", " "}));
    return !version || (!version->release.empty() && Version::parse(version->text) == version);
  }));
}

TEST(VersionRanges, FollowPip) {
  EXPECT_TRUE(range_admits("", "1"));
  EXPECT_TRUE(range_admits(">=3.9.2, <3.20", "3.19.6"));
  EXPECT_FALSE(range_admits(">=3.9.2, <3.20", "3.20"));
  EXPECT_TRUE(range_admits("~=1.26.0", "1.26.4"));
  EXPECT_FALSE(range_admits("~=1.26.0", "1.27"));
  EXPECT_FALSE(range_admits("!=8.3.*", "8.3.2"));
  EXPECT_FALSE(range_admits("<2", "2.0.0rc1"));
  EXPECT_FALSE(range_admits(">2", "2.post1"));
  EXPECT_TRUE(range_admits("==2.5.1", "2.5.1+cu124"));
  EXPECT_FALSE(range_admits("==2.5.1+cpu", "2.5.1+cu124"));
  for (const char* text : {"2", "=2", "~=2", ">=x", ">=1 <2"}) EXPECT_FALSE(VersionRange::parse(text)) << text;
}

TEST(VersionRanges, OnlyOneExactVersionIsAPin) {
  EXPECT_EQ(VersionRange::parse("==9.1.0.70").value().pin().value().text, "9.1.0.70");
  for (const char* text : {"", "==9.*", ">=9", "==9,!=8"}) EXPECT_FALSE(VersionRange::parse(text).value().pin());
}

TEST(VersionRanges, SignsAgreeWithTheOrder) {
  EXPECT_TRUE(rc::check([] {
    const std::string bound = any_version_text();
    const std::string candidate = any_version_text();
    const auto order = version_of(candidate) <=> version_of(bound);
    RC_ASSERT(range_admits(">=" + bound, candidate) == std::is_gteq(order));
    RC_ASSERT(range_admits("<=" + bound, candidate) == std::is_lteq(order));
    RC_ASSERT(range_admits("==" + bound, candidate) == std::is_eq(order));
    RC_ASSERT(range_admits("!=" + bound, candidate) == std::is_neq(order));
    RC_ASSERT(!range_admits("<" + bound, candidate) || std::is_lt(order));
    RC_ASSERT(!range_admits(">" + bound, candidate) || std::is_gt(order));
  }));
}

TEST(VersionRanges, AListAdmitsWhatAllItsClausesDo) {
  EXPECT_TRUE(rc::check([] {
    const auto any_clause = [] { return test::any_of({"<", "<= ", ">", ">=", "!="}) + any_version_text(); };
    const std::string first = any_clause();
    const std::string second = any_clause();
    const std::string candidate = any_version_text();
    const VersionRange both = VersionRange::parse(first + " , " + second).value();
    return range_admits(both.text(), candidate) == (range_admits(first, candidate) && range_admits(second, candidate));
  }));
}

}  // namespace
}  // namespace oomcast::doctor
