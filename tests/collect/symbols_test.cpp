#include "collect/symbols/symbols.hpp"

#include <sys/stat.h>

#include <fstream>

#include "collect/proc/procfs.hpp"
#include "support/printers.hpp"
#include "support/scratch.hpp"

namespace oomcast::collect {
namespace {

TEST(Symbols, AreShortenedToWhatAPersonWouldSay) {
  EXPECT_EQ(short_name("av_malloc"), "av_malloc");
  EXPECT_EQ(short_name("_ZN3c109alloc_cpuEm"), "c10::alloc_cpu");
  EXPECT_EQ(short_name("_ZN12_GLOBAL__N_16decodeEv"), "decode");
  EXPECT_EQ(short_name("_ZNKSt6vectorIiSaIiEE4sizeEv"), "std::vector::size");
  EXPECT_EQ(short_name("_Z4growIiESt6vectorIT_SaIS1_EEm"), "grow");
  EXPECT_EQ(short_name("_Z6decodev.cold"), "decode");
  EXPECT_EQ(short_name("_ZN5CodecclEi"), "Codec::operator()");
  EXPECT_EQ(short_name("_Zbroken"), "_Zbroken");
}

TEST(Symbols, OfWhatIsNoLibraryStayUnknown) {
  const test::Scratch scratch;
  ASSERT_EQ(::mkfifo(scratch.path("pipe").c_str(), S_IRWXU), 0);
  std::ofstream(scratch.path("cut")) << "\177ELF\2\1\1 and no more";
  for (const char* const name : {"pipe", "cut", "missing"}) {
    Frame frame{scratch.path(name), 0x1000};
    Symbols().name(std::array{&frame});
    EXPECT_EQ(frame, (Frame{scratch.path(name), 0x1000}));
  }
}

TEST(MemoryMap, TellsHeapsFromOtherMappings) {
  const auto sizes = mapped_sizes(
      "55d000000000-55d000100000 rw-p 00001000 08:01 77    /usr/bin/python3\n"
      "55d001000000-55d001200000 rw-p 00000000 00:00 0     [heap]\n"
      "7f0004000000-7f0004100000 rw-p 00000000 00:00 0 \n"
      "7f0004100000-7f0008000000 ---p 00000000 00:00 0 \n"
      "7f0009001000-7f0009501000 rw-p 00000000 00:00 0 \n"
      "7f000a000000-7f000a100000 rw-s 00000000 00:01 9     /dev/zero (deleted)\n");
  EXPECT_EQ(sizes.heap, 3_MiB);
  EXPECT_EQ(sizes.anonymous, 5_MiB);
}

}  // namespace
}  // namespace oomcast::collect
