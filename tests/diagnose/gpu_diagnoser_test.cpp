#include "diagnose/gpu/gpu_diagnoser.hpp"

#include "data/tick.hpp"
#include "support/printers.hpp"
#include "support/series.hpp"

namespace oomcast::diagnose {
namespace {

/// A process that leaks 10 MiB in each step, at one step a second.
class GpuDiagnosis : public ::testing::Test {
 protected:
  void SetUp() override {
    diagnoser.observe(Tick{.readings = {{{"gpu0/7"_id}, {.time = 100s, .source = Source::pytorch}}}});
  }

  void snapshot(Seconds time, std::optional<std::int64_t> step, Bytes live) {
    const GpuSnapshot blocks{{{Frame{.function = "train", .file = "train.py", .line = 3}}, live}};
    diagnoser.observe(HookReport{.pid = 7, .time = time, .state = {.step = step}, .snapshot = blocks});
  }

  /// The share of the growth that is attributed to the line.
  [[nodiscard]] double share() const {
    const auto findings = diagnoser.explain(leaks);
    const auto found = std::ranges::find_if(findings, [](const Finding& each) { return !each.stacks.empty(); });
    return found != findings.end() ? found->share : 0;
  }

  GpuDiagnoser diagnoser;
  std::array<Leak, 2> leaks{Leak{{"gpu0"_id}, {100s, 100s, 10_MiB / 1s, 10_MiB}},
                            Leak{{"gpu0/7"_id}, {100s, 100s, 10_MiB / 1s, 10_MiB}}};
};

TEST_F(GpuDiagnosis, APauseBetweenSnapshotsTakesNoBlameFromTheLine) {
  snapshot(0s, 10, 100_MiB);
  snapshot(100s, 20, 200_MiB);
  EXPECT_NEAR(share(), 1, 1e-9);
}

TEST_F(GpuDiagnosis, ALineThatKeepsAPartOfEachStepGetsThatPart) {
  snapshot(0s, 10, 100_MiB);
  snapshot(100s, 20, 130_MiB);
  EXPECT_NEAR(share(), 0.3, 1e-9);
}

TEST_F(GpuDiagnosis, TheStepsOfAFasterProcessOnTheCardDoNotCount) {
  diagnoser.observe(Tick{.readings = {{{"gpu0/8"_id}, {.time = 100s}}}});
  leaks[0].growth.per_step = 10_MiB / 20;
  snapshot(0s, 10, 100_MiB);
  snapshot(10s, 20, 130_MiB);
  EXPECT_NEAR(share(), 0.3, 1e-9);
}

TEST_F(GpuDiagnosis, SnapshotsOfAJobThatIsFreeingItsTensorsTakeNoBlameFromTheLine) {
  for (int second = 0; second < 10; ++second) snapshot(second * 1s, std::nullopt, second * 10_MiB);
  snapshot(10s, std::nullopt, 40_MiB);
  snapshot(11s, std::nullopt, 10_MiB);
  snapshot(12s, std::nullopt, 10_MiB);
  EXPECT_NEAR(share(), 1, 1e-9);
}

TEST_F(GpuDiagnosis, TimeCountsWhereNoStepWasTaken) {
  snapshot(0s, 10, 100_MiB);
  snapshot(20s, 10, 200_MiB);
  EXPECT_NEAR(share(), 0.5, 1e-9);
}

TEST_F(GpuDiagnosis, TimeCountsWhereStepsAreNotCounted) {
  snapshot(0s, std::nullopt, 100_MiB);
  snapshot(20s, std::nullopt, 200_MiB);
  EXPECT_NEAR(share(), 0.5, 1e-9);
}

}  // namespace
}  // namespace oomcast::diagnose
