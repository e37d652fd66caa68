#include "collect/gpu/framework_series.hpp"

#include "collect/gpu/wasted_memory.hpp"
#include "data/tick.hpp"
#include "support/printers.hpp"
#include "support/series.hpp"

namespace oomcast::collect {
namespace {

HookState on_gpu(std::string identity, Bytes allocated, std::optional<Bytes> reserved, Bytes cap) {
  return {.devices = {{.identity = std::move(identity),
                       .allocated = allocated,
                       .high = allocated,
                       .reserved = reserved,
                       .cap = cap}}};
}

class Frameworks : public ::testing::Test {
 protected:
  void driver_reports(Bytes free, std::map<int, Bytes> held) {
    Tick ignored;
    series.observe_driver({{{0}, "GPU-aaa"}, {{1}, "GPU-bbb", "A1", free, std::move(held)}}, ignored);
  }

  Sample sample_of(const std::string& name, const HookStates& states) {
    Tick tick;
    series.observe(states, tick);
    for (const Reading& reading : tick.readings) {
      if (reading.series.id.name() == name) return reading.sample;
    }
    throw std::runtime_error("no " + name);
  }

  void pool_is_reported(Bytes reserved) {
    sample_of("gpu1", {{7, on_gpu("bbb", 1_GiB, reserved, 16_GiB)}});
    series.note_report(7, 1s);
  }

  /// The reading of `gpu1.outside` after a poll of the driver, if there is one.
  std::optional<Bytes> outside_when_holding(Bytes held) {
    Tick poll;
    series.observe_driver({{{1}, "GPU-bbb", "A1", 16_GiB - held, {{7, held}}}}, poll);
    return poll.readings.empty() ? std::nullopt : std::optional(poll.readings.front().sample.used);
  }

  FrameworkSeries series;
};

TEST_F(Frameworks, APoolCanGrowByWhatIsFreeAndWasNotTakenSince) {
  driver_reports(7_GiB, {{7, 1_GiB}});
  EXPECT_EQ(sample_of("gpu1", {{7, on_gpu("bbb", 1_GiB, 3_GiB, 16_GiB)}}).limit, 8_GiB);
  driver_reports(5_GiB, {});
  EXPECT_EQ(sample_of("gpu1", {{7, on_gpu("bbb", 4_GiB, 5_GiB, 16_GiB)}}).limit, 8_GiB);
}

TEST_F(Frameworks, GrowthThatTheDriverSeesBeforeTheHookDoesIsNotCountedTwice) {
  const auto limit_with = [&](Bytes pool) { return sample_of("gpu1", {{7, on_gpu("bbb", pool, pool, 16_GiB)}}).limit; };
  driver_reports(14_GiB, {{7, 2_GiB}});
  EXPECT_EQ(limit_with(1_GiB), 15_GiB);
  series.note_report(7, 1s);
  for (int poll = 0; poll < 3; ++poll) {
    driver_reports(8_GiB, {{7, 8_GiB}});
    limit_with(1_GiB);
  }
  EXPECT_EQ(limit_with(9_GiB), 15_GiB);
  series.note_report(7, 2s);
  driver_reports(2_GiB, {{7, 10_GiB}});
  EXPECT_EQ(limit_with(9_GiB), 11_GiB) << "a neighbour has taken the rest";
}

TEST_F(Frameworks, MemoryBesideThePoolIsNotThatOfOtherJobsAndACappedPoolLosesNothingToThem) {
  const auto others_with = [&](Bytes held, Bytes cap) {
    Tick ignored;
    series.observe_driver({{{1}, "GPU-bbb", "A1", 14_GiB - held, {{7, held}}, 2_GiB + held, 2_GiB}}, ignored);
    return sample_of("gpu1", {{7, on_gpu("bbb", 1_GiB, 1_GiB, cap)}}).others;
  };
  EXPECT_EQ(others_with(1_GiB, 16_GiB), 2_GiB);
  EXPECT_EQ(others_with(9_GiB, 16_GiB), 2_GiB);
  EXPECT_EQ(others_with(1_GiB, 4_GiB), std::nullopt);
}

TEST_F(Frameworks, APoolOfUnknownSizeIsBoundByItsCapAlone) {
  driver_reports(100_MiB, {});
  EXPECT_EQ(sample_of("gpu1", {{7, on_gpu("1", 1_GiB, std::nullopt, 14_GiB)}}).limit, 14_GiB);
}

TEST_F(Frameworks, TheDriversFiguresAreUsedForProcessesWithoutAFramework) {
  driver_reports(2_GiB, {{7, 4_GiB}, {8, 1_GiB}});
  const Sample whole = sample_of("gpu1", {{7, on_gpu("0", 1_GiB, 3_GiB, 16_GiB)}});
  EXPECT_EQ(whole.used, 2_GiB);
  EXPECT_EQ(whole.limit, 6_GiB);
}

TEST_F(Frameworks, TheDriversFiguresAreNotUsedWhileTheProcessShutsDown) {
  HookStates states{{7, on_gpu("1", 1_GiB, 3_GiB, 16_GiB)}};
  sample_of("gpu1", states);
  states[7].is_final = true;
  Tick tick{.readings = {{{"gpu1"_id}, {.used = 4_GiB}}}};
  series.observe(states, tick);
  series.observe_driver({}, tick);
  EXPECT_TRUE(tick.readings.empty());
}

TEST_F(Frameworks, GrowthBesideAnUnchangedPoolIsOutside) {
  driver_reports(16_GiB, {});
  std::optional<Bytes> outside;
  for (const Bytes held : {3_GiB, 3_GiB, 4_GiB, 5_GiB}) {
    pool_is_reported(2_GiB);
    outside = outside_when_holding(held);
  }
  EXPECT_EQ(outside, 2_GiB);
}

TEST_F(Frameworks, APoolThatGrowsBetweenTwoReportsIsNotOutside) {
  driver_reports(16_GiB, {});
  for (const Bytes reserved : {2_GiB, 2_GiB, 6_GiB}) {
    pool_is_reported(reserved);
    EXPECT_EQ(outside_when_holding(reserved + 1_GiB), std::nullopt);
  }
  for (const Bytes held : {8_GiB, 9_GiB, 10_GiB}) {
    // A sample without a new report repeats the last state.
    sample_of("gpu1", {{7, on_gpu("bbb", 1_GiB, 6_GiB, 16_GiB)}});
    EXPECT_EQ(outside_when_holding(held), std::nullopt);
  }
}

TEST_F(Frameworks, APoolThatHasGrownSinceItsLastReportIsNotOutside) {
  driver_reports(16_GiB, {});
  for (Bytes reserved = 2_GiB; reserved < 12_GiB; reserved += 1_GiB) {
    for (const Bytes not_yet_reported : {Bytes(), Bytes(), 1_GiB}) {
      pool_is_reported(reserved);
      EXPECT_EQ(outside_when_holding(reserved + 1_GiB + not_yet_reported), std::nullopt);
    }
  }
}

TEST_F(Frameworks, HolesCountAgainstTheLimitOnceThePoolHasGrownBesideThem) {
  const auto limit_with = [&](Bytes reserved, Bytes split) {
    HookState state = on_gpu("1", reserved - split, reserved, 16_GiB);
    state.devices[0].split = split;
    return sample_of("gpu1", {{7, state}}).limit;
  };
  EXPECT_EQ(limit_with(8_GiB, 3_GiB), 16_GiB);
  EXPECT_EQ(limit_with(8_GiB + 2_MiB, 3_GiB), 16_GiB);
  EXPECT_EQ(limit_with(9_GiB, 3_GiB), 13_GiB);
  EXPECT_EQ(limit_with(9_GiB, 1_GiB), 15_GiB);
}

TEST_F(Frameworks, TheFreeBlocksOfPrivatePoolsLowerTheLimit) {
  driver_reports(6_GiB, {{7, 10_GiB}});
  HookState state = on_gpu("bbb", 1_GiB, 10_GiB, 16_GiB);
  state.devices[0].idle_private = 5_GiB;
  EXPECT_EQ(sample_of("gpu1", {{7, state}}).limit, 11_GiB);
}

TEST_F(Frameworks, WhatIsCountedAndNotOnTheCardIsLeftOutUntilItIsBack) {
  const auto used_with = [&](Bytes allocated, Bytes held) {
    driver_reports(16_GiB - held, {{7, held}});
    return sample_of("gpu1", {{7, on_gpu("bbb", allocated, allocated, 16_GiB)}}).used;
  };
  used_with(9_GiB, 9_GiB);
  EXPECT_EQ(used_with(9_GiB, 9_GiB), 9_GiB);
  EXPECT_EQ(used_with(9_GiB, 1_GiB), 1_GiB);
  // The driver has seen the new tensors before the hook has.
  EXPECT_EQ(used_with(17_GiB, 9_GiB), 9_GiB);
  EXPECT_EQ(used_with(17_GiB, 9_GiB), 9_GiB);
  used_with(9_GiB, 9_GiB);
  EXPECT_EQ(used_with(9_GiB, 9_GiB), 9_GiB);
}

TEST_F(Frameworks, ADriverThatListsAProcessWithNoMemoryIsIgnored) {
  for (int poll = 0; poll < 4; ++poll) {
    driver_reports(6_GiB, {{7, Bytes()}});
    EXPECT_EQ(sample_of("gpu1", {{7, on_gpu("bbb", 9_GiB, 9_GiB, 16_GiB)}}).used, 9_GiB);
  }
}

TEST_F(Frameworks, AnOrphanThatKeepsItsMemoryIsFlaggedOnce) {
  driver_reports(2_GiB, {{7, 4_GiB}, {8, 1_GiB}, {9, 1_GiB}});
  const auto process = [](int pid, int parent) {
    return Process{{.key = {.pid = pid}, .name = "python", .parent = parent}};
  };
  WastedGpuMemory problems;
  Tick tick;
  for (int poll = 0; poll < 100; ++poll)
    problems.observe(series, {}, {process(7, 1), process(8, 7), process(9, 1)}, 7, tick);
  ASSERT_EQ(tick.events.size(), 1U);
  EXPECT_EQ(tick.events[0].detail, "pid 9 (python) holds 1 GiB on GPU 1 after its parent has ended");
}

}  // namespace
}  // namespace oomcast::collect
