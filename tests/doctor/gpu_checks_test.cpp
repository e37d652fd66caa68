#include <fmt/ranges.h>

#include "doctor/examples.hpp"
#include "support/draws.hpp"

namespace oomcast::doctor {
namespace {

class CudaChecks : public testing::Test, public ExampleNode {};

TEST_F(CudaChecks, AHealthyNodeHasNoProblem) {
  for (const Check& check : checks()) EXPECT_LT(check.status, CheckStatus::warning) << result_of(check.id);
}

TEST_F(CudaChecks, ADriverIsAnErrorBelowTheMinimumAndAWarningBelowTheToolkitsOwn) {
  use_driver("520.61.05");
  EXPECT_THAT(result_of("cuda.driver"),
              has_status("error", "525.60.13 or later, or install a build for CUDA 11.8 or earlier"));
  use_driver("525.60.13");
  EXPECT_THAT(result_of("cuda.driver"), has_status("warning", "550.54.14"));
  use_driver("700.1");
  EXPECT_THAT(result_of("cuda.driver"), has_status("ok"));
}

TEST_F(CudaChecks, AForwardCompatibilityPackageStandsInForTheDriver) {
  facts.driver.version = version_of("470.42.01");
  EXPECT_THAT(result_of("cuda.driver"), has_status("ok", "forward-compatibility package 550.54.14"));
}

TEST_F(CudaChecks, TheRuntimeThatIsLoadedCountsIfItIsNewerThanTheBuilds) {
  library("libcudart.so.12").version = version_of("12.8");
  EXPECT_THAT(result_of("cuda.driver"), has_status("warning", "570.26"));
}

TEST_F(CudaChecks, VersionsThatNoRuleCoversAreUnknown) {
  use_cuda("19.0");
  torch().gpu_code.clear();
  install("torch", "9.0");
  install("torchvision", "0.1");
  EXPECT_THAT(result_of("cuda.driver"), has_status("skipped", "unknown"));
  EXPECT_THAT(result_of("cuda.architecture"), has_status("skipped", "unknown"));
  for (const Check& check : checks()) EXPECT_LT(check.status, CheckStatus::warning) << result_of(check.id);
}

TEST_F(CudaChecks, ACudaBuildWithoutAGpuOrACpuBuildWithOneIsAWarning) {
  ExampleNode login_node;
  login_node.facts.driver = {};
  EXPECT_THAT(login_node.result_of("cuda.driver"), has_status("warning", "no GPU can be reached"));
  torch().cuda.reset();
  EXPECT_THAT(result_of("cuda.build"), has_status("warning", "built for the CPU"));
  torch().is_for_other_gpus = true;
  EXPECT_THAT(result_of("cuda.build"), has_status("skipped"));
}

TEST_F(CudaChecks, MachineCodeServesItsMajorCapabilityAndPtxAnyLaterOne) {
  facts.driver.gpus = {example_gpu(0, "8.9")};
  EXPECT_THAT(result_of("cuda.architecture"), has_status("ok"));
  torch().gpu_code = {"sm_80a", "sm_90"};
  EXPECT_THAT(result_of("cuda.architecture"), has_status("error", "only sm_80a sm_90"));
  facts.driver.gpus = {example_gpu(0, "12.0")};
  EXPECT_THAT(result_of("cuda.architecture"), has_status("error", "CUDA 12.8 or later"));
  torch().gpu_code.emplace_back("compute_90");
  EXPECT_THAT(result_of("cuda.architecture"), has_status("warning", "only PTX"));
}

TEST_F(CudaChecks, AJetsonAndADesktopGpuShareNoMachineCode) {
  const auto judged = [&](const std::string& code, const std::string& capability) {
    torch().gpu_code = {code};
    facts.driver.gpus = {example_gpu(0, capability)};
    return result_of("cuda.architecture");
  };
  EXPECT_THAT(judged("sm_80", "8.7"), has_status("error", "only sm_80"));
  EXPECT_THAT(judged("sm_100", "10.1"), has_status("error", "only sm_100"));
  EXPECT_THAT(judged("sm_87", "8.9"), has_status("error", "only sm_87"));
  EXPECT_THAT(judged("sm_87", "8.7"), has_status("ok"));
  EXPECT_THAT(judged("sm_101", "11.0"), has_status("ok"));
  EXPECT_THAT(judged("compute_80", "8.7"), has_status("warning", "only PTX"));
  use_cuda("13.0");
  EXPECT_THAT(judged("sm_80", "8.7"), has_status("warning", "may not run on a Jetson"));
}

TEST_F(CudaChecks, AnOldGpuIsDroppedByCudaOrByCudnn) {
  facts.driver.gpus.push_back(example_gpu(2, "7.0"));
  library("libcudnn.so.9").version = version_of("9.11.0");
  EXPECT_THAT(result_of("cuda.architecture"), has_status("error", "cuDNN 9.11.0 has dropped"));
  use_cuda("13.0");
  EXPECT_THAT(result_of("cuda.architecture"), has_status("error", "CUDA 13.0 of torch 2.5.1 has dropped"));
  facts.variables["CUDA_VISIBLE_DEVICES"] = "0,1";
  EXPECT_THAT(result_of("cuda.architecture"), has_status("ok"));
}

TEST_F(CudaChecks, CudnnNeedsTheBuildsMajorVersionAndNoOlderMinorOne) {
  for (const auto& [version, status] :
       {std::pair("9.10.2", "ok"), {"9", "ok"}, {"9.0.0", "error"}, {"8.9.7", "error"}, {"10.1", "error"}}) {
    library("libcudnn.so.9").version = version_of(version);
    EXPECT_THAT(result_of("library.cudnn"), has_status(status, version));
  }
}

TEST_F(CudaChecks, ACudnnForAnotherCudaIsAWarning) {
  library("libcudnn.so.9").built_for_cuda = version_of("11.8");
  EXPECT_THAT(result_of("library.cudnn"), has_status("warning", "is for CUDA 11"));
}

TEST_F(CudaChecks, AMissingLibraryStopsPyTorchAndSendsTensorFlowToTheCpu) {
  library("libcublas.so.12").path.reset();
  EXPECT_THAT(result_of("library.others"), has_status("error", "the import fails"));
  torch().opens_libraries_late = true;
  EXPECT_THAT(result_of("library.others"), has_status("error", "runs on the CPU"));
  facts.driver = {};
  EXPECT_THAT(result_of("library.others"), has_status("warning", "runs on the CPU"));
}

TEST_F(CudaChecks, ATimeoutIsReportedAsNeitherHealthyNorUnfixable) {
  library("libcudnn.so.9").timed_out = true;
  EXPECT_THAT(result_of("library.cudnn"), has_status("skipped", "--timeout"));
  library("libnccl.so.2").path.reset();
  EXPECT_THAT(result_of("library.nccl"), has_status("error", "No compatible library was found"));
  torch().fix.timed_out = true;
  EXPECT_THAT(result_of("library.nccl"), has_status("error", "cut short"));
}

TEST_F(CudaChecks, LibcudaMustBeTheDriversOwn) {
  library("libcuda.so.1").version = version_of("535.54.03");
  EXPECT_THAT(result_of("library.cuda"), has_status("error", "older than the kernel's driver"));
  library("libcuda.so.1").version = version_of("1.1");
  EXPECT_THAT(result_of("library.cuda"), has_status("ok"));
  library("libcuda.so.1").path = "/usr/local/cuda/lib64/stubs/libcuda.so";
  EXPECT_THAT(result_of("library.cuda"), has_status("error", "stub"));
}

class DeviceChecks : public testing::Test, public ExampleNode {
 protected:
  std::string with_visible(const std::string& list) {
    facts.variables["CUDA_VISIBLE_DEVICES"] = list;
    return result_of("gpu.visible");
  }
};

TEST_F(DeviceChecks, CudaStopsAtTheFirstEntryThatIsNotAGpu) {
  EXPECT_THAT(with_visible("1, GPU-0a"), has_status("ok", "2 of 2"));
  EXPECT_THAT(with_visible("0,-1,1"), has_status("ok", "1 of 2"));
  EXPECT_THAT(with_visible("0,2,1"),
              has_status("warning", "2 is not a GPU here, so CUDA ignores the rest of the list and sees 1 of 2"));
  EXPECT_THAT(with_visible("GPU-"), has_status("error", "0 of 2"));
  EXPECT_THAT(with_visible("0,GPU-0abc"), has_status("error", "twice"));
  EXPECT_THAT(with_visible(""), has_status("warning", "\nunset CUDA_VISIBLE_DEVICES"));
  EXPECT_THAT(with_visible("-1"), has_status("warning", "hides every GPU"));
}

TEST_F(DeviceChecks, AnyListOfDistinctGpusShowsThemAll) {
  for (unsigned index = 2; index < 8; ++index) facts.driver.gpus.push_back(example_gpu(index));
  EXPECT_TRUE(rc::check([&] {
    std::vector<std::string> entries;
    for (int left = 8, index = test::any_below(8); left > 0; left -= 1 + test::any_below(4), index = (index + 3) % 8)
      entries.push_back(test::any_of({std::to_string(index), fmt::format("GPU-{}a", index)}));
    const std::string output = with_visible(fmt::format("{}", fmt::join(entries, ",")));
    return testing::Matches(has_status("ok", fmt::format("shows {} of 8", entries.size())))(output);
  }));
}

TEST_F(DeviceChecks, NumbersAreAmbiguousAmongDifferentGpus) {
  facts.driver.gpus[1].model = "T4";
  EXPECT_THAT(with_visible("GPU-1"), has_status("ok"));
  EXPECT_THAT(with_visible("1"), has_status("warning", "\nexport CUDA_DEVICE_ORDER=PCI_BUS_ID"));
  facts.variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
  EXPECT_THAT(with_visible("1"), has_status("ok"));
}

TEST_F(DeviceChecks, MemoryHeldOnAnIdleGpuIsAWarningAndOnABusyOneIsNot) {
  facts.driver.gpus[0].users = {{41, "jupyter", 6_GiB}, {42, "Xorg", 50_MiB}};
  EXPECT_THAT(result_of("gpu.contexts"), has_status("warning", "pid 41 (jupyter)"));
  EXPECT_THAT(result_of("gpu.contexts"), testing::Not(testing::HasSubstr("Xorg")));
  facts.driver.gpus[0].utilization_percent = 90;
  EXPECT_THAT(result_of("gpu.contexts"), has_status("ok", "pid 41"));
}

TEST_F(DeviceChecks, ARankThatAlsoOpenedGpu0HasAStrayContext) {
  facts.driver.gpus[0].users = {{41, "python", 400_MiB}};
  facts.driver.gpus[1].users = {{41, "python", 9_GiB}};
  EXPECT_THAT(result_of("gpu.contexts"), has_status("warning", "a stray context: the process does its work on GPU 1"));
}

TEST_F(DeviceChecks, MemoryOfNoListedProcessIsAWarning) {
  facts.driver.gpus[1].used = 5_GiB;
  EXPECT_THAT(result_of("gpu.contexts"), has_status("warning", "of GPU 1 is held by no process"));
}

TEST_F(DeviceChecks, ALostGpuIsAnError) {
  facts.driver.gpus[1].is_lost = true;
  EXPECT_THAT(result_of("gpu.driver"), has_status("error", "GPU 1 is lost"));
}

}  // namespace
}  // namespace oomcast::doctor
