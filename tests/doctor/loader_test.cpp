#include "doctor/gather/loader.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "doctor/gather/folders.hpp"
#include "support/draws.hpp"
#include "support/scratch.hpp"

namespace oomcast::doctor {
namespace {

TEST(LoaderOutput, ListsEachLibraryOnceWithItsPath) {
  EXPECT_TRUE(rc::check([] {
    std::string text;
    std::string repeats;
    std::vector<LoadedObject> expected;
    for (int i = test::any_below(8); i > 0; --i) {
      const std::string soname = fmt::format("lib{}.so.{}", test::any_word(), i);
      const std::string path = fmt::format("/{}/{}", test::any_word("ab (0x)/"), soname);
      const std::string line =
          test::any_of({soname + " => not found", fmt::format("{} => {} (0x7f00)", soname, path), path + " (0x7f00)"});
      text += "\t" + line + "\n" + test::any_of({"", "a wrapper's greeting\n"});
      repeats += "\t" + soname + " => not found\n";
      expected.push_back({soname, line.ends_with("found") ? std::nullopt : std::optional(path)});
    }
    return std::ranges::equal(parse_loader_output(text + repeats).objects, expected,
                              [](const auto& a, const auto& b) { return a.soname == b.soname && a.path == b.path; });
  }));
}

TEST(LoaderOutput, NamesUnresolvedSymbolsAndTheirLibraries) {
  using testing::FieldsAre;
  const LoaderOutput output = parse_loader_output(
      "undefined symbol: ncclCommSplit\t(/env/libtorch_cuda.so)\n"
      "undefined symbol: cudaNew, version libcudart.so.12\t(/env/libtorch_cuda.so)\n"
      "undefined symbol: pow, version GLIBC_2.29\t(/env/libtorch_cuda.so)\n"
      "python: /lib/libstdc++.so.6: version `GLIBCXX_3.4.30' not found (required by /env/libtorch.so)\n");
  EXPECT_THAT(output.unresolved,
              testing::ElementsAre(FieldsAre("ncclCommSplit", ""), FieldsAre("cudaNew", "libcudart.so.12"),
                                   FieldsAre("pow", ""), FieldsAre("GLIBCXX_3.4.30", "libstdc++.so.6")));
}

TEST(LoaderOutput, KeepsTheReasonForAFailure) {
  EXPECT_EQ(parse_loader_output("python: error while loading shared libraries: /a.so: file too short\n").error,
            "/a.so: file too short");
}

TEST(ElfFiles, AProgramHasItsConstantsAndItsMachine) {
  const ElfFile program("/proc/self/exe");
  EXPECT_NE(program.machine(), EM_NONE);
  EXPECT_NE(program.constants().find("a constant of this very test"), std::string_view::npos);
}

TEST(ElfFiles, AMissingOrNonElfFileReadsAsEmpty) {
  const test::Scratch scratch;
  scratch.write("script.so", "INPUT(-lm)\n");
  for (const auto& path : {scratch.path("script.so"), scratch.path("none"), scratch.root()}) {
    const ElfFile file(path);
    EXPECT_EQ(file.machine(), EM_NONE);
    EXPECT_EQ(file.constants(), "");
    EXPECT_EQ(file.search_path().folders, "");
  }
}

TEST(ElfFiles, AStubLibraryIsValidForItsMachine) {
  const test::Scratch scratch;
  EXPECT_TRUE(rc::check([&](const std::vector<std::string>& needed, std::uint16_t machine) {
    scratch.write("made.so", library_that_needs(needed, {test::any_word()}, machine));
    return ElfFile(scratch.path("made.so")).machine() == machine;
  }));
}

TEST(ElfFiles, ADamagedOneGivesOnlyItsOwnBytes) {
  const test::Scratch scratch;
  const std::string whole = text_of_file("/bin/true");
  ASSERT_NE(ElfFile("/bin/true").constants(), "");
  EXPECT_TRUE(rc::check([&] {
    // The headers are at the file's two ends.
    std::string damaged = whole;
    for (int left = test::any_below(30); left > 0; --left) {
      const auto place = static_cast<std::size_t>(test::any_below(left == 1 ? 64 : 2048));
      damaged.at(left == 1 ? place : damaged.size() - 1 - place) = static_cast<char>(test::any_below(256));
    }
    if (test::any_below(4) == 0) damaged.resize(static_cast<std::size_t>(test::any_below(4096)));
    scratch.write("damaged.so", damaged);
    const ElfFile file(scratch.path("damaged.so"));
    return damaged.find(file.constants()) != std::string::npos &&
           damaged.find(file.search_path().folders) != std::string::npos;
  }));
}

}  // namespace
}  // namespace oomcast::doctor
