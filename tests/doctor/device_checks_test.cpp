#include <fmt/ranges.h>

#include "doctor/examples.hpp"
#include "support/draws.hpp"

namespace oomcast::doctor {
namespace {

class DeviceChecks : public testing::Test, public ExampleNode {
 protected:
  std::string with_visible(const std::string& list) {
    facts.variables["CUDA_VISIBLE_DEVICES"] = list;
    return says("gpu.visible");
  }
};

TEST_F(DeviceChecks, CudaStopsAtTheFirstEntryThatIsNoGpu) {
  EXPECT_THAT(with_visible("1, GPU-0a"), verdict("ok", "2 of 2"));
  EXPECT_THAT(with_visible("0,-1,1"), verdict("ok", "1 of 2"));
  EXPECT_THAT(with_visible("0,2,1"), verdict("warning", "2 is no GPU here, and CUDA stops at it, with 1 of 2"));
  EXPECT_THAT(with_visible("GPU-"), verdict("error", "0 of 2"));
  EXPECT_THAT(with_visible("0,GPU-0abc"), verdict("error", "twice"));
  EXPECT_THAT(with_visible(""), verdict("warning", "\nunset CUDA_VISIBLE_DEVICES"));
  EXPECT_THAT(with_visible("-1"), verdict("warning", "hides every GPU"));
}

TEST_F(DeviceChecks, AnyListOfDistinctGpusShowsThemAll) {
  for (unsigned index = 2; index < 8; ++index) facts.driver.gpus.push_back(example_gpu(index));
  EXPECT_TRUE(rc::check([&] {
    std::vector<std::string> entries;
    for (int left = 8, index = test::any_below(8); left > 0; left -= 1 + test::any_below(4), index = (index + 3) % 8)
      entries.push_back(test::any_of({std::to_string(index), fmt::format("GPU-{}a", index)}));
    const std::string said = with_visible(fmt::format("{}", fmt::join(entries, ",")));
    return testing::Matches(verdict("ok", fmt::format("shows {} of 8", entries.size())))(said);
  }));
}

TEST_F(DeviceChecks, NumbersAreAmbiguousAmongDifferentGpus) {
  facts.driver.gpus[1].model = "T4";
  EXPECT_THAT(with_visible("GPU-1"), verdict("ok"));
  EXPECT_THAT(with_visible("1"), verdict("warning", "\nexport CUDA_DEVICE_ORDER=PCI_BUS_ID"));
  facts.variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
  EXPECT_THAT(with_visible("1"), verdict("ok"));
}

TEST_F(DeviceChecks, MemoryHeldOnAnIdleGpuIsAWarningAndOnABusyOneIsNot) {
  facts.driver.gpus[0].users = {{41, "jupyter", 6_GiB}, {42, "Xorg", 50_MiB}};
  EXPECT_THAT(says("gpu.contexts"), verdict("warning", "pid 41 (jupyter)"));
  EXPECT_THAT(says("gpu.contexts"), testing::Not(testing::HasSubstr("Xorg")));
  facts.driver.gpus[0].utilization_percent = 90;
  EXPECT_THAT(says("gpu.contexts"), verdict("ok", "pid 41"));
}

TEST_F(DeviceChecks, ARankThatAlsoOpenedGpu0HasAStrayContext) {
  facts.driver.gpus[0].users = {{41, "python", 400_MiB}};
  facts.driver.gpus[1].users = {{41, "python", 9_GiB}};
  EXPECT_THAT(says("gpu.contexts"), verdict("warning", "a stray context: it works on GPU 1"));
}

TEST_F(DeviceChecks, MemoryOfNoListedProcessIsAWarning) {
  facts.driver.gpus[1].used = 5_GiB;
  EXPECT_THAT(says("gpu.contexts"), verdict("warning", "of GPU 1 is held by no process"));
}

TEST_F(DeviceChecks, ALostGpuIsAnError) {
  facts.driver.gpus[1].is_lost = true;
  EXPECT_THAT(says("gpu.driver"), verdict("error", "GPU 1 is lost"));
}

}  // namespace
}  // namespace oomcast::doctor
