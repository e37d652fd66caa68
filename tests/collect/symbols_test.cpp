#include "collect/symbols/symbols.hpp"

#include <sys/stat.h>

#include <fstream>

#include "support/printers.hpp"
#include "support/scratch.hpp"

namespace oomcast::collect {
namespace {

TEST(Symbols, AreShortenedToTheFunctionsName) {
  EXPECT_EQ(short_name("av_malloc"), "av_malloc");
  EXPECT_EQ(short_name("_ZN3c109alloc_cpuEm"), "c10::alloc_cpu");
  EXPECT_EQ(short_name("_ZN12_GLOBAL__N_16decodeEv"), "decode");
  EXPECT_EQ(short_name("_ZNKSt6vectorIiSaIiEE4sizeEv"), "std::vector::size");
  EXPECT_EQ(short_name("_Z4growIiESt6vectorIT_SaIS1_EEm"), "grow");
  EXPECT_EQ(short_name("_Z6decodev.cold"), "decode");
  EXPECT_EQ(short_name("_ZN5CodecclEi"), "Codec::operator()");
  EXPECT_EQ(short_name("_Zbroken"), "_Zbroken");
}

TEST(Symbols, StayUnknownInAFileThatIsNoLibrary) {
  const test::Scratch scratch;
  ASSERT_EQ(::mkfifo(scratch.path("pipe").c_str(), S_IRWXU), 0);
  std::ofstream(scratch.path("cut")) << "\177ELF\2\1\1 and no more";
  for (const char* const name : {"pipe", "cut", "missing"}) {
    Frame frame{scratch.path(name), 0x1000};
    Symbols().name(std::array{&frame});
    EXPECT_EQ(frame, (Frame{scratch.path(name), 0x1000}));
  }
}

TEST(Sources, AreMaskedAndPrintable) {
  const test::Scratch scratch;
  scratch.write("a.py", "\xef\xbb\xbfpassword = 'hunter2'\r\n\ttoken = next(words)\r\nprint('\x1b[2J\xff')");
  const auto source = read_source_lines({.file = scratch.path("a.py"), .line = 3}, {}, Masker()).value();
  EXPECT_THAT(source.lines, ::testing::ElementsAre("password = '***'", "    token = next(words)", "print('?[2J?')"));
  EXPECT_TRUE(source.is_newer_than_job);
}

TEST(Sources, AreMaskedWithinAStringThatBeganFarAbove) {
  const test::Scratch scratch;
  scratch.write("a.py", "config = '''" + std::string(20, '\n') + "password: swordfish\n'''\ntoken = words.pop\n");
  const auto source = read_source_lines({.file = scratch.path("a.py"), .line = 23}, {}, Masker()).value();
  EXPECT_THAT(source.lines, ::testing::ElementsAre("", "", "", "password: ***", "'''", "token = words.pop"));
}

TEST(Sources, AreReadOnlyFromTextFilesThatHaveTheLine) {
  const test::Scratch scratch;
  scratch.write("short.py", "one\n");
  scratch.write("binary.py", std::string("one\ntwo\0", 8));
  ASSERT_EQ(::mkfifo(scratch.path("pipe.py").c_str(), 0600), 0);
  for (const char* const name : {"short.py", "binary.py", "pipe.py", "missing.py"})
    EXPECT_FALSE(read_source_lines({.file = scratch.path(name), .line = 2}, {}, Masker())) << name;
}

}  // namespace
}  // namespace oomcast::collect
