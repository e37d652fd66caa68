#include "diagnose/gpu/gpu_oom_judge.hpp"

#include "support/printers.hpp"
#include "support/series.hpp"

namespace oomcast::diagnose {
namespace {

class FailedAllocations : public ::testing::Test {
 protected:
  /// With these figures, half of the card is unused cache.
  void fails(Seconds time, bool is_uncaught = false, std::span<const Leak> leaks = {}) {
    judge.add({.time = time,
               .pid = 7,
               .gpu = GpuId{0},
               .step = states[7].step,
               .figures = {2_GiB, 7_GiB, 15_GiB, 500_MiB, 16_GiB},
               .is_uncaught = is_uncaught},
              states, leaks);
  }

  /// A letter for each event: `c` if it was caught, and `f` if it was fatal.
  static std::string outcomes(const std::vector<Event>& events) {
    std::string letters;
    for (const Event& event : events) letters += event.was_caught() ? 'c' : 'f';
    return letters;
  }

  GpuOomCause cause_with_leak_in(const std::string& series) {
    fails(1s, true, std::vector<Leak>{{series_called(series), {.lasted = 1min, .rate = 100_MiB / 1s}}});
    return judge.finish(true, {}).at(0).gpu_oom.value().cause;
  }

  GpuOomJudge judge;
  HookStates states{{7, {.step = 3}}, {8, {.step = 3}}};
};

TEST_F(FailedAllocations, AreCaughtOnceTheProcessTakesAnotherStep) {
  fails(10s);
  EXPECT_EQ(outcomes(judge.review(11s, states)), "");
  states[7].step = 4;
  EXPECT_EQ(outcomes(judge.review(12s, states)), "c");
  EXPECT_EQ(outcomes(judge.finish(true, {})), "");
}

TEST_F(FailedAllocations, OfAServerAreCaughtIfItLivesOn) {
  fails(10s);
  EXPECT_EQ(outcomes(judge.review(5min, states)), "");
  EXPECT_EQ(outcomes(judge.review(11min, states)), "c");
}

TEST_F(FailedAllocations, OfAServerAreCaughtIfItStillAllocatesAMinuteLater) {
  states[7].step.reset();
  fails(10s);
  states[7].devices = {{.allocations = 5}};
  EXPECT_EQ(outcomes(judge.review(20s, states)), "");
  EXPECT_EQ(outcomes(judge.review(80s, states)), "");
  states[7].devices = {{.allocations = 6}};
  EXPECT_EQ(outcomes(judge.review(81s, states)), "c");
}

TEST_F(FailedAllocations, AreFatalIfTrainingOnlySavesACheckpointAndFails) {
  fails(10s);
  for (int second = 10; second < 200; ++second) {
    states[7].devices = {{.allocations = second}};
    EXPECT_EQ(outcomes(judge.review(second * 1s, states)), "");
  }
  EXPECT_EQ(outcomes(judge.finish(true, {})), "f");
}

TEST_F(FailedAllocations, ThatAreRaisedAfterALongCleanUpMakeOneFatalEvent) {
  fails(10s);
  EXPECT_EQ(outcomes(judge.review(3min, states)), "");
  fails(4min, true);
  EXPECT_EQ(outcomes(judge.finish(true, {})), "f");
}

TEST_F(FailedAllocations, OfAWorkerThatThenVanishesAreFatal) {
  fails(10s);
  states.erase(7);
  EXPECT_EQ(outcomes(judge.review(70s, states)), "f");
}

TEST_F(FailedAllocations, ThatEndAProcessAreCaughtOnlyIfAnotherTrainsInItsPlace) {
  for (const bool trains : {false, true}) {
    fails(10s, true);
    HookStates later{{9, {.devices = {{}}}}};
    if (trains) later[9].step = 1;
    EXPECT_EQ(outcomes(judge.review(20s, later)), trains ? "c" : "");
    EXPECT_EQ(outcomes(judge.finish(false, {})), trains ? "" : "f");
  }
}

TEST_F(FailedAllocations, ThatEndOneRankAreFatalAlthoughTheOthersHang) {
  fails(10s);
  fails(11s, true);
  states.erase(7);
  states[8].step = 4;
  EXPECT_EQ(outcomes(judge.review(20s, states)), "");
  const auto events = judge.review(70s, states);
  ASSERT_EQ(outcomes(events), "f");
  EXPECT_EQ(events[0].time, 10s);
  EXPECT_EQ(events[0].detail,
            "pid 7 ran out of GPU memory on GPU 0, asking for 2 GiB: 7 GiB allocated, 15 GiB reserved, 500 MiB free; "
            "the unused cache is in pieces that are too small");
}

TEST_F(FailedAllocations, AtTheEndDependOnHowTheJobEnded) {
  fails(10s);
  EXPECT_EQ(outcomes(judge.finish(false, {})), "c");
  fails(10s);
  EXPECT_EQ(outcomes(judge.finish(true, {})), "f");
  // A launch script may hide the status.
  fails(10s, true);
  EXPECT_EQ(outcomes(judge.finish(false, {})), "f");
}

TEST_F(FailedAllocations, OfAJobThatSkipsBatchesForAWeekMakeFewEventsAndKeepTheLast) {
  std::vector<Event> events;
  for (int minute = 0; minute < 7 * 24 * 60; ++minute) {
    fails(minute * 1min);
    states[7].step = 4 + minute;
    std::ranges::move(judge.review(minute * 1min + 1s, states), std::back_inserter(events));
  }
  EXPECT_EQ(outcomes(events), std::string(14, 'c'));
  const auto last = judge.finish(true, {});
  ASSERT_EQ(outcomes(last), "c");
  EXPECT_EQ(last[0].time, 7 * 24h - 1min);
}

TEST_F(FailedAllocations, OfAJobThatLeaksOnThatGpuAreNeverBlamedOnFragmentation) {
  EXPECT_EQ(cause_with_leak_in("gpu0"), GpuOomCause::leak);
  EXPECT_EQ(cause_with_leak_in("gpu0.outside"), GpuOomCause::leak);
  EXPECT_EQ(cause_with_leak_in("gpu0.split"), GpuOomCause::fragmentation);
  EXPECT_EQ(cause_with_leak_in("gpu1"), GpuOomCause::fragmentation);
}

TEST(GpuOomCause, IsTheNeighbourOrTheLeakWhicheverHasTakenMore) {
  const GpuOomFigures crowded{.requested = 20_MiB, .free = 1_MiB, .capacity = 16_GiB, .others = 6_GiB};
  EXPECT_EQ(cause_of(crowded, GpuGrowth{100_MiB}), GpuOomCause::other_process);
  EXPECT_EQ(cause_of(crowded, GpuGrowth{8_GiB}), GpuOomCause::leak);
}

TEST(GpuOomCause, IsNoLeakThatIsTooSmallToMatter) {
  const GpuOomFigures spike{9_GiB, 10_GiB, 10_GiB, 5_GiB, 16_GiB};
  EXPECT_EQ(cause_of(spike, GpuGrowth{300_MiB}), GpuOomCause::full);
  EXPECT_EQ(cause_of(spike, GpuGrowth{5_GiB}), GpuOomCause::leak);
}

}  // namespace
}  // namespace oomcast::diagnose
