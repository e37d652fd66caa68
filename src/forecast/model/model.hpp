// The learned model: its inputs and outputs, its weights and its forward pass. A change to the inputs or outputs, here
// or in features.cpp, needs a new version of the model file.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "data/forecast.hpp"
#include "forecast/model/kernels.hpp"

namespace oomcast::forecast {

/// A series is seen through three windows of 60 points, 10 s, 1 min and 6 min apart.
inline constexpr Seconds cell_time = 10s;
inline constexpr std::array<std::size_t, 3> cells_per_point{1, 6, 36};
inline constexpr std::size_t scale_count = cells_per_point.size();
inline constexpr std::size_t window_points = 60;
inline constexpr std::size_t channel_count = 16;
inline constexpr std::size_t context_count = 32;

/// A window is cut into frames. The gates convolve over a frame's points, and the recurrence goes from frame to frame.
inline constexpr std::size_t frame_points = 6;
inline constexpr std::size_t frame_count = window_points / frame_points;
inline constexpr std::size_t kernel_points = 3;

struct Input {
  std::array<float, scale_count * window_points * channel_count> windows{};  ///< By scale, point and channel.
  std::array<float, context_count> context{};
};

inline constexpr std::array<float, 3> quantiles{0.1F, 0.5F, 0.9F};
inline constexpr std::size_t path_points = 30;

/// The position of each head in the output.
namespace head {
inline constexpr std::size_t exhaustion =
    0;  ///< The log-odds that a leak reaches the limit within `exhaustion_horizon`.
inline constexpr std::size_t time_left = 1;  ///< For such a leak, the quantiles of log(time left / `time_unit`).
inline constexpr std::size_t age = time_left + quantiles.size();  ///< For such a leak, log(age / `time_unit`).
inline constexpr std::size_t paths = 18;

/// The position of the first quantile of the usage at a future point.
constexpr std::size_t path(std::size_t scale, std::size_t point) {
  return paths + (scale * path_points + point) * quantiles.size();
}
}  // namespace head

inline constexpr Seconds exhaustion_horizon = 2h;
inline constexpr Seconds time_unit = 30min;

inline constexpr std::size_t output_count = head::path(scale_count, 0);
using Output = std::array<float, output_count>;

/// Aligns its blocks to a cache line. A SIMD vector that spans two lines takes twice as long to load.
template <typename Value>
struct CacheLineAllocator {
  using value_type = Value;
  static constexpr std::align_val_t line{64};

  static Value* allocate(std::size_t count) { return static_cast<Value*>(::operator new(count * sizeof(Value), line)); }
  static void deallocate(Value* block, std::size_t /*count*/) { ::operator delete(block, line); }

  friend bool operator==(const CacheLineAllocator&, const CacheLineAllocator&) = default;
};

using Floats = std::vector<float, CacheLineAllocator<float>>;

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

/// The position of each layer in one array of numbers: the weights, or their gradients.
struct WeightLayout {
  explicit WeightLayout(Widths sizes);

  /// Every layer, with the name that it has in a file.
  [[nodiscard]] std::vector<std::pair<std::string, Layer>> named() const;
  [[nodiscard]] std::size_t size() const { return dense.back().end(); }

  Widths widths;
  std::array<Layer, scale_count> gates;  ///< A row for each point of the kernel, and each channel or hidden unit.
  std::array<Layer, 3> dense;            ///< The last layer gives the output.
};

struct Weights {
  explicit Weights(Widths widths = {}) : layout(widths), values(layout.size()) {}

  WeightLayout layout;
  Floats values;
};

/// The forward pass: a ConvLSTM over each window, then dense layers over their last states and the context. Only the
/// constructor allocates memory.
class Network {
 public:
  /// Inputs go through the dense layers this many at a time, which is one tile of the kernels.
  static constexpr std::size_t group_size = 6;

  /// What one ConvLSTM computed. There is a row of zeros before each frame and after the last one. So a position's
  /// neighbours are always the rows beside it, and the convolution is a plain product of overlapping rows.
  struct Tape {
    static constexpr std::size_t rows = frame_count * (frame_points + 1) + 1;
    static constexpr std::size_t first_row(std::size_t frame) { return frame * (frame_points + 1) + 1; }

    Floats inputs;  ///< In each row, a point's channels and the hidden state from the frame before.
    Floats gates;
    Floats memory;  ///< The cell state before each frame and after the last, without rows of zeros.
  };

  enum class Purpose : std::uint8_t { forecasting, training };

  /// `weights` must outlive this, and may change between runs.
  explicit Network(const Weights& weights, Purpose purpose = Purpose::forecasting,
                   const Kernels& kernels = fastest_kernels());

  void run(std::span<const Input> inputs, std::span<Output> outputs);

  // The intermediate results of the last group. The tapes are kept only for training.
  [[nodiscard]] const Tape& tape(std::size_t example, std::size_t scale) const;
  [[nodiscard]] const Floats& dense_input(std::size_t layer) const { return activations_.at(layer); }

 private:
  void run_group(std::span<const Input> inputs, std::span<Output> outputs);
  void run_window(const float* window, const Layer& layer, Tape& tape, float* last_state) const;

  const Weights* weights_;
  const Kernels* kernels_;
  std::vector<Tape> tapes_;
  std::array<Floats, 4> activations_;  ///< The input of each dense layer, then the output. One row for each example.
};

/// An input in a few numbers: the mean size of each channel at each scale, and the context.
using InputSummary = std::array<float, scale_count * channel_count + context_count>;

InputSummary summary_of(const Input& input);

/// Is fitted after the weights, to examples that the weights were not trained on.
struct Calibration {
  float odds_scale = 1;  ///< The log-odds are scaled and shifted so that the probabilities match real frequencies.
  float odds_shift = 0;
  float interval_stretch = 1;  ///< Widens the time left's interval until it contains the truth 80% of the time.
  InputSummary lowest{};       ///< The range of the training data.
  InputSummary highest{};
};

/// What the network predicts about the limit.
struct Prediction {
  double probability = 0;  ///< That a leak reaches the limit within `exhaustion_horizon`.
  TimeLeft time_left;      ///< For such a leak.
  Seconds age{};           ///< The age of such a leak.
};

Prediction prediction_of(const Output& output, const Calibration& calibration);

struct Model {
  Weights weights;
  Calibration calibration;
  std::string origin;  ///< How it was made, in words.
  std::string id;      ///< A digest of the numbers in its file. Empty unless the model was read from a file.
};

using SharedModel = std::shared_ptr<const Model>;

}  // namespace oomcast::forecast
