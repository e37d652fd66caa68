// The few calls of cuBLAS and cuDNN whose results PyTorch looks at. Their headers are in wheels of hundreds of MB.

#include <cstddef>

#include "handles.hpp"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cublasCreate_v2(void** handle) {
  *handle = simulated_gpu::new_handle<void*>();
  return 0;
}

int cublasLtCreate(void** handle) { return cublasCreate_v2(handle); }

int cublasLtMatmulAlgoGetHeuristic(void* /*handle*/, void* /*operation*/, void* /*a*/, void* /*b*/, void* /*c*/,
                                   void* /*d*/, void* /*preference*/, int /*wanted*/, void* /*results*/, int* found) {
  *found = 1;
  return 0;
}

std::size_t cudnnGetVersion() { return 91900; }

// Calls that did nothing would leave PyTorch with random workspace sizes, and so with false out-of-memory errors.
int cudnnCreate(void** /*handle*/) {
  constexpr int not_supported = 3000;
  return not_supported;
}

const char* cudnnGetErrorString(int /*status*/) {
  return "the simulated GPU has no cuDNN; set torch.backends.cudnn.enabled = False";
}
}
// NOLINTEND(readability-identifier-naming)
