#include "monitor/rescue.hpp"

#include "support/printers.hpp"

namespace oomcast::monitor {
namespace {

TEST(Rescue, AnIncidentLastsUntilEverySeriesInItIsOutOfDanger) {
  Rescue rescue(std::nullopt);
  const auto opens = [&](const char* name, Level level) {
    return rescue.opens_incident({.name = name}, {.level = level});
  };
  EXPECT_FALSE(opens("gpu0", Level::warning));
  EXPECT_TRUE(opens("gpu0", Level::critical));
  EXPECT_FALSE(opens("gpu1", Level::critical));
  EXPECT_FALSE(opens("gpu0", Level::resolved));
  EXPECT_FALSE(opens("gpu1", Level::warning));
  EXPECT_FALSE(opens("gpu1", Level::critical));
  EXPECT_FALSE(opens("gpu1", Level::info));
  EXPECT_EQ(rescue.incident(), 0);
  EXPECT_TRUE(opens("gpu0", Level::critical));
}

}  // namespace
}  // namespace oomcast::monitor
