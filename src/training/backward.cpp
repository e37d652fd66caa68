#include "training/backward.hpp"

#include <algorithm>
#include <cmath>

namespace oomcast::training {
namespace {

namespace head = forecast::head;
using forecast::quantiles;

// The weights of the loss's terms. The cross-entropy of exhaustion has the weight 1.
constexpr float time_left_weight = 2;
constexpr float age_weight = 0.2F;
constexpr float paths_weight = 1;

/// Sums the terms of the loss, and their derivatives.
struct LossSum {
  const forecast::Output* output;
  forecast::Output* deltas;
  double total = 0;

  void add_cross_entropy(std::size_t place, bool truth) {
    const float odds = output->at(place);
    total += std::max(truth ? -odds : odds, 0.0F) + std::log1p(std::exp(-std::abs(odds)));
    deltas->at(place) += 1 / (1 + std::exp(-odds)) - (truth ? 1.0F : 0.0F);
  }

  /// The pinball loss, which is smallest when the output is that quantile of the truth.
  void add_quantile(std::size_t place, float quantile, float truth, float weight) {
    const float error = output->at(place) - truth;
    const float slope = weight * (error > 0 ? 1 - quantile : -quantile);
    total += slope * error;
    deltas->at(place) += slope;
  }

  /// The error in the median's second difference, over three consecutive points that start at `place`.
  void add_curvature(std::size_t place, std::span<const float> truth, float weight) {
    constexpr std::array<float, 3> stencil{1, -2, 1};
    float error = 0;
    for (std::size_t i = 0; i < stencil.size(); ++i)
      error += stencil.at(i) * (output->at(place + i * quantiles.size()) - truth[i]);
    const float slope = error > 0 ? weight : -weight;
    total += slope * error;
    for (std::size_t i = 0; i < stencil.size(); ++i) deltas->at(place + i * quantiles.size()) += slope * stencil.at(i);
  }
};

}  // namespace

double loss_of(const forecast::Output& output, const Target& target, float curvature_weight, forecast::Output& deltas) {
  deltas.fill(0);
  LossSum sum{&output, &deltas};
  sum.add_cross_entropy(head::exhaustion, target.runs_out);
  if (target.runs_out) {
    for (std::size_t q = 0; q < quantiles.size(); ++q)
      sum.add_quantile(head::time_left + q, quantiles.at(q), target.time_left, time_left_weight);
    sum.add_quantile(head::age, 0.5F, target.age, age_weight);
  }
  constexpr float per_point = paths_weight / (forecast::scale_count * forecast::path_points);
  for (std::size_t scale = 0; scale < forecast::scale_count; ++scale) {
    const auto path = std::span(target.paths.at(scale)).first(target.known_points.at(scale));
    for (std::size_t point = 0; point < path.size(); ++point) {
      const std::size_t place = head::path(scale, point);
      for (std::size_t q = 0; q < quantiles.size(); ++q)
        sum.add_quantile(place + q, quantiles.at(q), path[point], per_point);
      if (point + 2 < path.size()) sum.add_curvature(place + 1, path.subspan(point), curvature_weight * per_point);
    }
  }
  return sum.total;
}

using forecast::channel_count, forecast::frame_count, forecast::frame_points, forecast::kernel_points;
using forecast::Floats, forecast::Kernels, forecast::Layer, forecast::WeightLayout, forecast::Network, forecast::Output;
using forecast::output_count, forecast::scale_count, forecast::Strided, forecast::Weights;

Backward::Backward(const Weights& weights, const Kernels& kernels) : weights_(&weights), kernels_(&kernels) {
  const WeightLayout& layout = weights.layout;
  const std::size_t hidden = layout.widths.hidden;
  for (Floats& matrix : gates_back_) matrix.resize(kernel_points * 4 * hidden * hidden);
  for (std::size_t i = 0; i < layout.dense.size(); ++i) {
    dense_back_.at(i).resize(layout.dense.at(i).outputs * layout.dense.at(i).inputs);
    dense_deltas_.at(i).resize(Network::group_size * layout.dense.at(i).inputs);
  }
  dense_deltas_.back().resize(Network::group_size * output_count);
  gate_deltas_.resize(Network::Tape::rows * 4 * hidden);
  hidden_deltas_.resize(frame_points * hidden);
  memory_deltas_.resize(frame_points * hidden);
  refresh();
}

void Backward::refresh() {
  const WeightLayout& layout = weights_->layout;
  const auto transpose = [&](std::size_t from, std::size_t rows, std::size_t columns, float* to) {
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t row = 0; row < rows; ++row) *to++ = weights_->values[from + row * columns + column];
    }
  };
  for (std::size_t i = 0; i < layout.dense.size(); ++i) {
    const Layer& layer = layout.dense.at(i);
    transpose(layer.offset, layer.inputs, layer.outputs, dense_back_.at(i).data());
  }
  // The backward pass of a convolution is a convolution with the reversed kernel.
  const std::size_t hidden = layout.widths.hidden;
  for (std::size_t scale = 0; scale < scale_count; ++scale) {
    const Layer& layer = layout.gates.at(scale);
    for (std::size_t tap = 0; tap < kernel_points; ++tap) {
      const std::size_t row = (kernel_points - 1 - tap) * (channel_count + hidden) + channel_count;
      transpose(layer.offset + row * layer.outputs, hidden, layer.outputs,
                &gates_back_.at(scale)[tap * layer.outputs * hidden]);
    }
  }
}

void Backward::add(const Network& network, std::span<const Output> deltas, Floats& gradient) {
  const WeightLayout& layout = weights_->layout;
  const std::size_t count = deltas.size();
  for (std::size_t example = 0; example < count; ++example)
    std::ranges::copy(deltas[example], &dense_deltas_.back()[example * output_count]);

  for (std::size_t i = layout.dense.size(); i-- > 0;) {
    const Layer& layer = layout.dense.at(i);
    const Floats& inputs = network.dense_input(i);
    const float* const after = dense_deltas_.at(i + 1).data();
    Floats& before = dense_deltas_.at(i);
    add_layer(layer, {inputs.data(), layer.inputs}, after, count, gradient);
    kernels_->multiply({.rows = count,
                        .inner = layer.outputs,
                        .columns = layer.inputs,
                        .left = {after, layer.outputs},
                        .right = dense_back_.at(i).data(),
                        .result = before.data()});
    if (i == 0) break;
    for (std::size_t k = 0; k < count * layer.inputs; ++k) before[k] = inputs[k] > 0 ? before[k] : 0;
  }

  for (std::size_t scale = 0; scale < scale_count; ++scale) {
    for (std::size_t example = 0; example < count; ++example) {
      const std::size_t place = example * layout.dense.front().inputs + scale * hidden_deltas_.size();
      add_window(network.tape(example, scale), scale, &dense_deltas_.front()[place], gradient);
    }
  }
}

void Backward::add_layer(const Layer& layer, Strided inputs, const float* deltas, std::size_t count,
                         Floats& gradient) const {
  const auto accumulate = [&](std::size_t offset, std::size_t rows, Strided left) {
    kernels_->multiply({.rows = rows,
                        .inner = count,
                        .columns = layer.outputs,
                        .left = left,
                        .right = deltas,
                        .result = &gradient[offset],
                        .start = &gradient[offset],
                        .start_stride = layer.outputs});
  };
  static constexpr float one = 1;
  accumulate(layer.offset, layer.inputs, {inputs.data, inputs.column_stride, inputs.row_stride});
  accumulate(layer.bias(), 1, {&one, 0, 0});
}

void Backward::add_window(const Network::Tape& tape, std::size_t scale, const float* state_deltas, Floats& gradient) {
  const Layer& layer = weights_->layout.gates.at(scale);
  const std::size_t hidden = weights_->layout.widths.hidden;
  std::copy_n(state_deltas, hidden_deltas_.size(), hidden_deltas_.begin());
  std::ranges::fill(memory_deltas_, 0.0F);
  for (std::size_t frame = frame_count; frame-- > 0;) {
    const std::size_t row = Network::Tape::first_row(frame);
    kernels_->step_back({.positions = frame_points,
                         .width = hidden,
                         .gates = &tape.gates[row * layer.outputs],
                         .memory_before = &tape.memory[frame * frame_points * hidden],
                         .memory = &tape.memory[(frame + 1) * frame_points * hidden],
                         .hidden_gradient = hidden_deltas_.data(),
                         .memory_gradient = memory_deltas_.data(),
                         .gate_gradient = &gate_deltas_[row * layer.outputs]});
    if (frame == 0) break;
    kernels_->multiply({.rows = frame_points,
                        .inner = kernel_points * layer.outputs,
                        .columns = hidden,
                        .left = {&gate_deltas_[(row - 1) * layer.outputs], layer.outputs},
                        .right = gates_back_.at(scale).data(),
                        .result = hidden_deltas_.data()});
  }
  // All frames are done at once. The rows between them have zero deltas, and so add nothing.
  add_layer(layer, {tape.inputs.data(), channel_count + hidden}, &gate_deltas_[layer.outputs], Network::Tape::rows - 2,
            gradient);
}

}  // namespace oomcast::training
