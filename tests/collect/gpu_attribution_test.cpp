#include <fmt/format.h>

#include "collect/gpu/gpu_collector.hpp"
#include "data/tick.hpp"
#include "support/printers.hpp"
#include "support/series.hpp"

namespace oomcast::test {
namespace {

using collect::GpuAttribution;
using collect::GpuProcess;
using collect::GpuState;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// The job is pids 10 and 11; 20 is a neighbour; no other pid exists here.
Tick observe(GpuAttribution& attribution, const std::vector<GpuState>& states,
             const std::vector<collect::GpuFault>& faults = {}, Seconds time = 0s) {
  Tick tick;
  attribution.observe({time, states, faults, {10, 11}, [](int pid) { return pid <= 20; }, [] { return 100_GiB; }},
                      tick);
  return tick;
}

GpuState gpu(unsigned index, Bytes used, const std::vector<GpuProcess>& processes = {}) {
  GpuState state{
      .index = index, .used = used, .free = 16_GiB - used, .lists_processes = true, .process_count = processes.size()};
  std::ranges::copy(processes, state.process_slots.begin());
  std::ranges::copy(fmt::format("GPU-{}abc", index), state.uuid.characters.begin());
  return state;
}

/// Each reading as `name used/limit`, in GiB.
std::vector<std::string> readings(const Tick& tick) {
  std::vector<std::string> texts;
  texts.reserve(tick.readings.size());
  for (const auto& [series, sample] : tick.readings) {
    texts.push_back(fmt::format("{} {}/{}", series.id.name(), sample.used / 1_GiB, sample.limit.value() / 1_GiB));
  }
  return texts;
}

TEST(GpuAttribution, OthersHoldWhatIsKnownNotToBeTheJobs) {
  const auto others_with = [](const std::vector<GpuProcess>& processes) {
    GpuAttribution attribution({});
    return observe(attribution, {gpu(0, 9_GiB, processes)}).readings.back().sample.others;
  };
  EXPECT_EQ(others_with({{10, 1_GiB}, {20, 6_GiB}, {11, 2_GiB}}), 6_GiB);
  EXPECT_EQ(others_with({{10, 1_GiB}}), 8_GiB);
  EXPECT_EQ(others_with({{10, 1_GiB}, {11, Bytes()}}), std::nullopt);
}

TEST(GpuAttribution, OtherJobsOnlyLowerTheLimit) {
  GpuAttribution attribution({});
  const auto seen =
      observe(attribution, {gpu(0, 9_GiB, {{10, 1_GiB}, {20, 6_GiB}, {11, 2_GiB}}), gpu(1, 5_GiB, {{20, 5_GiB}})});
  EXPECT_THAT(readings(seen), ElementsAre("gpu0/10 1/8", "gpu0/11 2/9", "gpu0 3/10"));
}

TEST(GpuAttribution, EndsAProcessThatLeaves) {
  GpuAttribution attribution({});
  observe(attribution, {gpu(0, 1_GiB, {{10, 1_GiB}})});
  const auto seen = observe(attribution, {gpu(0, Bytes())});
  EXPECT_THAT(seen.ended, ElementsAre("gpu0/10"_id));
  EXPECT_THAT(readings(seen), ElementsAre("gpu0 0/16"));
}

TEST(GpuAttribution, GivesNoReadingWhenTheProcessListFails) {
  GpuAttribution attribution({});
  observe(attribution, {gpu(0, 1_GiB, {{10, 1_GiB}})});
  GpuState failed = gpu(0, 1_GiB);
  failed.lists_processes = false;
  EXPECT_THAT(observe(attribution, {failed}).readings, IsEmpty());
}

TEST(GpuAttribution, FallsBackToTheDeviceForTheHostsPidsOrAnEmptyList) {
  for (const auto& listed : {std::vector<GpuProcess>{{54321, 2_GiB}}, std::vector<GpuProcess>{}}) {
    GpuAttribution attribution({.in_pid_namespace = true});
    observe(attribution, {gpu(0, Bytes())});
    observe(attribution, {gpu(0, 2_GiB, listed)});
    const auto seen = observe(attribution, {gpu(0, 2_GiB, listed)});
    EXPECT_THAT(readings(seen), ElementsAre("gpu0 2/16"));
    EXPECT_EQ(seen.notices.size(), 1U);
  }
}

TEST(GpuAttribution, FallsBackWhenOurOwnMemoryIsUnknown) {
  GpuAttribution attribution({});
  EXPECT_EQ(observe(attribution, {gpu(0, 2_GiB, {{10, std::nullopt}})}).readings.at(0).series.labels.at("scope"),
            "device");
}

TEST(GpuAttribution, DoesNotFallBackForWhatWasThereBeforeTheJob) {
  GpuAttribution attribution({.in_pid_namespace = true});
  for (int poll = 0; poll < 5; ++poll)
    EXPECT_THAT(observe(attribution, {gpu(0, 9_GiB, {{54321, 9_GiB}})}).readings, IsEmpty());
}

TEST(GpuAttribution, UsesTheHostsHeadroomForUnifiedMemory) {
  GpuAttribution attribution({});
  GpuState state = gpu(0, Bytes(), {{10, 3_GiB}});
  state.unified = true;
  state.used = state.free = std::nullopt;
  EXPECT_THAT(readings(observe(attribution, {state})), ElementsAre("gpu0/10 3/103", "gpu0 3/103"));
}

TEST(GpuAttribution, FollowsCudaVisibleDevices) {
  const std::vector states{gpu(0, Bytes()), gpu(1, Bytes()), gpu(2, Bytes())};
  const auto visible = [&](const char* setting) {
    std::string indices;
    for (const GpuState* state : GpuAttribution({.visible_devices = setting}).visible(states))
      indices += std::to_string(state->index);
    return indices;
  };
  EXPECT_EQ(visible("2,0"), "20");
  EXPECT_EQ(visible("GPU-1a"), "1");
  EXPECT_EQ(visible("0,9,1"), "0");
  EXPECT_EQ(visible("7"), "012");
  EXPECT_EQ(visible(""), "");
  EXPECT_EQ(visible("-1"), "");
}

TEST(GpuAttribution, ReportsFaultsOfTheJobsGpusWithoutRepeats) {
  GpuAttribution attribution({});
  const std::vector states{gpu(0, 1_GiB, {{10, 1_GiB}}), gpu(1, Bytes())};
  const std::vector<collect::GpuFault> faults{
      {0, EventKind::gpu_xid, 79}, {0, EventKind::gpu_xid, 79}, {1, EventKind::gpu_xid, 31}};
  const auto events = observe(attribution, states, faults).events;
  ASSERT_EQ(events.size(), 1U);
  EXPECT_EQ(events[0].detail, "GPU 0 reported Xid 79: the GPU has fallen off the bus");
  EXPECT_THAT(observe(attribution, states, faults, 1min).events, IsEmpty());
  EXPECT_EQ(observe(attribution, states, faults, 1h).events.size(), 1U);
}

}  // namespace
}  // namespace oomcast::test
