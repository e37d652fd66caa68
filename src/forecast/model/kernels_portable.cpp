#include "forecast/model/kernel_loops.hpp"

namespace oomcast::forecast {

constinit const Kernels portable_kernels = KernelLoops<float __attribute__((vector_size(16)))>::named("portable");

}  // namespace oomcast::forecast
