// libsimulated_allocator.so: the two functions that torch.cuda.CUDAPluggableAllocator needs, so that a test compiles
// nothing.

#include <cuda_runtime_api.h>

#include <cstddef>

extern "C" void* simulated_allocate(std::size_t bytes, int /*device*/, cudaStream_t /*stream*/) {
  void* pointer = nullptr;
  return cudaMalloc(&pointer, bytes) == cudaSuccess ? pointer : nullptr;
}

extern "C" void simulated_free(void* pointer, std::size_t /*bytes*/, int /*device*/, cudaStream_t /*stream*/) {
  cudaFree(pointer);
}
