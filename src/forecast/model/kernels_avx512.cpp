#include "forecast/model/kernel_loops.hpp"

namespace oomcast::forecast {

constinit const Kernels avx512_kernels = KernelLoops<float __attribute__((vector_size(64)))>::named("AVX-512");

}  // namespace oomcast::forecast
