#include "forecast/model/kernels.hpp"

#include <vector>

namespace oomcast::forecast {

std::span<const Kernels* const> usable_kernels() {
  static const auto usable = [] {
    std::vector<const Kernels*> found;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) found.push_back(&avx512_kernels);
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) found.push_back(&avx2_kernels);
#endif
    found.push_back(&portable_kernels);
    return found;
  }();
  return usable;
}

}  // namespace oomcast::forecast
