#include "training/backward.hpp"

#include <algorithm>

namespace oomcast::training {

using forecast::channel_count, forecast::frame_count, forecast::frame_points, forecast::kernel_points;
using forecast::Floats, forecast::Kernels, forecast::Layer, forecast::Layout, forecast::Network, forecast::Output;
using forecast::output_count, forecast::scale_count, forecast::Strided, forecast::Weights;

Backward::Backward(const Weights& weights, const Kernels& kernels) : weights_(&weights), kernels_(&kernels) {
  const Layout& layout = weights.layout;
  const std::size_t hidden = layout.widths.hidden;
  for (Floats& matrix : gates_back_) matrix.resize(kernel_points * 4 * hidden * hidden);
  for (std::size_t i = 0; i < layout.dense.size(); ++i) {
    dense_back_.at(i).resize(layout.dense.at(i).outputs * layout.dense.at(i).inputs);
    dense_slopes_.at(i).resize(Network::group_size * layout.dense.at(i).inputs);
  }
  dense_slopes_.back().resize(Network::group_size * output_count);
  gate_slopes_.resize(Network::Tape::rows * 4 * hidden);
  hidden_slopes_.resize(frame_points * hidden);
  memory_slopes_.resize(frame_points * hidden);
  refresh();
}

void Backward::refresh() {
  const Layout& layout = weights_->layout;
  const auto transpose = [&](std::size_t from, std::size_t rows, std::size_t columns, float* to) {
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t row = 0; row < rows; ++row) *to++ = weights_->values[from + row * columns + column];
    }
  };
  for (std::size_t i = 0; i < layout.dense.size(); ++i) {
    const Layer& layer = layout.dense.at(i);
    transpose(layer.offset, layer.inputs, layer.outputs, dense_back_.at(i).data());
  }
  // The way back through a convolution is a convolution with the kernel reversed.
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

void Backward::add(const Network& network, std::span<const Output> slopes, Floats& gradient) {
  const Layout& layout = weights_->layout;
  const std::size_t count = slopes.size();
  for (std::size_t example = 0; example < count; ++example)
    std::ranges::copy(slopes[example], &dense_slopes_.back()[example * output_count]);

  for (std::size_t i = layout.dense.size(); i-- > 0;) {
    const Layer& layer = layout.dense.at(i);
    const Floats& inputs = network.dense_input(i);
    const float* const after = dense_slopes_.at(i + 1).data();
    Floats& before = dense_slopes_.at(i);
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
      const std::size_t place = example * layout.dense.front().inputs + scale * hidden_slopes_.size();
      add_window(network.tape(example, scale), scale, &dense_slopes_.front()[place], gradient);
    }
  }
}

void Backward::add_layer(const Layer& layer, Strided inputs, const float* slopes, std::size_t count,
                         Floats& gradient) const {
  const auto accumulate = [&](std::size_t offset, std::size_t rows, Strided left) {
    kernels_->multiply({.rows = rows,
                        .inner = count,
                        .columns = layer.outputs,
                        .left = left,
                        .right = slopes,
                        .result = &gradient[offset],
                        .start = &gradient[offset],
                        .start_stride = layer.outputs});
  };
  static constexpr float one = 1;
  accumulate(layer.offset, layer.inputs, {inputs.data, inputs.column_stride, inputs.row_stride});
  accumulate(layer.bias(), 1, {&one, 0, 0});
}

void Backward::add_window(const Network::Tape& tape, std::size_t scale, const float* state_slopes, Floats& gradient) {
  const Layer& layer = weights_->layout.gates.at(scale);
  const std::size_t hidden = weights_->layout.widths.hidden;
  std::copy_n(state_slopes, hidden_slopes_.size(), hidden_slopes_.begin());
  std::ranges::fill(memory_slopes_, 0.0F);
  for (std::size_t frame = frame_count; frame-- > 0;) {
    const std::size_t row = Network::Tape::first_row(frame);
    kernels_->step_back({.positions = frame_points,
                         .width = hidden,
                         .gates = &tape.gates[row * layer.outputs],
                         .memory_before = &tape.memory[frame * frame_points * hidden],
                         .memory = &tape.memory[(frame + 1) * frame_points * hidden],
                         .hidden_gradient = hidden_slopes_.data(),
                         .memory_gradient = memory_slopes_.data(),
                         .gate_gradient = &gate_slopes_[row * layer.outputs]});
    if (frame == 0) break;
    kernels_->multiply({.rows = frame_points,
                        .inner = kernel_points * layer.outputs,
                        .columns = hidden,
                        .left = {&gate_slopes_[(row - 1) * layer.outputs], layer.outputs},
                        .right = gates_back_.at(scale).data(),
                        .result = hidden_slopes_.data()});
  }
  // All frames at once: the rows between them have no slope, and so add nothing.
  add_layer(layer, {tape.inputs.data(), channel_count + hidden}, &gate_slopes_[layer.outputs], Network::Tape::rows - 2,
            gradient);
}

}  // namespace oomcast::training
