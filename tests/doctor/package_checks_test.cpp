#include "doctor/examples.hpp"

namespace oomcast::doctor {
namespace {

class PackageChecks : public testing::Test, public ExampleNode {};

TEST_F(PackageChecks, LegacyGeneratedCodeFailsUnlessProtobufIsOldOrPurePython) {
  install("tensorboardx", "2.1").generated_code = {{.is_legacy = true}};
  install("protobuf", "3.20.3");
  EXPECT_THAT(result_of("package.protobuf"), has_status("ok"));
  install("protobuf", "4.21.0");
  EXPECT_THAT(result_of("package.protobuf"),
              has_status("error", "\n/env/bin/python -m pip install 'protobuf==3.20.*'"));
  facts.variables["PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION"] = "python";
  EXPECT_THAT(result_of("package.protobuf"), has_status("ok"));
}

TEST_F(PackageChecks, GeneratedCodeThatIsNewerThanProtobufFailsUnlessThereIsAnOlderSet) {
  install("protobuf", "4.25.3");
  auto& code = install("wandb", "0.19").generated_code;
  code = {{.minimum_runtime = version_of("5.28.1")}};
  EXPECT_THAT(result_of("package.protobuf"), has_status("error", "'protobuf>=5.28.1'"));
  code.push_back({.is_legacy = true});
  EXPECT_THAT(result_of("package.protobuf"), has_status("ok"));
}

TEST_F(PackageChecks, ADeclaredBoundAloneIsAWarning) {
  install("pillow", "11.0.0");
  install("moviepy", "2.1", "Pillow>=9.2,<11");
  EXPECT_THAT(result_of("package.pillow"), has_status("warning", "moviepy 2.1 conflicts with pillow 11.0.0"));
}

TEST_F(PackageChecks, AnExtensionForNumPy1FailsOnNumPy2) {
  install("pandas", "2.0.3").numpy_1_extension = "pandas/lib.so";
  install("numpy", "1.26.4");
  EXPECT_THAT(result_of("package.numpy"), has_status("ok"));
  install("numpy", "2.0.0rc1");
  EXPECT_THAT(result_of("package.numpy"), has_status("error", "pandas/lib.so was compiled against NumPy 1"));
}

TEST_F(PackageChecks, TorchvisionMustMatchTorchUnlessOneIsBuiltFromSource) {
  install("torch", "2.5.1");
  install("torchvision", "0.20.1", "torch==2.5.1");
  EXPECT_THAT(result_of("package.torchvision"), has_status("ok"));
  install("torchvision", "0.20.0", "torch==2.5.0");
  EXPECT_THAT(result_of("package.torchvision"), has_status("warning", "requires torch==2.5.0"));
  install("torchvision", "0.19.1");
  EXPECT_THAT(result_of("package.torchvision"), has_status("error", "'torchvision==0.20.*'"));
  install("torchvision", "0.19.0a0");
  EXPECT_THAT(result_of("package.torchvision"), has_status("ok"));
}

TEST_F(PackageChecks, TorchAndTorchvisionMustShareCudasMajorVersion) {
  install("torch", "2.5.1").build_tag = "cu124";
  for (const auto& [tag, status] : {std::pair("cu121", "ok"), {"cu118", "error"}, {"cpu", "warning"}, {"", "ok"}}) {
    install("torchvision", "0.20.1").build_tag = tag;
    EXPECT_THAT(result_of("package.torchvision"), has_status(status)) << tag;
  }
}

TEST_F(PackageChecks, TheCheckIsSkippedIfFilesWereNotReadInTime) {
  install("numpy", "2.1");
  python().has_unread_files = true;
  EXPECT_THAT(result_of("package.numpy"), has_status("skipped", "--timeout"));
}

TEST_F(PackageChecks, AnImportIsTakenToHangOnlyAfterAMinute) {
  python().imports = {{"torch", {Attempt::End::unfinished}}};
  EXPECT_THAT(result_of("python.imports"), has_status("skipped", "--timeout 60s"));
  facts.timeout = 60s;
  EXPECT_THAT(result_of("python.imports"), has_status("warning", "-v -c 'import torch'"));
}

TEST_F(PackageChecks, OnlyTheLeakingReleaseOfDecordIsNamed) {
  install("decord", "0.6.0");
  EXPECT_THAT(result_of("package.leaks"), has_status("warning", "decord 0.6.0 leaks"));
  install("decord", "0.7.0");
  EXPECT_THAT(result_of("package.leaks"), has_status("ok"));
}

}  // namespace
}  // namespace oomcast::doctor
