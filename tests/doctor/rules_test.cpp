#include "doctor/rules.hpp"

#include <gmock/gmock.h>

#include "doctor/examples.hpp"
#include "support/draws.hpp"

namespace oomcast::doctor {
namespace {

TEST(VersionRules, AnyRowReadsBack) {
  EXPECT_TRUE(rc::check([] {
    const int major = 1 + test::any_below(30);
    const int driver = test::any_below(999);
    const Rules rules = parse_rules(fmt::format(
        "probe_pythons = '>=3'\n[[cuda]]\nversions = '=={}.*'\ndriver = '{}'\ncapability = '5.0'\n", major, driver));
    const CudaRule* row = rule_for(rules.cuda, Version::of({major, test::any_below(9)}));
    return row != nullptr && row->minimum_driver == Version::of({driver}) &&
           rule_for(rules.cuda, Version::of({major + 1})) == nullptr;
  }));
}

TEST(VersionRules, AMalformedRowIsNamedByItsLine) {
  for (const std::string value : {"", "capability = 7.5", "capability = 'new'"}) {
    EXPECT_THAT([&] { parse_rules("probe_pythons = '>=3'\n\n[[cudnn]]\nversions = '>=9'\n" + value); },
                testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("line 3: capability is missing")));
  }
}

TEST(VersionRules, EveryToolkitHasARuleAndANewerDriverThanThePreviousOne) {
  Version last = Version::of({0});
  for (const auto& [toolkit, driver] : built_in_rules().toolkit_driver) {
    EXPECT_NE(rule_for(built_in_rules().cuda, toolkit), nullptr) << toolkit.text;
    EXPECT_TRUE(last < driver) << toolkit.text;
    last = driver;
  }
  EXPECT_GE(last.part(0), 580);
}

TEST(VersionRules, EveryConflictIsFoundAndItsRemedyEndsIt) {
  const auto within = [](const VersionRange& range) {
    for (int number = 0; number < 1000; ++number) {
      if (const Version version = Version::of({number / 10, number % 10}); range.admits(version)) return version.text;
    }
    return std::string();
  };
  ASSERT_FALSE(built_in_rules().conflicts.empty());
  for (const ConflictRule& rule : built_in_rules().conflicts) {
    ExampleNode node;
    node.install(rule.package.name, within(rule.package.range));
    node.install(rule.with.name, within(rule.with.range));
    EXPECT_THAT(node.result_of("package." + rule.with.name),
                has_status(std::string(name_of(rule.status)), rule.effect));
    const Requirement remedy = parse_requirement(rule.install).value();
    node.install(remedy.name, within(remedy.range));
    EXPECT_THAT(node.result_of("package." + rule.with.name), has_status("ok"));
  }
}

}  // namespace
}  // namespace oomcast::doctor
