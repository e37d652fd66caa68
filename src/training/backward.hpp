// One step of gradient descent: the loss, its gradient and the optimiser. A delta is the derivative of the loss by one
// output of a layer.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "forecast/model/model.hpp"
#include "training/examples.hpp"

namespace oomcast::training {

/// The weight of the error in the median path's second differences, relative to the paths' quantile loss.
inline constexpr float usual_curvature_weight = 0.3F;

/// Returns the loss of one example, and fills `deltas`.
double loss_of(const forecast::Output& output, const Target& target, float curvature_weight, forecast::Output& deltas);

/// Backpropagation through time, for `forecast::Network`.
class Backward {
 public:
  explicit Backward(const forecast::Weights& weights, const forecast::Kernels& kernels = forecast::fastest_kernels());

  /// Call this whenever the weights have changed.
  void refresh();

  /// Adds to `gradient` the gradient of the group that `network` ran last, given the `deltas` of its outputs.
  void add(const forecast::Network& network, std::span<const forecast::Output> deltas, forecast::Floats& gradient);

 private:
  /// Adds the gradient of a layer that was applied to `count` rows.
  void add_layer(const forecast::Layer& layer, forecast::Strided inputs, const float* deltas, std::size_t count,
                 forecast::Floats& gradient) const;
  void add_window(const forecast::Network::Tape& tape, std::size_t scale, const float* state_deltas,
                  forecast::Floats& gradient);

  const forecast::Weights* weights_;
  const forecast::Kernels* kernels_;
  /// The transposed weights, which lead from a layer's outputs to its inputs. For the gates, only to the hidden state.
  std::array<forecast::Floats, forecast::scale_count> gates_back_;
  std::array<forecast::Floats, 3> dense_back_;
  std::array<forecast::Floats, 4> dense_deltas_;
  forecast::Floats gate_deltas_;
  forecast::Floats hidden_deltas_;
  forecast::Floats memory_deltas_;
};

/// Adam with decoupled weight decay and gradient clipping. It is defined in adam.cpp, which has its own compiler flags.
class Adam {
 public:
  explicit Adam(std::size_t size) : mean_(size), square_(size) {}

  void step(std::span<float> weights, std::span<const float> gradient, double rate);

 private:
  std::vector<float> mean_;
  std::vector<float> square_;
  double steps_ = 0;
};

}  // namespace oomcast::training
