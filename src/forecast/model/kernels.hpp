// The arithmetic of the network, once for each instruction set.
//
// A linear algebra library chooses its instructions when it is compiled, and one binary has to run on any cluster.
// The network needs only the few loops here, so they are compiled for each set and chosen at run time.
#pragma once

#include <cstddef>
#include <span>

namespace oomcast::forecast {

/// The number of floats in the widest vector. Every width that a kernel is given is a multiple of it.
inline constexpr std::size_t widest_vector = 16;

/// A matrix within a larger array. With strides, a transpose or the overlapping rows of a convolution need no copy.
struct Strided {
  const float* data = nullptr;
  std::size_t row_stride = 0;
  std::size_t column_stride = 1;
};

/// `result = start + left × right`
struct Product {
  std::size_t rows = 0;
  std::size_t inner = 0;
  std::size_t columns = 0;
  Strided left;
  const float* right = nullptr;
  float* result = nullptr;
  const float* start = nullptr;  ///< Null for zero. It may be `result`.
  std::size_t start_stride = 0;  ///< Zero repeats one row, as for a bias.
};

/// One step of an LSTM at several positions. A position's gates are input, forget, candidate and output, in that order.
struct LstmStep {
  std::size_t positions = 0;
  std::size_t width = 0;
  float* gates = nullptr;  ///< Their weighted sums on entry, and their values on return.
  const float* memory_before = nullptr;
  float* memory = nullptr;
  float* hidden = nullptr;
  std::size_t hidden_stride = 0;
};

/// The same step, backwards.
struct LstmStepBack {
  std::size_t positions = 0;
  std::size_t width = 0;
  const float* gates = nullptr;
  const float* memory_before = nullptr;
  const float* memory = nullptr;
  const float* hidden_gradient = nullptr;
  float* memory_gradient = nullptr;  ///< The gradient of `memory` on entry, and of `memory_before` on return.
  float* gate_gradient = nullptr;    ///< The gradient of the weighted sums.
};

struct Kernels {
  const char* name;
  void (*multiply)(const Product&);
  void (*step)(const LstmStep&);
  void (*step_back)(const LstmStepBack&);
  /// Replaces each x by sign(x) · log(1 + |x|) / 2.
  void (*compress)(float* values, std::size_t count);
};

/// The kernels that this processor can run, fastest first.
std::span<const Kernels* const> usable_kernels();

inline const Kernels& fastest_kernels() { return *usable_kernels().front(); }

// Each is defined in a file of its own, which is compiled with that set's flags.
extern const Kernels avx512_kernels;
extern const Kernels avx2_kernels;
extern const Kernels portable_kernels;

}  // namespace oomcast::forecast
