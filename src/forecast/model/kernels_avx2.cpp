#include "forecast/model/kernel_loops.hpp"

namespace oomcast::forecast {

constinit const Kernels avx2_kernels = KernelLoops<float __attribute__((vector_size(32)))>::named("AVX2");

}  // namespace oomcast::forecast
