// The kernels, for vectors of any width.
//
// Everything here is a member of one template, and calls nothing from the standard library. The linker keeps only one
// copy of a shared inline function, and might choose the AVX-512 copy, which other processors cannot run.
#pragma once

#include "forecast/model/kernels.hpp"

namespace oomcast::forecast {

// NOLINTBEGIN(modernize-avoid-c-arrays)
template <typename Floats>
class KernelLoops {
 public:
  static constexpr Kernels named(const char* name) noexcept { return {name, multiply, step, step_back, compress}; }

 private:
  using Integers = decltype(Floats{} < 0);
  static constexpr std::size_t lanes = sizeof(Floats) / sizeof(float);

  /// A tile of the result stays in registers: 24 of AVX-512's 32, and 12 of the others' 16.
  static constexpr std::size_t tile_rows = 6;
  static constexpr std::size_t tile_vectors = lanes == widest_vector ? 4 : 2;

  static constexpr float ln2 = 0.693147181F;  // NOLINT(modernize-use-std-numbers)
  static constexpr int mantissa_bits = 23;
  static constexpr int exponent_bias = 127;

  static Floats load(const float* from) {
    Floats values;
    __builtin_memcpy(&values, from, sizeof values);
    return values;
  }

  static void store(float* to, Floats values) { __builtin_memcpy(to, &values, sizeof values); }

  template <std::size_t rows, std::size_t vectors>
  static void multiply_tile(const Product& p, std::size_t row, std::size_t column) {
    Floats sums[rows * vectors];
#pragma GCC unroll 24
    for (std::size_t i = 0; i < rows * vectors; ++i) {
      const std::size_t place = (row + i / vectors) * p.start_stride + column + i % vectors * lanes;
      sums[i] = p.start != nullptr ? load(p.start + place) : Floats{};
    }
    const float* left = p.left.data + row * p.left.row_stride;
    const float* right = p.right + column;
    for (std::size_t k = 0; k < p.inner; ++k, left += p.left.column_stride, right += p.columns) {
#pragma GCC unroll 24
      for (std::size_t i = 0; i < rows * vectors; ++i)
        sums[i] += left[i / vectors * p.left.row_stride] * load(right + i % vectors * lanes);
    }
    float* const result = p.result + row * p.columns + column;
    const std::size_t stride = p.columns;
#pragma GCC unroll 24
    for (std::size_t i = 0; i < rows * vectors; ++i)
      store(result + i / vectors * stride + i % vectors * lanes, sums[i]);
  }

  template <std::size_t vectors>
  static void multiply_columns(const Product& p, std::size_t column) {
    for (; column + vectors * lanes <= p.columns; column += vectors * lanes) {
      std::size_t row = 0;
      for (; row + tile_rows <= p.rows; row += tile_rows) multiply_tile<tile_rows, vectors>(p, row, column);
      for (; row < p.rows; ++row) multiply_tile<1, vectors>(p, row, column);
    }
    if constexpr (vectors > 1) multiply_columns<vectors / 2>(p, column);
  }

  static void multiply(const Product& p) { multiply_columns<tile_vectors>(p, 0); }

  /// e^x is 2^n · e^r, with r small enough for six terms of the series to give seven digits.
  static Floats exp(Floats x) {
    // Beyond this a gate is saturated, and its gradient would become a subnormal number, which is very slow.
    constexpr float reach = 20;
    x = x > reach ? reach : x;
    x = x < -reach ? -reach : x;
    const Integers biased = __builtin_convertvector(x * (1 / ln2) + (exponent_bias + 0.5F), Integers);
    const Floats r = x - __builtin_convertvector(biased - exponent_bias, Floats) * ln2;
    const Floats tail = 1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720)));
    return (1 + r * (1 + r * (0.5F + r * tail))) * __builtin_bit_cast(Floats, biased << mantissa_bits);
  }

  /// x is 2^n · m with m from 1 to 2, and log m is 2 artanh((m − 1) / (m + 1)).
  static Floats log(Floats x) {
    const auto bits = __builtin_bit_cast(Integers, x);
    const Integers n = (bits >> mantissa_bits) - exponent_bias;
    const auto m = __builtin_bit_cast(Floats, bits - (n << mantissa_bits));
    const Floats s = (m - 1) / (m + 1);
    const Floats q = s * s;
    const Floats series = 1 + q * (1.0F / 3 + q * (1.0F / 5 + q * (1.0F / 7 + q * (1.0F / 9))));
    return __builtin_convertvector(n, Floats) * ln2 + 2 * s * series;
  }

  static Floats sigmoid(Floats x) { return 1 / (1 + exp(-x)); }
  static Floats tanh(Floats x) { return 2 * sigmoid(2 * x) - 1; }

  static void step(const LstmStep& s) {
    for (std::size_t position = 0; position < s.positions; ++position) {
      for (std::size_t unit = 0; unit < s.width; unit += lanes) {
        float* const gates = s.gates + position * 4 * s.width + unit;
        const std::size_t place = position * s.width + unit;
        const Floats input = sigmoid(load(gates));
        const Floats forget = sigmoid(load(gates + s.width));
        const Floats candidate = tanh(load(gates + 2 * s.width));
        const Floats output = sigmoid(load(gates + 3 * s.width));
        const Floats memory = forget * load(s.memory_before + place) + input * candidate;
        store(gates, input);
        store(gates + s.width, forget);
        store(gates + 2 * s.width, candidate);
        store(gates + 3 * s.width, output);
        store(s.memory + place, memory);
        store(s.hidden + position * s.hidden_stride + unit, output * tanh(memory));
      }
    }
  }

  static void step_back(const LstmStepBack& s) {
    for (std::size_t position = 0; position < s.positions; ++position) {
      for (std::size_t unit = 0; unit < s.width; unit += lanes) {
        const float* const gates = s.gates + position * 4 * s.width + unit;
        float* const gradient = s.gate_gradient + position * 4 * s.width + unit;
        const std::size_t place = position * s.width + unit;
        const Floats input = load(gates);
        const Floats forget = load(gates + s.width);
        const Floats candidate = load(gates + 2 * s.width);
        const Floats output = load(gates + 3 * s.width);
        const Floats shown = tanh(load(s.memory + place));
        const Floats of_hidden = load(s.hidden_gradient + place);
        const Floats of_memory = load(s.memory_gradient + place) + of_hidden * output * (1 - shown * shown);
        store(gradient, of_memory * candidate * input * (1 - input));
        store(gradient + s.width, of_memory * load(s.memory_before + place) * forget * (1 - forget));
        store(gradient + 2 * s.width, of_memory * input * (1 - candidate * candidate));
        store(gradient + 3 * s.width, of_hidden * shown * output * (1 - output));
        store(s.memory_gradient + place, of_memory * forget);
      }
    }
  }

  static void compress(float* values, std::size_t count) {
    for (std::size_t i = 0; i < count; i += lanes) {
      const Floats x = load(values + i);
      const Floats size = 0.5F * log(1 + (x < 0 ? -x : x));
      store(values + i, x < 0 ? -size : size);
    }
  }
};
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace oomcast::forecast
