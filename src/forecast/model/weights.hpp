#pragma once

#include <array>
#include <string>
#include <vector>

#include "forecast/model/floats.hpp"
#include "forecast/model/shape.hpp"

namespace oomcast::forecast {

inline constexpr std::size_t widest_layer = 256;

/// The sizes that may differ between models. Both are multiples of `widest_vector`.
struct Widths {
  std::size_t hidden = 16;
  std::size_t dense = 128;

  friend bool operator==(const Widths&, const Widths&) = default;
};

/// A matrix of `inputs` rows, followed by one more row: the bias.
struct Layer {
  std::size_t offset = 0;
  std::size_t inputs = 0;
  std::size_t outputs = 0;

  [[nodiscard]] std::size_t bias() const { return offset + inputs * outputs; }
  [[nodiscard]] std::size_t end() const { return bias() + outputs; }
};

/// Where each layer stands in one array of numbers, be they the weights or their gradients.
struct Layout {
  explicit Layout(Widths sizes);

  /// Every layer, with the name that it has in a file.
  [[nodiscard]] std::vector<std::pair<std::string, Layer>> named() const;
  [[nodiscard]] std::size_t size() const { return dense.back().end(); }

  Widths widths;
  std::array<Layer, scale_count> gates;  ///< A row for each point of the kernel, and each channel or hidden unit.
  std::array<Layer, 3> dense;            ///< The last gives the output.
};

struct Weights {
  explicit Weights(Widths widths = {}) : layout(widths), values(layout.size()) {}

  Layout layout;
  Floats values;
};

}  // namespace oomcast::forecast
