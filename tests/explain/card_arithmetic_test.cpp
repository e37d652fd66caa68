#include <fmt/format.h>

#include "support/explanations.hpp"
#include "support/printers.hpp"

namespace oomcast::test {
namespace {

/// On a card of 24 GiB, with sizes in GiB.
std::string torch_message(double requested, double free, std::string_view holders, double allocated,
                          double unallocated) {
  return fmt::format(
      "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate {:.2f} GiB. GPU 0 has a total capacity of 24.00 "
      "GiB of which {:.2f} GiB is free. {} Of the allocated memory {:.2f} GiB is allocated by PyTorch, and {:.2f} GiB "
      "is "
      "reserved by PyTorch but unallocated.\n",
      requested, free, holders, allocated, unallocated);
}

std::string old_torch_message(double allocated, double reserved) {
  return fmt::format(
      "RuntimeError: CUDA out of memory. Tried to allocate 1.00 GiB (GPU 0; 24.00 GiB total capacity; {} GiB "
      "already allocated; 100.00 MiB free; {} GiB reserved in total by PyTorch)\n",
      allocated, reserved);
}

TEST(CardArithmetic, DistinguishesTheFourCauses) {
  const std::string_view alone = "Including non-PyTorch memory, this process has 23.50 GiB memory in use.";
  EXPECT_EQ(root_of(torch_message(1, 0.5, alone, 22.5, 0.5)), "gpu-oom 1");
  EXPECT_EQ(root_of(torch_message(1, 0.5, alone, 15, 8)), "gpu-oom-fragmentation 1");
  EXPECT_EQ(root_of(torch_message(25, 0.5, alone, 15, 8)), "gpu-oom-oversized-request 1");
  EXPECT_EQ(root_of(torch_message(1, 0.5, "this process has 4.00 GiB memory in use.", 3, 0.5)),
            "gpu-oom-other-process 1");
}

TEST(CardArithmetic, DoesNotBlameTheSmallCacheOfAFullCard) {
  EXPECT_EQ(root_of(torch_message(0.02, 0.01, "", 23, 0.3)), "gpu-oom 1");
}

TEST(CardArithmetic, BlamesFragmentationOnlyIfALargeCachePlusFreeMemoryWouldFitTheRequest) {
  EXPECT_EQ(root_of(torch_message(7, 2, "", 15.5, 6)), "gpu-oom-fragmentation 1");
  EXPECT_EQ(root_of(torch_message(9, 2, "", 15.5, 6)), "gpu-oom 1");
  EXPECT_EQ(root_of(torch_message(1, 0.5, "", 20, 3)), "gpu-oom 1");
}

TEST(CardArithmetic, CountsOnlyWhatAMemoryFractionAllows) {
  EXPECT_EQ(root_of(torch_message(6, 11.5, "12.00 GiB allowed;", 7, 5)), "gpu-oom 1");
  EXPECT_EQ(root_of(torch_message(2, 11.5, "12.00 GiB allowed;", 9, 3)), "gpu-oom-fragmentation 1");
}

TEST(CardArithmetic, LearnsAboutALeakFromOomcastsOwnLines) {
  const std::string log = torch_message(1, 0.5, "", 15, 8) +
                          "oomcast 09:00:00 GPU-OOM  pid 7 ran out of GPU memory; the job was leaking GPU memory\n";
  EXPECT_EQ(root_of(log), "gpu-oom 1");
  EXPECT_THAT(explanation_of(log).problems.at(0).history, ::testing::HasSubstr("A leak"));
}

TEST(CardArithmetic, LearnsAboutExcessDataFromOomcastsOwnLines) {
  const std::string log =
      torch_message(1, 0.5, "", 15, 8) +
      "oomcast 09:00:00 GPU-OOM  pid 7 ran out of GPU memory; the job was keeping more data than fits\n";
  EXPECT_EQ(root_of(log), "gpu-oom 1");
  EXPECT_THAT(explanation_of(log).problems.at(0).history, ::testing::HasSubstr("kept more than fits"));
}

TEST(CardArithmetic, TakesOomcastsLinesOnlyForTheAttemptThatTheyEnd) {
  const std::string went_on = "oomcast: the job exited with status 0\n  a GPU allocation failed; the job went on\n";
  const std::string leaked = "oomcast 09:00:00 GPU-OOM  pid 7 ran out of GPU memory; the job was leaking GPU memory\n";
  const std::string first = torch_message(1, 0.5, "", 22.5, 0.5);
  EXPECT_TRUE(explanation_of(first + went_on).problems.empty());
  for (const std::string& line : {went_on, leaked}) {
    EXPECT_EQ(explanation_of(first + line + torch_message(200, 20, "", 3, 0.5)).problems.at(0).kind,
              "gpu-oom-oversized-request");
  }
}

TEST(CardArithmetic, PrefersARaisedErrorToAPrintedOne) {
  const std::string printed = replaced(torch_message(30, 20, "", 3, 0.5), "torch.OutOfMemoryError: ", "");
  EXPECT_EQ(root_of(printed + torch_message(1, 0.5, "", 22.5, 0.5)), "gpu-oom 2");
}

TEST(CardArithmetic, FindsTheProcessItselfAmongThoseListed) {
  EXPECT_EQ(root_of(torch_message(1, 0.5, "Process 7 has 23.50 GiB memory in use.", 12, 0.5)), "gpu-oom 1");
  EXPECT_EQ(root_of(torch_message(
                1, 0.5, "Process 7 has 20.00 GiB memory in use. Process 8 has 3.50 GiB memory in use.", 3, 0.1)),
            "gpu-oom-other-process 1");
}

TEST(CardArithmetic, DerivesTheSizesThatOlderMessagesOmit) {
  EXPECT_EQ(root_of(old_torch_message(22, 22.5)), "gpu-oom 1");
  EXPECT_EQ(root_of(old_torch_message(14, 22.5)), "gpu-oom-fragmentation 1");
  EXPECT_EQ(root_of(old_torch_message(2, 2.5)), "gpu-oom-other-process 1");
}

TEST(CardArithmetic, ShowsTheBreakdown) {
  const Problem problem =
      explanation_of(torch_message(1, 0.5, "this process has 4.00 GiB memory in use.", 3, 0.5)).problems.at(0);
  EXPECT_EQ(problem.requested, 1_GiB);
  EXPECT_THAT(problem.arithmetic, ::testing::HasSubstr("19.5 GiB in other processes"));
}

TEST(CardArithmetic, TakesSizesFromTheLinesAround) {
  const std::string tensor =
      "ResourceExhaustedError: OOM when allocating tensor with shape[1024,1024,4096] and type half\n";
  EXPECT_EQ(explanation_of(tensor).problems.at(0).requested, 8_GiB);
  EXPECT_EQ(root_of(tensor), "gpu-oom 1");
  EXPECT_EQ(root_of("GPU:0 with 1200 MB memory: name: A100-SXM4-80GB\n" + tensor), "gpu-oom-other-process 2");
  EXPECT_EQ(root_of("Created device GPU:0 with 7000 MB memory\n" + tensor), "gpu-oom-oversized-request 2");
  EXPECT_EQ(
      root_of("on an A100-SXM4-40GB\nRESOURCE_EXHAUSTED: Out of memory while trying to allocate 50000000000 bytes.\n"),
      "gpu-oom-oversized-request 2");
  EXPECT_EQ(root_of(replaced(old_torch_message(14, 22.5), "GiB ", "GiB \n")), "gpu-oom-fragmentation 1");
}

TEST(CardArithmetic, BlamesWhatWasOnTheCardBeforeTheFirstStep) {
  const std::string log = "| N/A 40C P0 | 24000MiB / 24576MiB | 0% |\nRuntimeError: CUDA error: out of memory\n";
  EXPECT_EQ(root_of(log), "gpu-oom-other-process 2");
  EXPECT_EQ(root_of("step 1 loss 0.5\n" + log), "gpu-oom 3");
}

}  // namespace
}  // namespace oomcast::test
