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

const std::string gbk_log = "\xca\xb1\xbc\xe4,\xcf\xd4\xb4\xe6(MiB)\n10:00:00,5\n";  // 时间,显存(MiB)

TEST(Encodings, AreChosenByTheByteOrderMarkBeforeTheOption) {
  const std::string log = "t_s,rss_mib\n0,5\n";
  std::string utf32("\xff\xfe\0\0", 4);
  for (const char c : log) utf32 += std::string{c, '\0', '\0', '\0'};
  for (const std::string& form : {utf16(log), utf16(log, true), utf32, "\xef\xbb\xbf" + log})
    EXPECT_THAT(read_all(form, {.encoding = "GBK"}), ElementsAre("job 0 5"));
}

TEST(Encodings, AreAskedForAndNeverGuessed) {
  const std::string gbk_json = "{\"t\": 0, \"rss_mib\": 1, \"\xcf\xd4\xb4\xe6_mib\": 5}\n";
  const std::string gbk_subjects = "t_s,host,rss_mib\n" + repeated("0,\xbc\xd7,1\n0,\xd2\xd2,9\n", 2);
  const std::string bare_utf16 = utf16("t_s,rss_mib\n0,5\n").substr(2);
  for (const std::string& log : {gbk_log, gbk_json, gbk_subjects, bare_utf16})
    EXPECT_THAT(refusal_of_log(log), HasSubstr("--encoding")) << log;
  EXPECT_THAT(read_all(gzipped(gbk_log), {.encoding = "gbk"}), ElementsAre("gpu0 0 5"));
  EXPECT_THAT(read_all(gbk_json, {.encoding = "gbk"}), ElementsAre("job 0 1", "gpu0 0 5"));
  EXPECT_EQ(ReadLog(gbk_subjects, {.encoding = "gbk"}).readings.back(), "job@乙 0 9");
  EXPECT_THAT(read_all(bare_utf16, {.encoding = "UTF-16LE"}), ElementsAre("job 0 5"));
  EXPECT_THAT(refusal_of_log(gbk_log, {.encoding = "klingon"}), HasSubstr("does not know the encoding 'klingon'"));
}

TEST(Encodings, AllowAStrayByteWhereItDoesNotMatter) {
  for (const char* const log : {"t_s,rss_mib,temp \xb0,r\xe9sultat,note\n0,5,61,7,caf\xe9 au lait\n",
                                "{\"t\": 0, \"rss_mib\": 5, \"note\": \"caf\xe9\"}\n"})
    EXPECT_THAT(read_all(log), ElementsAre("job 0 5", HasSubstr("line 1 is not valid UTF-8"))) << log;
}

TEST(Encodings, SkipOneWholeCodeUnitAtAnInvalidCharacter) {
  const std::string lone_surrogate("\x00\xdc", 2);
  EXPECT_THAT(lines_of(utf16("a") + lone_surrogate + utf16("b\n").substr(2)), ElementsAre("1/1 a\ufffdb"));
}

TEST(Encodings, KeepACharacterThatSpansTwoReads) {
  const Scratch scratch;
  const std::string text = repeated("显存", 50'000);
  scratch.write("log", text);
  logs::Input input = logs::Input::open(scratch.path("log"));
  logs::require_text(input);
  EXPECT_TRUE(input.peek(text.size() + 1) == text);
  EXPECT_EQ(input.status()->encoding_problem, std::nullopt);
}

TEST(Gzip, ReportsProgressByThePackedBytes) {
  std::string text;
  for (int i = 0; i < 50'000; ++i) text += fmt::format("{}\n", i * 7919);
  logs::Input input = logs::Input::of("log", gzipped(text));
  EXPECT_LT(input.status()->progress, 0.5);
  input.peek(text.size() + 1);
  EXPECT_EQ(input.status()->progress, 1.0);
}

TEST(Gzip, JoinsMembersAndReadsWhatACutArchiveHolds) {
  EXPECT_THAT(lines_of(gzipped("a\n") + gzipped("b\n")), ElementsAre("1/1 a", "2/2 b"));
  const std::string packed = gzipped("t_s,used_bytes\n0,1048576\n");
  EXPECT_THAT(read_all(packed.substr(0, packed.size() - 4)), ElementsAre("job 0 1", HasSubstr("gzip ends early")));
}

TEST(Gzip, IsRefusedIfDamagedOrIfItExpandsTooFar) {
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
  EXPECT_THAT(refusal_of_log(repeated("\x01 text \xff\xff\xff\xff\xff", 50)), HasSubstr("is not text"));
}

}  // namespace
}  // namespace oomcast::test
