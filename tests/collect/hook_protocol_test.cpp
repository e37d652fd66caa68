#include <fmt/format.h>

#include "collect/hook/hook_collector.hpp"
#include "support/printers.hpp"

namespace oomcast::collect {
namespace {

HookReport parsed(std::string_view packet) {
  Masker masker;
  return parse_report(packet, masker);
}

TEST(HookProtocol, MasksWithTheJobsVariablesAndThenCuts) {
  const std::string secret(400, 'q');
  const HookReport report = parsed(fmt::format(
      "variable\tMY_TOKEN\t{0}\nphase\t{0}\ncensus\ncontainer\ta['{0}']['{1}']\n", secret, std::string(50, 'k')));
  EXPECT_EQ(report.state.phase, "***");
  EXPECT_EQ(report.census.value().at(0).path, "a['***']['" + std::string(37, 'k') + "...']");
}

TEST(HookProtocol, ReadsADeviceWithUnknownCounters) {
  const HookState state = parsed("step\t7\t\ndevice\tjax\t1\tGPU-ab\t1024\t2048\t\t\t\t4096\t\t\n").state;
  EXPECT_EQ(state.step, 7);
  EXPECT_EQ(state.last_step, std::nullopt);
  ASSERT_EQ(state.devices.size(), 1U);
  EXPECT_EQ(state.devices[0].high, 2_KiB);
  EXPECT_EQ(state.devices[0].reserved, std::nullopt);
  EXPECT_EQ(state.devices[0].cap, 4_KiB);
}

TEST(HookProtocol, SkipsInvalidLines) {
  const HookReport report = parsed(
      "step\t-3\nphase\t\x1b[2J\xff\ndevice\tnvml\t0\t\t5\ndevice\tjax\t0\t\t99999999999999999\ndevice\n"
      "site\t5\tf\ta.py\t1\ncontainer\ta\nsnapshot\nsite\t5\noom\tother\n\t\t\n");
  EXPECT_EQ(report.state.step, std::nullopt);
  EXPECT_EQ(report.state.phase, "?[2J?");
  EXPECT_TRUE(report.state.devices.empty());
  EXPECT_TRUE(report.snapshot.value().empty());
  EXPECT_FALSE(report.census || report.oom);
}

TEST(HookProtocol, BuildsStacksFromTheFramesBeforeThem) {
  const auto snapshot = parsed("snapshot\nframe\tf\ta.py\t1\nframe\tg\tb.py\t2\nsite\t512\t1\t9\t0\n").snapshot;
  const std::vector<Frame> stack{{.function = "g", .file = "b.py", .line = 2},
                                 {.function = "f", .file = "a.py", .line = 1}};
  EXPECT_TRUE(snapshot == (GpuSnapshot{{stack, bytes(512)}}));
}

TEST(HookProtocol, ReadsASurveyWithMaskedNamesAndWithoutItsInvalidBounds) {
  const HookReport report = parsed(
      "variable\tMY_TOKEN\tZq7vK2mX9pLw\nsurvey\nbound\tcontainer\tguess\ta['Zq7vK2mX9pLw']\t0\t77\t3\t40\t0\t1024\n"
      "bound\tloop\texact\ta.py:1\t0\t78\t-1\t9\nbound\tother\texact\ta.py:1\t0\t79\t1\t9\nbound\n");
  ASSERT_EQ(report.survey.value().size(), 1U);
  const Bound& bound = report.survey.value().front();
  EXPECT_EQ(bound.name, "a['***']");
  EXPECT_EQ(std::tuple(bound.done, bound.total, bound.gpu_item_size), std::tuple(3, 40, 1_KiB));
  EXPECT_EQ(bound.certainty, Certainty::guess);
}

TEST(HookProtocol, BoundsEveryList) {
  std::string packet = "census\n";
  for (int i = 0; i < 1000; ++i) packet += fmt::format("container\t{0}\ngained\t{0}\nsummary\t{0:900}\n", i);
  const HookReport report = parsed(packet);
  EXPECT_EQ(report.census.value().size(), 64U);
  EXPECT_EQ(report.state.gains.size(), 64U);
  EXPECT_LT(report.memory_summary.size(), 17'000U);
}

}  // namespace
}  // namespace oomcast::collect
