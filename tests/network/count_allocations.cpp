// Fails if a forecast takes memory from the heap.

#include <cstdio>
#include <cstdlib>

#include "forecast/model/model.hpp"
#include "forecast/model/model_file.hpp"
#include "forecast/model/model_forecaster.hpp"

namespace {

std::size_t& allocations() {
  static std::size_t count = 0;
  return count;
}

}  // namespace

// NOLINTBEGIN(cppcoreguidelines-no-malloc,cppcoreguidelines-owning-memory)
[[gnu::noinline]] void* operator new(std::size_t size, std::align_val_t alignment) {
  ++allocations();
  void* block = nullptr;
  if (::posix_memalign(&block, static_cast<std::size_t>(alignment), size) != 0) throw std::bad_alloc();
  return block;
}
void* operator new(std::size_t size) { return operator new(size, std::align_val_t{alignof(std::max_align_t)}); }
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { std::free(block); }
// NOLINTEND(cppcoreguidelines-no-malloc,cppcoreguidelines-owning-memory)

int main() {
  using namespace oomcast;
  using namespace oomcast::forecast;
  const Model model = decode_model(built_in_model_file());
  Network network(model.weights, Network::Purpose::forecasting, fastest_kernels());
  Grid grid;
  for (int i = 0; i < 3000; ++i) grid.add({.time = i * 10s, .used = i * 1_MiB, .limit = 3200_MiB});
  const std::size_t before = allocations();

  Input input;
  Output output;
  CircuitBreaker breaker;
  const auto normalization = make_input(grid, Kind::gpu, input);
  network.run({&input, 1}, {&output, 1});
  breaker.observe(grid.age(), normalization.value_or(Normalization()), output);
  const double confidence =
      breaker.trust(input, model.calibration) * prediction_of(output, model.calibration).probability;

  const std::size_t made = allocations() - before;
  std::printf("%zu allocations before, and %zu in a forecast with confidence %.2f\n", before, made, confidence);
  return before > 0 && made == 0 && confidence > 0.5 ? EXIT_SUCCESS : EXIT_FAILURE;
}
