#include "logs/text_file.hpp"
#include "support/memory_logs.hpp"

namespace oomcast::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Lines lines_of(std::string content, std::size_t most_pieces = 1) {
  logs::LineReader reader(logs::Input::of("log", std::move(content)), most_pieces);
  Lines lines;
  while (const auto line = reader.next())
    lines.push_back(fmt::format("{}/{} {}{}", line->number, line->lf_number, line->text, line->is_cut ? " cut" : ""));
  return lines;
}

TEST(LineReader, CountsEveryEndingAndLineFeedsAlone) {
  EXPECT_THAT(lines_of("a\r\nb\rc\n\nd"), ElementsAre("1/1 a", "2/2 b", "3/2 c", "4/3 ", "5/4 d cut"));
}

TEST(LineReader, GivesALongLineInPiecesThatOverlap) {
  const std::string before((1U << 20U) - 3, '.');
  EXPECT_THAT(lines_of(before + "needle\nnext\n", 2), ElementsAre(HasSubstr("1/1 ."), HasSubstr("needle"), "2/2 next"));
  EXPECT_THAT(refusal_of([&] { lines_of(before + "needle\n"); }), HasSubstr("line 1 is longer than 1 MiB"));
}

TEST(Encodings, AreToldLineByLine) {
  EXPECT_EQ(logs::as_utf8("显存"), "显存");
  EXPECT_EQ(logs::as_utf8("\xcf\xd4\xb4\xe6"), "显存");
  EXPECT_EQ(logs::as_utf8("caf\xe9"), "café");
  EXPECT_THAT(lines_of(utf16("one\ntwo\n").substr(2)), ElementsAre("1/1 one", "2/2 two"));
}

TEST(Gzip, JoinsMembersAndGivesWhatACutOneHolds) {
  EXPECT_THAT(lines_of(gzipped("a\n") + gzipped("b\n")), ElementsAre("1/1 a", "2/2 b"));
  const std::string packed = gzipped("t_s,used_bytes\n0,1048576\n");
  EXPECT_THAT(read_all(packed.substr(0, packed.size() - 4)), ElementsAre("job 0 1", HasSubstr("gzip ends early")));
}

TEST(Gzip, IsRefusedIfDamagedOrWithoutEnd) {
  std::string packed = gzipped("t_s,used_bytes\n0,1\n");
  packed[packed.size() - 6] = static_cast<char>(~packed[packed.size() - 6]);
  EXPECT_THAT(refusal_of_log(packed), HasSubstr("damaged gzip"));
  auto bomb = logs::Input::of("log", repeated(gzipped(std::string(1U << 20U, '\n')), 64));
  EXPECT_THAT(refusal_of([&] {
                while (bomb.grow()) bomb.drop(bomb.held().size());
              }),
              HasSubstr("more than 500 times its size"));
}

TEST(BinaryFiles, AreNamedForWhatTheyAre) {
  EXPECT_THAT(refusal_of_log("PK\x03\x04 and so on"), HasSubstr("save it as CSV"));
  EXPECT_THAT(refusal_of_log("\x28\xb5\x2f\xfd and so on"), HasSubstr("zstdcat"));
  EXPECT_THAT(refusal_of_log(repeated("\x01\x02 ab", 50)), HasSubstr("is not text"));
}

}  // namespace
}  // namespace oomcast::test
