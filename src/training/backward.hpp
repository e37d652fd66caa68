#pragma once

#include <array>
#include <span>

#include "forecast/model/network.hpp"

namespace oomcast::training {

/// Backpropagation through time, for `forecast::Network`.
class Backward {
 public:
  explicit Backward(const forecast::Weights& weights, const forecast::Kernels& kernels = forecast::fastest_kernels());

  /// Call this whenever the weights have changed.
  void refresh();

  /// Adds to `gradient` what follows from the loss's `slopes` at the outputs of the group that `network` ran last.
  void add(const forecast::Network& network, std::span<const forecast::Output> slopes, forecast::Floats& gradient);

 private:
  /// Adds the gradient of a layer that was applied to `count` rows.
  void add_layer(const forecast::Layer& layer, forecast::Strided inputs, const float* slopes, std::size_t count,
                 forecast::Floats& gradient) const;
  void add_window(const forecast::Network::Tape& tape, std::size_t scale, const float* state_slopes,
                  forecast::Floats& gradient);

  const forecast::Weights* weights_;
  const forecast::Kernels* kernels_;
  /// The matrices that lead from a layer's outputs back to its inputs; for the gates, to the hidden state only.
  std::array<forecast::Floats, forecast::scale_count> gates_back_;
  std::array<forecast::Floats, 3> dense_back_;
  std::array<forecast::Floats, 4> dense_slopes_;
  forecast::Floats gate_slopes_;
  forecast::Floats hidden_slopes_;
  forecast::Floats memory_slopes_;
};

}  // namespace oomcast::training
