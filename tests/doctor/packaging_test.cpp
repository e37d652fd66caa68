#include "doctor/packaging.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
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

TEST(Versions, InvalidTextIsRefused) {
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

TEST(BuildFiles, AStringIsFoundInEachFormAmongOtherKeys) {
  EXPECT_TRUE(rc::check([] {
    const std::string value = test::any_word("0123456789.+abc =");
    const std::string form = test::any_of(
        {"{} = '{}'\n", "{}: Optional[str] = \"{}\"\n", "info = OrderedDict([('{}', '{}')])\n", "{{'{}': '{}'}}\n"});
    const auto entry = [&](const char* key, const std::string& text) {
      return fmt::format(fmt::runtime(form), key, text);
    };
    const std::string source =
        "__all__ = ['cuda', 'hip']\n" + entry("cuda_home", "x") + entry("cuda", value) + entry("nocuda", "y");
    return python_strings(source, "cuda") == std::vector{value};
  }));
}

TEST(BuildFiles, ListsAreReadWholeAndNoneIsNothing) {
  EXPECT_THAT(python_strings("OrderedDict([('code', ['sm_60', 'compute_90']), ('next', 'x')])", "code"),
              testing::ElementsAre("sm_60", "compute_90"));
  EXPECT_FALSE(python_version("cuda: Optional[str] = None\ngit_version = '5'\n", "cuda"));
  EXPECT_FALSE(python_version("cuda = '12.4", "cuda"));
}

TEST(BuildFiles, GpuCodeNamesItsCapability) {
  EXPECT_TRUE(rc::check([] {
    const int major = 3 + test::any_below(10);
    const int minor = test::any_below(10);
    const std::string kind = test::any_of({"sm", "compute"});
    const std::string suffix = test::any_of({"", "a", "f"});
    const GpuCode code = GpuCode::parse(fmt::format("{}_{}{}{}", kind, major, minor, suffix)).value();
    return code.capability == Version::of({major, minor}) && code.is_ptx == (kind == "compute") &&
           code.is_exact == (suffix == "a");
  }));
  for (const char* name : {"sm_", "sm_a", "sm_count", "gfx90a"}) EXPECT_FALSE(GpuCode::parse(name)) << name;
}

TEST(BuildFiles, TheListOfGpuCodeIsFoundAmongOtherConstants) {
  EXPECT_TRUE(rc::check([] {
    std::vector<std::string> list(static_cast<std::size_t>(2 + test::any_below(6)));
    for (std::string& name : list) name = test::any_of({"sm_75", "sm_90a", "sm_120", "compute_90"});
    const std::string end(1, '\0');
    const auto others = [&] { return test::any_jumble({"sm_80" + end, "sm_count" + end, "needs sm_70 sm_80" + end}); };
    return find_gpu_code_list(fmt::format("{}{}{}{}", others(), fmt::join(list, " "), end, others())) == list;
  }));
}

TEST(BuildFiles, OfTwoListsOfGpuCodeNeitherIsTrusted) {
  EXPECT_THAT(find_gpu_code_list(std::string("sm_70 sm_75") + '\0' + "sm_80 sm_90"), testing::IsEmpty());
}

TEST(BuildFiles, GeneratedCodeNamesTheProtobufThatItNeeds) {
  EXPECT_TRUE(rc::check([] {
    const std::vector<Version::Number> numbers{5 + test::any_below(4), test::any_below(40), test::any_below(9)};
    const std::string source = fmt::format(
        "import builder as _builder\n_runtime_version.ValidateProtobufRuntimeVersion({0}Domain.PUBLIC,{0}{1},{0}'')\n",
        test::any_of({"", " ", "\n    "}), fmt::join(numbers, ",\n  "));
    const GeneratedCode code = GeneratedCode::parse(source).value();
    return !code.is_legacy && code.minimum_runtime == Version::of(numbers);
  }));
}

TEST(BuildFiles, OlderGeneratedCodeIsKnownByItsCalls) {
  EXPECT_TRUE(GeneratedCode::parse("fields=[_descriptor.FieldDescriptor(name='a')]").value().is_legacy);
  EXPECT_FALSE(GeneratedCode::parse("DESCRIPTOR = pool.AddSerializedFile(b'')").value().is_legacy);
  EXPECT_EQ(GeneratedCode::parse("import builder as _builder").value().minimum_runtime.value().text, "3.20");
  EXPECT_FALSE(GeneratedCode::parse("from other_pb2 import *"));
}

TEST(BuildFiles, AnExtensionsConstantsShowItsNumPyVersion) {
  EXPECT_TRUE(rc::check([](const std::string& before, const std::string& after) {
    const std::string check = before + "module compiled against ABI version 0x%x";
    RC_ASSERT(is_built_for_numpy_1(check + "numpy.core._multiarray_umath" + after) == true);
    RC_ASSERT(is_built_for_numpy_1(check + "numpy._core._multiarray_umath" + after) == false);
    RC_ASSERT(!is_built_for_numpy_1(before + after).has_value());
  }));
}

}  // namespace
}  // namespace oomcast::doctor
