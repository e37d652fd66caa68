#include "base/terminal.hpp"

#include "support/printers.hpp"

namespace oomcast {
namespace {

TEST(TerminalText, IsMeasuredInColumnsWhateverTheLocale) {
  EXPECT_EQ(columns_of("训练 e\u0301"), 6);
  EXPECT_EQ(columns_of("\033[1;31mleak\033[0m"), 4);
  EXPECT_EQ(cell("训练任务", 6, true), "训练~ ");
  EXPECT_EQ(cell("训练", 3, false), "?? ");
  EXPECT_EQ(cut("a\033[2J\xff\u2028", 80, true), "a?[2J??");
}

TEST(TerminalText, WrapsAtSpacesAndSplitsLongWordsBetweenCharacters) {
  EXPECT_THAT(wrapped(" one two three ", 7), ::testing::ElementsAre("one two", "three"));
  EXPECT_THAT(wrapped("训练任务 x", 5), ::testing::ElementsAre("训练", "任务", "x"));
  EXPECT_THAT(wrapped("训练", 0), ::testing::ElementsAre("训", "练"));
  EXPECT_THAT(wrapped("  ", 7), ::testing::IsEmpty());
}

TEST(TerminalText, ALineKeepsItsIndentationAndItsColours) {
  std::string_view text = "  \033[32mstable\033[0m now";
  EXPECT_EQ(take_line(text, 8), "  \033[32mstable\033[0m");
  EXPECT_EQ(text, "now");
}

TEST(TerminalText, LabelledTextKeepsALongPathWhole) {
  const std::string path(150, 'x');
  EXPECT_EQ(labelled("seen", "in  " + path + " today"), "  seen    in\n          " + path + "\n          today\n");
}

}  // namespace
}  // namespace oomcast
