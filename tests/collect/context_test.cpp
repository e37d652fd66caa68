#include <sys/stat.h>

#include "collect/proc/machine.hpp"
#include "collect/symbols/symbols.hpp"
#include "support/fake_machine.hpp"

namespace oomcast::collect {
namespace {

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

TEST(Surroundings, HoldOnlyKnownVariablesAndLoadedPackages) {
  const test::FakeMachine machine;
  machine.write("/etc/os-release", "NAME=x\nPRETTY_NAME=\"Debian 12\"\n");
  EXPECT_EQ(describe_machine(machine.files(), {{"HF_TOKEN", "secret"}, {"MALLOC_ARENA_MAX", "2"}}),
            (Labels{{"system", "Debian 12"}, {"memory", "64 GiB"}, {"MALLOC_ARENA_MAX", "2"}}));
  machine.write("/proc/1/maps", "0-1 r-xp 0 08:01 7   /env/site-packages/torch/lib/libc10.so\n");
  for (const std::string name : {"torch-2.9.0", "torchvision-0.24.0", "numpy-2.3.0"})
    machine.write("/env/site-packages/" + name + ".dist-info/METADATA", "");
  EXPECT_EQ(describe_process(machine.files(), 1), (Labels{{"torch", "2.9.0"}}));
}

}  // namespace
}  // namespace oomcast::collect
