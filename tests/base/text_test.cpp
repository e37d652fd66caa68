#include "base/text.hpp"

#include <rapidcheck.h>

#include "base/command_line.hpp"
#include "base/units.hpp"
#include "support/printers.hpp"

namespace oomcast {
namespace {

std::string shown(const std::vector<std::string>& command) { return display_command(command); }

TEST(Sizes, ReadsBinaryAndDecimalUnits) {
  EXPECT_EQ(parse_size("2GiB"), 2_GiB);
  EXPECT_EQ(parse_size("500M"), 500_MiB);
  EXPECT_EQ(parse_size("16Gi"), 16_GiB);
  EXPECT_EQ(parse_size("1.5 gb"), Bytes(1.5e9));
  EXPECT_EQ(parse_size("1048576"), 1_MiB);
  EXPECT_EQ(parse_size("8e9"), Bytes(8e9));
  EXPECT_EQ(parse_size("12", 1_MiB), 12_MiB);
}

TEST(Sizes, RefusesInvalidText) {
  for (const char* text : {"", "GiB", "-1", "2 gigs", "1,5G", "nan", "inf", "1e30", "0x10", "2GiB 3"}) {
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  }
}

TEST(Sizes, AreWrittenInTheUnitThatFits) {
  EXPECT_EQ(format_size(Bytes(12)), "12 B");
  EXPECT_EQ(format_size(64_GiB), "64 GiB");
  EXPECT_EQ(format_size(1536_MiB), "1.5 GiB");
  EXPECT_EQ(format_size(1_GiB - 1_KiB), "1 GiB");
  EXPECT_EQ(format_rate(7.7 * 1_MiB / 1s), "+7.7 MiB/s");
  EXPECT_EQ(format_rate(1_GiB / Seconds(1h)), "+17.1 MiB/min");
}

TEST(Durations, AreReadAndWritten) {
  EXPECT_EQ(parse_duration("10ms"), Seconds(10ms));
  EXPECT_EQ(parse_duration("1.5"), Seconds(1500ms));
  EXPECT_EQ(parse_duration("2 min"), Seconds(2min));
  EXPECT_EQ(parse_duration("soon"), std::nullopt);
  EXPECT_EQ(format_duration(1860s), "31 min");
  EXPECT_EQ(format_range(26min, 38min), "26-38 min");
  EXPECT_EQ(format_range(80s, 3min), "80 s to 3 min");
}

TEST(Printable, KeepsTextAndReplacesControlsAndInvalidBytes) {
  EXPECT_EQ(printable("训练 é.py"), "训练 é.py");
  EXPECT_EQ(printable("a\033[2Jb\n"), "a?[2Jb?");
  EXPECT_EQ(printable("\xc2\x9b \xff \xe4\xb8 \xed\xa0\x80"), "?? ? ?? ???");
}

TEST(PercentEncoding, EscapesAllButUnreservedCharacters) {
  EXPECT_EQ(percent_encoded("a-._~ +/\né"), "a-._~%20%2B%2F%0A%C3%A9");
  EXPECT_EQ(percent_encoded({}), "");
  EXPECT_EQ(percent_decoded("a%20+%2f%0D%0A%%41%4"), "a +/\r\n%A%4");
}

TEST(CommandLine, IsMaskedBeforeItIsQuoted) {
  EXPECT_EQ(shown({"train.py", "--token=abc def", "--lr=1"}), "train.py --token=*** --lr=1");
  EXPECT_EQ(shown({"sh", "-c", "login --password \"a b\" && go"}), "sh -c 'login --password \"***\" && go'");
}

TEST(CommandLine, IsReadBack) {
  const std::vector<std::string> command{"echo", "it's", "", "a b"};
  EXPECT_EQ(arguments_in(shown(command)), command);
}

TEST(CommandLine, LosesItsFoldersBeforeItsEnd) {
  const std::string command = "/opt/conda/bin/python /home/me/train.py data/a /out/ --name 训练";
  EXPECT_EQ(shortened_command(command, command.size()), command);
  EXPECT_EQ(shortened_command(command, command.size() - 1), "python train.py data/a /out/ --name 训练");
  EXPECT_EQ(shortened_command(command, 41), "python train.py data/a /out/ --name ...");
}

TEST(CommandLine, LosesOnlyTheFoldersThatHideItsScript) {
  EXPECT_EQ(without_folders("/bin/torchrun --log_dir=/a/logs /me/train.py --config /lr3/c.py"),
            "torchrun --log_dir=logs train.py --config /lr3/c.py");
  EXPECT_EQ(without_folders("/bin/bash /me/run.sh /lr3/c.yaml"), "bash run.sh /lr3/c.yaml");
  for (const std::vector<std::string>& command : std::vector<std::vector<std::string>>{
           {},
           {"bash", "-c", "python /me/train.py --out /data/out/"},
           {"sh", "-c", "echo it's /a/b;  cd /data;./python train.py"},
           {"python", "-c", "print(n //3)"},
           {"env", "PYTHONPATH=/a:/b", "OUT=/c/", "python", "tools/train.py"},
       }) {
    EXPECT_EQ(without_folders(display_command(command)), display_command(command));
  }
  EXPECT_EQ(without_folders(display_command(std::vector<std::string>{"env", "A=it's", "/me/train.py"})),
            R"(env 'A=it'\''s' train.py)");
}

TEST(CommandLine, LeavesOtherArgumentsAlone) {
  const std::vector<std::string> command{
      "hf_datasets_preprocessing.py", "--max-tokens=512", "--tokenizer", "bert", "--use-auth", "--fast"};
  EXPECT_EQ(shown(command), "hf_datasets_preprocessing.py --max-tokens=512 --tokenizer bert --use-auth --fast");
  EXPECT_EQ(shown({"echo", "it's", ""}), R"(echo 'it'\''s' '')");
}

TEST(Properties, PrintableTextIsAFixedPointOfTheSameLength) {
  EXPECT_TRUE(rc::check([](const std::string& text) {
    const std::string safe = printable(text);
    return safe.size() == text.size() && printable(safe) == safe;
  }));
}

TEST(Properties, TheValueOfASecretOptionNeverShows) {
  EXPECT_TRUE(rc::check([](std::vector<std::string> command, const std::string& rest, bool joined) {
    const std::string secret = "hunter2" + rest + "hunter2";
    command.emplace_back(joined ? "--password=" + secret : "--password");
    if (!joined) command.push_back(secret);
    return display_command(command).find("hunter2") == std::string::npos;
  }));
}

}  // namespace
}  // namespace oomcast
