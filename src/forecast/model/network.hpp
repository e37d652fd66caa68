#pragma once

#include <array>
#include <span>
#include <vector>

#include "forecast/model/kernels.hpp"
#include "forecast/model/weights.hpp"

namespace oomcast::forecast {

/// The forward pass: a ConvLSTM over each window, then dense layers over their last states and the context.
/// All its memory is taken when it is made.
class Network {
 public:
  /// Inputs go through the dense layers this many at a time, which is one tile of the kernels.
  static constexpr std::size_t group_size = 6;

  /// What one ConvLSTM computed. A row of zeros stands before each frame and after the last, so that a position's
  /// neighbours are always the rows beside it, and the convolution is a plain product of overlapping rows.
  struct Tape {
    static constexpr std::size_t rows = frame_count * (frame_points + 1) + 1;
    static constexpr std::size_t first_row(std::size_t frame) { return frame * (frame_points + 1) + 1; }

    Floats inputs;  ///< In each row, a point's channels and the hidden state from the frame before.
    Floats gates;
    Floats memory;  ///< Before each frame and after the last, without rows of zeros.
  };

  enum class Purpose : std::uint8_t { forecasting, training };

  /// `weights` must outlive this, and may change between runs.
  explicit Network(const Weights& weights, Purpose purpose = Purpose::forecasting,
                   const Kernels& kernels = fastest_kernels());

  void run(std::span<const Input> inputs, std::span<Output> outputs);

  // What the last group left behind. The tapes are kept only for training.
  [[nodiscard]] const Tape& tape(std::size_t example, std::size_t scale) const;
  [[nodiscard]] const Floats& dense_input(std::size_t layer) const { return activations_.at(layer); }

 private:
  void run_group(std::span<const Input> inputs, std::span<Output> outputs);
  void run_window(const float* window, const Layer& layer, Tape& tape, float* last_state) const;

  const Weights* weights_;
  const Kernels* kernels_;
  std::vector<Tape> tapes_;
  std::array<Floats, 4> activations_;  ///< Into each dense layer, and out of the last: a row for each example.
};

}  // namespace oomcast::forecast
