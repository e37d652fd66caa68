#include "forecast/model/model.hpp"

#include <algorithm>
#include <cmath>

namespace oomcast::forecast {
namespace {

/// Times stay between a second and a fortnight, whatever the weights are.
Seconds time_of(double logarithm) { return time_unit * std::exp(std::clamp(logarithm, -7.5, 6.5)); }

}  // namespace

std::span<const Kernels* const> usable_kernels() {
  static const auto usable = [] {
    std::vector<const Kernels*> found;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) found.push_back(&avx512_kernels);
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) found.push_back(&avx2_kernels);
#endif
    found.push_back(&portable_kernels);
    return found;
  }();
  return usable;
}

WeightLayout::WeightLayout(Widths sizes) : widths(sizes) {
  std::size_t offset = 0;
  const auto next = [&](std::size_t inputs, std::size_t outputs) {
    const Layer layer{offset, inputs, outputs};
    offset = layer.end();
    return layer;
  };
  for (Layer& layer : gates) layer = next(kernel_points * (channel_count + widths.hidden), 4 * widths.hidden);
  dense = {next(scale_count * frame_points * widths.hidden + context_count, widths.dense),
           next(widths.dense, widths.dense), next(widths.dense, output_count)};
}

std::vector<std::pair<std::string, Layer>> WeightLayout::named() const {
  std::vector<std::pair<std::string, Layer>> layers;
  layers.reserve(gates.size() + dense.size());
  for (std::size_t i = 0; i < gates.size(); ++i) layers.emplace_back("gates." + std::to_string(i), gates.at(i));
  for (std::size_t i = 0; i < dense.size(); ++i) layers.emplace_back("dense." + std::to_string(i), dense.at(i));
  return layers;
}

static_assert(channel_count % widest_vector == 0 && context_count % widest_vector == 0 &&
              output_count % widest_vector == 0);

Network::Network(const Weights& weights, Purpose purpose, const Kernels& kernels)
    : weights_(&weights), kernels_(&kernels) {
  const WeightLayout& layout = weights.layout;
  const std::size_t hidden = layout.widths.hidden;
  tapes_.resize(purpose == Purpose::training ? group_size * scale_count : 1,
                {Floats(Tape::rows * (channel_count + hidden)), Floats(Tape::rows * 4 * hidden),
                 Floats((frame_count + 1) * frame_points * hidden)});
  for (std::size_t i = 0; i < layout.dense.size(); ++i)
    activations_.at(i).resize(group_size * layout.dense.at(i).inputs);
  activations_.back().resize(group_size * output_count);
}

const Network::Tape& Network::tape(std::size_t example, std::size_t scale) const {
  return tapes_.at(example * scale_count + scale);
}

void Network::run(std::span<const Input> inputs, std::span<Output> outputs) {
  for (std::size_t first = 0; first < inputs.size(); first += group_size) {
    const std::size_t count = std::min(group_size, inputs.size() - first);
    run_group(inputs.subspan(first, count), outputs.subspan(first, count));
  }
}

void Network::run_group(std::span<const Input> inputs, std::span<Output> outputs) {
  const WeightLayout& layout = weights_->layout;
  float* joined = activations_.front().data();
  for (std::size_t example = 0; example < inputs.size(); ++example) {
    for (std::size_t scale = 0; scale < scale_count; ++scale, joined += frame_points * layout.widths.hidden) {
      run_window(&inputs[example].windows.at(scale * window_points * channel_count), layout.gates.at(scale),
                 tapes_[(example * scale_count + scale) % tapes_.size()], joined);
    }
    joined = std::ranges::copy(inputs[example].context, joined).out;
  }
  for (std::size_t i = 0; i < layout.dense.size(); ++i) {
    const Layer& layer = layout.dense.at(i);
    const auto result = std::span(activations_.at(i + 1)).first(inputs.size() * layer.outputs);
    kernels_->multiply({.rows = inputs.size(),
                        .inner = layer.inputs,
                        .columns = layer.outputs,
                        .left = {activations_.at(i).data(), layer.inputs},
                        .right = &weights_->values[layer.offset],
                        .result = result.data(),
                        .start = &weights_->values[layer.bias()]});
    if (i + 1 == layout.dense.size()) break;
    for (float& value : result) value = std::max(value, 0.0F);
  }
  for (std::size_t example = 0; example < inputs.size(); ++example)
    std::copy_n(&activations_.back()[example * output_count], output_count, outputs[example].begin());
}

void Network::run_window(const float* window, const Layer& layer, Tape& tape, float* last_state) const {
  const std::size_t hidden = weights_->layout.widths.hidden;
  const std::size_t row_size = channel_count + hidden;
  for (std::size_t frame = 0; frame < frame_count; ++frame) {
    const std::size_t row = Tape::first_row(frame);
    for (std::size_t point = 0; point < frame_points; ++point, window += channel_count)
      std::copy_n(window, channel_count, &tape.inputs[(row + point) * row_size]);
    float* const gates = &tape.gates[row * layer.outputs];
    kernels_->multiply({.rows = frame_points,
                        .inner = layer.inputs,
                        .columns = layer.outputs,
                        .left = {&tape.inputs[(row - 1) * row_size], row_size},
                        .right = &weights_->values[layer.offset],
                        .result = gates,
                        .start = &weights_->values[layer.bias()]});
    const bool is_last = frame + 1 == frame_count;
    kernels_->step(
        {.positions = frame_points,
         .width = hidden,
         .gates = gates,
         .memory_before = &tape.memory[frame * frame_points * hidden],
         .memory = &tape.memory[(frame + 1) * frame_points * hidden],
         .hidden = is_last ? last_state : &tape.inputs[Tape::first_row(frame + 1) * row_size + channel_count],
         .hidden_stride = is_last ? hidden : row_size});
  }
}

InputSummary summary_of(const Input& input) {
  InputSummary summary{};
  const float* value = input.windows.data();
  for (std::size_t scale = 0; scale < scale_count; ++scale) {
    std::array<float, channel_count> sums{};
    for (std::size_t point = 0; point < window_points; ++point) {
      for (float& sum : sums) sum += std::abs(*value++);
    }
    for (std::size_t i = 0; i < channel_count; ++i) summary.at(scale * channel_count + i) = sums.at(i) / window_points;
  }
  std::ranges::copy(input.context, summary.end() - context_count);
  return summary;
}

Prediction prediction_of(const Output& output, const Calibration& calibration) {
  // Nothing in training forbids quantiles to cross.
  std::array<double, 3> times{output[head::time_left], output[head::time_left + 1], output[head::time_left + 2]};
  std::ranges::sort(times);
  const auto stretched = [&](double end) {
    return time_of(times[1] + calibration.interval_stretch * (end - times[1]));
  };
  const double odds = calibration.odds_scale * output[head::exhaustion] + calibration.odds_shift;
  return {.probability = 1 / (1 + std::exp(-odds)),
          .time_left = {.expected = time_of(times[1]), .low = stretched(times[0]), .high = stretched(times[2])},
          .age = time_of(output[head::age])};
}

}  // namespace oomcast::forecast
