// One line from each family of messages, and the messages that are easy to confuse.

#include <gmock/gmock.h>

#include "support/explanations.hpp"

namespace oomcast::test {
namespace {

TEST(ErrorMessages, HaveTheirKind) {
  const std::vector<std::pair<std::string, std::string>> lines{
      {"gpu-oom", "RuntimeError: CUDA error: out of memory"},
      {"gpu-oom", "XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 4096 bytes."},
      {"gpu-oom", "MemoryError: std::bad_alloc: out_of_memory: CUDA error at: cuda_memory_resource.hpp"},
      {"gpu-oom", "n1:1:2 [0] alloc.h:9 NCCL WARN Cuda failure 2 'out of memory'"},
      {"gpu-oom-other-process", "RuntimeError: CUDA error: all CUDA-capable devices are busy or unavailable"},
      {"host-oom", "[9.1] Memory cgroup out of memory: Killed process 7 (python) total-vm:9kB"},
      {"host-oom", "slurmstepd: error: Detected 1 oom_kill event in StepId=5.batch."},
      {"host-oom", "ResourceExhaustedError: OOM when allocating tensor with shape[9] on CPU:0 by allocator cpu"},
      {"host-oom", "run.sh: line 3:  71 Killed                  python fit.py"},
      {"host-oom", "已杀死"},
      {"shm-exhausted", "RuntimeError: DataLoader worker (pid 7) is killed by signal: Bus error."},
      {"too-many-open-files", "RuntimeError: unable to open shared memory object </torch_1>: Too many open files (24)"},
      {"input-exhausted", "StopIteration"},
      {"cudnn-init", "E cuda_dnn.cc:1] Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR"},
      {"library-not-found", "OSError: libnccl.so.2: cannot open shared object file: No such file or directory"},
      {"driver-mismatch", "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.4"},
      {"gpu-arch-unsupported", "RuntimeError: CUDA error: no kernel image is available for execution on the device"},
      {"gpu-hardware", "RuntimeError: CUDA error: uncorrectable ECC error encountered"},
      {"shape-mismatch", "RuntimeError: The size of tensor a (3) must match the size of tensor b (4) at dimension 1"},
      {"shape-mismatch", "AssertionError: the mask has shape (2, 3), but the image has (4, 4)"},
      {"dtype-mismatch",
       "RuntimeError: Input type (torch.cuda.HalfTensor) and weight type (torch.cuda.FloatTensor) should be the same"},
      {"device-mismatch",
       "RuntimeError: Input type (torch.cuda.HalfTensor) and weight type (torch.HalfTensor) should be the same"},
      {"nan-loss", "RuntimeError: Function 'MulBackward0' returned nan values in its 0th output."},
      {"nccl-failure",
       "n1:1:1 [0] init.cc:9 NCCL WARN Duplicate GPU detected : rank 0 and rank 1 both on CUDA device 7"},
      {"checkpoint-load", "\tsize mismatch for fc.bias: copying a param with shape torch.Size([9]) from checkpoint"},
      {"dependency-conflict", "TypeError: Descriptors cannot not be created directly."},
      {"dependency-conflict", "ModuleNotFoundError: No module named 'tensorflow.contrib'"},
      {"unflushed-scalars", "No scalar data was found."}};
  for (const auto& [kind, line] : lines) EXPECT_EQ(root_of("start\n" + line + "\n"), kind + " 2") << line;
}

TEST(ErrorMessages, ThatHealthyJobsPrintAreIgnored) {
  for (const char* const line :
       {"n1:1:1 [0] NCCL INFO NET/Plugin : libnccl-net.so: cannot open shared object file",
        "    raise RuntimeError('CUDA out of memory')", "Tip: if you get CUDA out of memory, lower --batch",
        "\"OOMKilled\": false,", "best loss: inf", R"({"prompt": "What is an uncorrectable ECC error?"})",
        "Uncorrectable ECC errors: 0", "NVRM: Xid (PCI:0000:01:00): 13, Graphics Exception",
        "+ grep 'Too many open files' old.log",
        "Allocator (GPU_0_bfc) ran out of memory. The caller indicates that this is not a failure"})
    EXPECT_EQ(root_of(std::string(line) + "\n"), "none") << line;
}

TEST(ErrorMessages, MayDependOnTheirTraceback) {
  const std::string error = "EOFError: Ran out of input\n";
  EXPECT_EQ(root_of("  File \"/env/torch/serialization.py\", line 9, in load\n" + error), "checkpoint-load 2");
  EXPECT_EQ(root_of("  File \"/env/tensorboardX/event_file_writer.py\", line 9, in run\n" + error),
            "unflushed-scalars 2");
  EXPECT_EQ(root_of(error), "none");
}

TEST(ErrorMessages, OfAMovedImportSayWhereItWent) {
  EXPECT_THAT(explanation_of("ModuleNotFoundError: No module named 'keras.engine'\n").problems.at(0).advice,
              ::testing::HasSubstr("tf-keras"));
}

}  // namespace
}  // namespace oomcast::test
