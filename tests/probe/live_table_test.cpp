#include "probe/tables/live_table.hpp"

#include <gmock/gmock.h>

#include <memory>
#include <thread>
#include <vector>

namespace oomcast::probe {
namespace {

constexpr std::uintptr_t heap_start = 0x5555'0000'0000;

Sample weighing(std::uint64_t bytes) { return {.site = 1, .bytes = bytes & 0xffffffffU}; }

TEST(LiveTable, HoldsTheLoadAtWhichItIsThinnedAndGivesEachSampleBackOnce) {
  const auto table = std::make_unique<LiveTable>();
  constexpr std::uintptr_t count = LiveTable::capacity * 5 / 8;
  for (std::uintptr_t i = 1; i <= count; ++i) ASSERT_TRUE(table->put(heap_start + i * 4112, weighing(i)));
  EXPECT_FALSE(table->take(heap_start + 4112 + 16));
  for (std::uintptr_t i = 1; i <= count; ++i) {
    ASSERT_TRUE(table->may_hold(heap_start + i * 4112));
    ASSERT_EQ(table->take(heap_start + i * 4112).bytes + 0U, i);
    ASSERT_FALSE(table->take(heap_start + i * 4112));
  }
  EXPECT_EQ(table->size(), 0U);
  EXPECT_FALSE(table->may_hold(heap_start + 4112));
}

TEST(LiveTable, RefusesWhatItHasNoRoomFor) {
  const auto table = std::make_unique<LiveTable>();
  std::size_t taken = 0;
  for (std::uintptr_t i = 0; i < 2 * LiveTable::capacity; ++i)
    taken += table->put(heap_start + 16 * i, weighing(1)) ? 1U : 0U;
  EXPECT_EQ(table->size(), taken);
  EXPECT_LE(taken, LiveTable::capacity);
}

TEST(LiveTable, LosesNoneOfManyBlocksThatShareACount) {
  const auto table = std::make_unique<LiveTable>();
  for (std::uintptr_t i = 1; i <= 600; ++i) table->put(i << 30U, weighing(i));
  for (std::uintptr_t i = 1; i <= 600; ++i) EXPECT_TRUE(table->may_hold(i << 30U) && table->take(i << 30U));
}

TEST(LiveTable, EverySampleLeavesExactlyOnceWhileAnotherThreadThins) {
  const auto table = std::make_unique<LiveTable>();
  std::atomic<std::int64_t> balance;
  {
    const std::jthread thinner([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        table->revise(
            [](std::uintptr_t key, Sample sample) { return key % 48 == 0 ? Sample() : weighing(sample.bytes + 1U); },
            [&](Sample before, Sample after) {
              balance += static_cast<int>(after.bytes) - static_cast<int>(before.bytes);
            });
      }
    });
    std::vector<std::jthread> owners;
    for (std::uintptr_t owner = 1; owner <= 3; ++owner) {
      owners.emplace_back([&, first = owner << 32U] {
        for (int poll = 0; poll < 50; ++poll) {
          for (std::uintptr_t i = 0; i < 2000; ++i) balance += table->put(first + 16 * i, weighing(5)) ? 5 : 0;
          for (std::uintptr_t i = 0; i < 2000; ++i) balance -= static_cast<int>(table->take(first + 16 * i).bytes);
        }
      });
    }
  }
  EXPECT_EQ(balance, 0);
  EXPECT_EQ(table->size(), 0U);
}

}  // namespace
}  // namespace oomcast::probe
