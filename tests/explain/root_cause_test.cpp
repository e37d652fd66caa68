// Which of the errors in a log is the root cause.

#include <rapidcheck.h>

#include "support/damage.hpp"
#include "support/explanations.hpp"
#include "support/memory_logs.hpp"

namespace oomcast::test {
namespace {

const std::string step_line = "step 7 loss 0.5\n";
const std::string oom_line = "RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB\n";
const std::string shape_line = "RuntimeError: mat1 and mat2 shapes cannot be multiplied (1x2 and 3x4)\n";
const std::string timeout_line = "[E ProcessGroupNCCL.cpp:9] Watchdog caught collective operation timeout\n";

TEST(RootCause, ComesBeforeItsEffectsWhereverItIsInTheLog) {
  EXPECT_EQ(root_of(oom_line + timeout_line), "gpu-oom 1");
  EXPECT_EQ(root_of(timeout_line + "failed (exitcode: -9) local_rank: 3\n"), "host-oom 2");
  EXPECT_EQ(root_of("NVRM: Xid (PCI:0000:01:00): 79, pid=1\n" + repeated(step_line, 500) + timeout_line),
            "gpu-hardware 1");
  EXPECT_EQ(root_of(timeout_line), "nccl-failure 1");
}

TEST(RootCause, IsNotAnErrorThatTheJobRecoveredFrom) {
  EXPECT_EQ(root_of(oom_line + step_line + shape_line), "shape-mismatch 3");
  EXPECT_EQ(root_of(oom_line + "retrying with batch 8\n" + oom_line), "gpu-oom 3");
  EXPECT_EQ(root_of("WARNING: " + oom_line + shape_line), "shape-mismatch 2");
  EXPECT_EQ(root_of("WARNING: " + oom_line + "attempting to recover\nNameError: no 'output'\n"), "gpu-oom 1");
  const Explanation healthy = explanation_of(oom_line + repeated(step_line, 3) + "finished\n");
  EXPECT_FALSE(healthy.has_failure());
  EXPECT_EQ(healthy.warnings.at(0).kind, "gpu-oom");
}

TEST(RootCause, IsWhatEndedTheLastAttempt) {
  EXPECT_EQ(root_of(oom_line + "exited with code 1\n" + shape_line), "shape-mismatch 3");
  EXPECT_EQ(root_of("Missing key(s) in state_dict: a\n" + oom_line), "gpu-oom 2");
  EXPECT_EQ(root_of("StopIteration\nDuring handling of the above exception, another occurred:\n" + oom_line),
            "gpu-oom 3");
}

TEST(RootCause, SurvivesWhatOthersPrintAfterIt) {
  EXPECT_EQ(root_of(oom_line + repeated(step_line, 20)), "gpu-oom 1");
  EXPECT_EQ(root_of(oom_line + "Saved an emergency checkpoint at step 7\nJob finished\n"), "gpu-oom 1");
  EXPECT_EQ(root_of(oom_line + " 40%|####  | 4/10 loss=0.5\nwandb: epoch 3\nwandb: loss 0.5\nJob finished\n"),
            "gpu-oom 1");
  EXPECT_EQ(root_of(oom_line + repeated(step_line, 20) + "srun: error: task 0: Exited with exit code 1\n"),
            "gpu-oom 1");
}

TEST(RootCause, MayBeAnEarlierWarning) {
  const std::string warning =
      "UserWarning: GPU with CUDA capability sm_90 is not compatible with the current PyTorch\n";
  EXPECT_EQ(root_of(warning + step_line + "RuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED\n"),
            "gpu-arch-unsupported 1");
  EXPECT_EQ(root_of(warning + shape_line), "shape-mismatch 2");
  EXPECT_EQ(root_of(warning + step_line + "finished\n"), "none");
}

TEST(RootCause, IsALossThatStaysNan) {
  const std::string nan = "step 8 loss nan\n";
  EXPECT_EQ(root_of(nan + step_line + repeated(nan, 9) + "finished\n"), "nan-loss 3");
  EXPECT_EQ(root_of(nan + step_line), "none");
  EXPECT_EQ(root_of(nan + "Best loss: 0.4\n"), "nan-loss 1");
}

TEST(RootCause, IsNotMemoryIfTheSchedulerDidTheKilling) {
  const Explanation explanation = explanation_of("*** JOB 5 CANCELLED AT 10:00 DUE TO TIME LIMIT ***\nKilled\n");
  EXPECT_TRUE(explanation.problems.empty());
  EXPECT_EQ(explanation.unexplained.value().line, 1);
}

TEST(RootCause, ThatIsUnknownIsStillShown) {
  const Explanation explanation = explanation_of(step_line + "KeyError: 'image'\n" + timeout_line);
  EXPECT_EQ(explanation.unexplained.value().evidence, "KeyError: 'image'");
  EXPECT_FALSE(explanation_of(oom_line + "KeyError: 'image'\n").unexplained);
}

TEST(RootCause, IsNeverOneOfOomcastsOwnLines) {
  EXPECT_EQ(root_of("oomcast 10:00:00 GPU-OOM  CUDA out of memory\n  advice  too many open files\n" + shape_line),
            "shape-mismatch 3");
}

TEST(RootCause, IsFoundInAFoldedOrVeryLongLine) {
  EXPECT_EQ(root_of(R"({"exc": "Traceback:\n  File \"a.py\", line 1\n    raise X(1)\nOSError: Too many open files"})"),
            "too-many-open-files 1");
  const Problem problem = explanation_of(repeated("0.123, ", 400'000) + oom_line).problems.at(0);
  EXPECT_THAT(problem.evidence, ::testing::EndsWith("2.00 GiB"));
}

TEST(RootCause, IsFoundAmongBytesThatAreNotUtf8) {
  const Problem problem = explanation_of(step_line + "caf\xe9\n\xff " + oom_line).problems.at(0);
  EXPECT_EQ(problem.line, 3);
  EXPECT_THAT(problem.evidence, ::testing::HasSubstr(" RuntimeError: CUDA out of memory"));
  EXPECT_EQ(printable(problem.evidence), problem.evidence);
}

TEST(RootCause, IsTheSameWithAnyPrefixColourOrCompression) {
  EXPECT_TRUE(rc::check([] {
    const auto before = *rc::gen::inRange<std::size_t>(0, 50);
    const auto prefix = *rc::gen::element<std::string>("", "[rank3]: ", "2025-03-30T10:00:00Z ", "\x1b[1;31m",
                                                       " 7%|#\r 8%|#", "(Worker pid=9) ");
    const auto ending = *rc::gen::element<std::string>("\n", "\r\n", "\x1b[0m\n");
    const std::string lines = repeated(step_line, before) + oom_line + timeout_line;
    const std::string log = prefix + replaced(lines, "\n", ending + prefix);
    RC_ASSERT(root_of(*rc::gen::element(log, utf16(log), gzipped(log))) == fmt::format("gpu-oom {}", before + 1));
  }));
}

TEST(RootCause, OfADamagedLogIsValidOrRefused) {
  EXPECT_TRUE(rc::check(
      [] { RC_ASSERT(invalid_output_for(damaged(step_line + oom_line + timeout_line + shape_line)).empty()); }));
}

}  // namespace
}  // namespace oomcast::test
