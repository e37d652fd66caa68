#include "doctor/parse/build_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "doctor/examples.hpp"
#include "support/draws.hpp"

namespace oomcast::doctor {
namespace {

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
    return !code.is_legacy && code.least_runtime == Version::of(numbers);
  }));
}

TEST(BuildFiles, OlderGeneratedCodeIsKnownByItsCalls) {
  EXPECT_TRUE(GeneratedCode::parse("fields=[_descriptor.FieldDescriptor(name='a')]").value().is_legacy);
  EXPECT_FALSE(GeneratedCode::parse("DESCRIPTOR = pool.AddSerializedFile(b'')").value().is_legacy);
  EXPECT_EQ(GeneratedCode::parse("import builder as _builder").value().least_runtime.value().text, "3.20");
  EXPECT_FALSE(GeneratedCode::parse("from other_pb2 import *"));
}

TEST(BuildFiles, AnExtensionsConstantsTellItsNumPy) {
  EXPECT_TRUE(rc::check([](const std::string& before, const std::string& after) {
    const std::string check = before + "module compiled against ABI version 0x%x";
    RC_ASSERT(is_built_for_numpy_1(check + "numpy.core._multiarray_umath" + after) == true);
    RC_ASSERT(is_built_for_numpy_1(check + "numpy._core._multiarray_umath" + after) == false);
    RC_ASSERT(!is_built_for_numpy_1(before + after).has_value());
  }));
}

}  // namespace
}  // namespace oomcast::doctor
