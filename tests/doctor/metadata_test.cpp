#include "doctor/parse/metadata.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "doctor/examples.hpp"
#include "support/draws.hpp"

namespace oomcast::doctor {
namespace {

MarkerValues linux_markers() { return {{"python_version", "3.11"}, {"sys_platform", "linux"}, {"extra", ""}}; }

struct KnownMarker {
  std::string text;
  bool holds = false;
};

KnownMarker any_comparison() {
  const int minor = test::any_below(20);
  switch (test::any_below(4)) {
    case 0: return {fmt::format("python_version < \"3.{}\"", minor), 11 < minor};
    case 1: return {fmt::format("'3.{}'<=python_version", minor), minor <= 11};
    case 2: return {"sys_platform != 'win32'", true};
    default: return {"'lin' not in sys_platform", false};
  }
}

/// Grows by one comparison at a time, on either side of the brackets.
KnownMarker any_marker() {
  KnownMarker marker = any_comparison();
  for (int left = test::any_below(5); left > 0; --left) {
    const KnownMarker other = any_comparison();
    const std::string link = test::any_of({"and", "or"});
    marker = {test::any_below(2) == 0 ? fmt::format("({}) {} {}", marker.text, link, other.text)
                                      : fmt::format("{} {} ( {} )", other.text, link, marker.text),
              link == "and" ? marker.holds && other.holds : marker.holds || other.holds};
  }
  return marker;
}

TEST(Markers, HoldAsTheirPartsDo) {
  EXPECT_TRUE(rc::check([] {
    const KnownMarker marker = any_marker();
    return marker_holds(marker.text, linux_markers()) == marker.holds;
  }));
}

TEST(Markers, AndBindsTighterThanOr) {
  EXPECT_TRUE(rc::check([] {
    const std::array parts{any_comparison(), any_comparison(), any_comparison()};
    const auto& [a, b, c] = parts;
    RC_ASSERT(marker_holds(a.text + " or " + b.text + " and " + c.text, linux_markers()) ==
              (a.holds || (b.holds && c.holds)));
    RC_ASSERT(marker_holds(a.text + " and " + b.text + " or " + c.text, linux_markers()) ==
              ((a.holds && b.holds) || c.holds));
  }));
}

TEST(Markers, OneThatIsMalformedIsUnknown) {
  EXPECT_TRUE(rc::check([] {
    const std::string before = test::any_of({"", "(", "and ", "colour == 'red' or "});
    const std::string after = before.empty() ? test::any_of({")", " or", " '", " extra", " #"}) : "";
    return !marker_holds(before + any_marker().text + after, linux_markers()).has_value();
  }));
}

TEST(Requirements, KeepTheirNameAndRangeInEverySpelling) {
  EXPECT_TRUE(rc::check([] {
    const std::string first = test::any_word();
    const std::string range = fmt::format(">={},<{}.1", test::any_below(99), test::any_below(99));
    const Requirement read = parse_requirement(fmt::format("{}{}CU12{}{}", first, test::any_of({"-", "_", ".", "-_"}),
                                                           test::any_of({"", " ", "[a,b]", " [a] "}),
                                                           test::any_below(2) == 0 ? range : "(" + range + ")"))
                                 .value();
    return read.name == first + "-cu12" && read.range.text() == range;
  }));
}

TEST(Metadata, HasTheRequirementsThatApply) {
  EXPECT_TRUE(rc::check([] {
    const std::string end = test::any_of({"\n", "\r\n"});
    std::string text = "Metadata-Version: 2.1" + end + "Name: My_Trainer" + end + "Version: 1.2" + end;
    std::vector<std::string> expected;
    for (int i = test::any_below(6); i > 0; --i) {
      const KnownMarker marker = any_marker();
      text += fmt::format("Requires-Dist: part{}>=1 ; {}{}", i, marker.text, end);
      if (marker.holds) expected.push_back(fmt::format("part{}", i));
    }
    text += "Requires-Dist: optional; extra == 'gpu'" + end + end + "Name: quoted" + end + "Requires-Dist: quoted";
    const Metadata read = parse_metadata(text, linux_markers()).value();
    std::vector<std::string> found(read.requirements.size());
    std::ranges::transform(read.requirements, found.begin(), &Requirement::name);
    return read.name == "my-trainer" && read.version.text == "1.2" && found == expected;
  }));
}

TEST(Metadata, NeedsANameAndAVersion) {
  EXPECT_FALSE(parse_metadata("Name: a\n", {}));
  EXPECT_FALSE(parse_metadata("Version: 1\n", {}));
  EXPECT_FALSE(parse_metadata("Name: a\nLicense: one\n Version: 2\n", {}));
}

TEST(Metadata, ARequirementThatIsNotUnderstoodCostsOnlyItself) {
  const auto* const text = "Name: a\nVersion: 1\nRequires-Dist: b @ file:///b\nRequires-Dist: c>x\nRequires-Dist: d\n";
  EXPECT_THAT(parse_metadata(text, {}).value().requirements,
              testing::ElementsAre(testing::Field(&Requirement::name, "d")));
}

TEST(Records, GiveThePathsWithASuffix) {
  EXPECT_TRUE(rc::check([] {
    std::string record;
    std::vector<std::string> expected;
    for (int left = test::any_below(8); left > 0; --left) {
      const std::string path = test::any_word("ab/ ,") + test::any_of({".so", ".py", ".so.txt"});
      record += (path.find(',') == std::string::npos ? path : '"' + path + '"') + ",sha256=x.so,12\r\n";
      if (path.ends_with(".so")) expected.push_back(path);
    }
    return recorded_files(record, ".so") == expected;
  }));
}

}  // namespace
}  // namespace oomcast::doctor
