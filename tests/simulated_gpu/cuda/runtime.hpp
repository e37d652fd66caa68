// What the files of libcudart share.

#pragma once

#include <cuda_runtime_api.h>

namespace simulated_gpu {

/// Keeps the error for cudaGetLastError, and returns it.
cudaError_t fail(cudaError_t error);

/// Makes the context of the thread's device, as the first call that needs one does.
cudaError_t use_context();

}  // namespace simulated_gpu
