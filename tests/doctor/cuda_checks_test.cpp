#include "doctor/examples.hpp"

namespace oomcast::doctor {
namespace {

class CudaChecks : public testing::Test, public ExampleNode {};

TEST_F(CudaChecks, ASoundNodeHasNoProblem) {
  for (const Check& check : checks()) EXPECT_LT(check.status, CheckStatus::warning) << says(check.id);
}

TEST_F(CudaChecks, ADriverIsAnErrorBelowTheFloorAndAWarningBelowTheToolkitsOwn) {
  use_driver("520.61.05");
  EXPECT_THAT(says("cuda.driver"), verdict("error", "525.60.13 or later, or install a build for CUDA 11.8 or earlier"));
  use_driver("525.60.13");
  EXPECT_THAT(says("cuda.driver"), verdict("warning", "550.54.14"));
  use_driver("700.1");
  EXPECT_THAT(says("cuda.driver"), verdict("ok"));
}

TEST_F(CudaChecks, AForwardCompatibilityPackageStandsInForTheDriver) {
  facts.driver.version = version_of("470.42.01");
  EXPECT_THAT(says("cuda.driver"), verdict("ok", "forward-compatibility package 550.54.14"));
}

TEST_F(CudaChecks, TheRuntimeThatIsLoadedCountsIfItIsNewerThanTheBuilds) {
  library("libcudart.so.12").version = version_of("12.8");
  EXPECT_THAT(says("cuda.driver"), verdict("warning", "570.26"));
}

TEST_F(CudaChecks, VersionsThatNoRuleCoversAreUnknown) {
  use_cuda("19.0");
  torch().gpu_code.clear();
  install("torch", "9.0");
  install("torchvision", "0.1");
  EXPECT_THAT(says("cuda.driver"), verdict("skipped", "unknown"));
  EXPECT_THAT(says("cuda.architecture"), verdict("skipped", "unknown"));
  for (const Check& check : checks()) EXPECT_LT(check.status, CheckStatus::warning) << says(check.id);
}

TEST_F(CudaChecks, ABuildAndAMachineThatDoNotMeetAreAWarning) {
  ExampleNode login_node;
  login_node.facts.driver = {};
  EXPECT_THAT(login_node.says("cuda.driver"), verdict("warning", "no GPU can be reached"));
  torch().cuda.reset();
  EXPECT_THAT(says("cuda.build"), verdict("warning", "built for the CPU"));
  torch().is_for_other_gpus = true;
  EXPECT_THAT(says("cuda.build"), verdict("skipped"));
}

TEST_F(CudaChecks, MachineCodeServesItsMajorCapabilityAndPtxAnyLaterOne) {
  facts.driver.gpus = {example_gpu(0, "8.9")};
  EXPECT_THAT(says("cuda.architecture"), verdict("ok"));
  torch().gpu_code = {"sm_80a", "sm_90"};
  EXPECT_THAT(says("cuda.architecture"), verdict("error", "only sm_80a sm_90"));
  facts.driver.gpus = {example_gpu(0, "12.0")};
  EXPECT_THAT(says("cuda.architecture"), verdict("error", "CUDA 12.8 or later"));
  torch().gpu_code.emplace_back("compute_90");
  EXPECT_THAT(says("cuda.architecture"), verdict("warning", "only PTX"));
}

TEST_F(CudaChecks, AJetsonAndADesktopGpuShareNoMachineCode) {
  const auto judged = [&](const std::string& code, const std::string& capability) {
    torch().gpu_code = {code};
    facts.driver.gpus = {example_gpu(0, capability)};
    return says("cuda.architecture");
  };
  EXPECT_THAT(judged("sm_80", "8.7"), verdict("error", "only sm_80"));
  EXPECT_THAT(judged("sm_100", "10.1"), verdict("error", "only sm_100"));
  EXPECT_THAT(judged("sm_87", "8.9"), verdict("error", "only sm_87"));
  EXPECT_THAT(judged("sm_87", "8.7"), verdict("ok"));
  EXPECT_THAT(judged("sm_101", "11.0"), verdict("ok"));
  EXPECT_THAT(judged("compute_80", "8.7"), verdict("warning", "only PTX"));
  use_cuda("13.0");
  EXPECT_THAT(judged("sm_80", "8.7"), verdict("warning", "may not run on a Jetson"));
}

TEST_F(CudaChecks, AnOldGpuIsDroppedByCudaOrByCudnn) {
  facts.driver.gpus.push_back(example_gpu(2, "7.0"));
  library("libcudnn.so.9").version = version_of("9.11.0");
  EXPECT_THAT(says("cuda.architecture"), verdict("error", "cuDNN 9.11.0 has dropped"));
  use_cuda("13.0");
  EXPECT_THAT(says("cuda.architecture"), verdict("error", "CUDA 13.0 of torch 2.5.1 has dropped"));
  facts.variables["CUDA_VISIBLE_DEVICES"] = "0,1";
  EXPECT_THAT(says("cuda.architecture"), verdict("ok"));
}

TEST_F(CudaChecks, CudnnNeedsTheBuildsMajorVersionAndNoOlderMinorOne) {
  for (const auto& [version, status] :
       {std::pair("9.10.2", "ok"), {"9", "ok"}, {"9.0.0", "error"}, {"8.9.7", "error"}, {"10.1", "error"}}) {
    library("libcudnn.so.9").version = version_of(version);
    EXPECT_THAT(says("library.cudnn"), verdict(status, version));
  }
}

TEST_F(CudaChecks, ACudnnForAnotherCudaIsAWarning) {
  library("libcudnn.so.9").built_for_cuda = version_of("11.8");
  EXPECT_THAT(says("library.cudnn"), verdict("warning", "is for CUDA 11"));
}

TEST_F(CudaChecks, AMissingLibraryStopsPyTorchAndSendsTensorFlowToTheCpu) {
  library("libcublas.so.12").path.reset();
  EXPECT_THAT(says("library.others"), verdict("error", "the import fails"));
  torch().opens_libraries_late = true;
  EXPECT_THAT(says("library.others"), verdict("error", "runs on the CPU"));
  facts.driver = {};
  EXPECT_THAT(says("library.others"), verdict("warning", "runs on the CPU"));
}

TEST_F(CudaChecks, WhatWasNotLearntInTimeIsNeitherSoundNorBeyondMending) {
  library("libcudnn.so.9").is_late = true;
  EXPECT_THAT(says("library.cudnn"), verdict("skipped", "--timeout"));
  library("libnccl.so.2").path.reset();
  EXPECT_THAT(says("library.nccl"), verdict("error", "No fitting one was found"));
  torch().mend.is_late = true;
  EXPECT_THAT(says("library.nccl"), verdict("error", "cut short"));
}

TEST_F(CudaChecks, LibcudaMustBeTheDriversOwn) {
  library("libcuda.so.1").version = version_of("535.54.03");
  EXPECT_THAT(says("library.cuda"), verdict("error", "older than the kernel's driver"));
  library("libcuda.so.1").version = version_of("1.1");
  EXPECT_THAT(says("library.cuda"), verdict("ok"));
  library("libcuda.so.1").path = "/usr/local/cuda/lib64/stubs/libcuda.so";
  EXPECT_THAT(says("library.cuda"), verdict("error", "stub"));
}

}  // namespace
}  // namespace oomcast::doctor
