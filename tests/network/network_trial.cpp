// network_trial MODEL: runs some examples forwards and backwards with each set of kernels, and prints all that went in
// and came out as a safetensors file, for another implementation to check.

#include <algorithm>
#include <iostream>

#include "base/files.hpp"
#include "forecast/model/model_file.hpp"
#include "training/backward.hpp"

namespace oomcast::forecast {
namespace {

constexpr std::size_t trial_groups = 3;

void add_row(TensorFile& file, const std::string& name, std::span<const float> row) {
  Tensor& tensor = file.tensors[name];
  tensor.values.insert(tensor.values.end(), row.begin(), row.end());
  tensor.shape = {tensor.values.size() / row.size(), row.size()};
}

void add_example(TensorFile& file, const training::Example& example) {
  const auto& [input, target] = example;
  add_row(file, "windows", input.windows);
  add_row(file, "context", input.context);
  add_row(file, "exhaustion", std::array{target.runs_out ? 1.0F : 0.0F, target.time_left, target.age});
  for (std::size_t scale = 0; scale < scale_count; ++scale) {
    add_row(file, "paths", target.paths.at(scale));
    add_row(file, "known", std::array{static_cast<float>(target.known_points.at(scale))});
  }
}

void add_results(TensorFile& file, const Weights& weights, std::span<const training::Example> examples,
                 const Kernels& kernels) {
  const std::string prefix = std::string(kernels.name) + "/";
  Network network(weights, Network::Purpose::training, kernels);
  training::Backward backward(weights, kernels);
  Floats gradient(weights.values.size());
  std::vector<Input> inputs(Network::group_size);
  std::vector<Output> outputs(inputs.size());
  std::vector<Output> deltas(inputs.size());
  for (; !examples.empty(); examples = examples.subspan(inputs.size())) {
    std::ranges::transform(examples.first(inputs.size()), inputs.begin(), &training::Example::input);
    network.run(inputs, outputs);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const double loss =
          training::loss_of(outputs[i], examples[i].target, training::usual_curvature_weight, deltas[i]);
      add_row(file, prefix + "outputs", outputs[i]);
      add_row(file, prefix + "losses", std::array{static_cast<float>(loss)});
    }
    backward.add(network, deltas, gradient);
  }
  for (const auto& [name, layer] : weights.layout.named()) {
    add_row(file, prefix + name + ".weight", std::span(gradient).subspan(layer.offset, layer.inputs * layer.outputs));
    add_row(file, prefix + name + ".bias", std::span(gradient).subspan(layer.bias(), layer.outputs));
  }
}

TensorFile trial_of(const Weights& weights) {
  // Neighbours come from one trace, so they are taken far apart.
  constexpr std::size_t apart = 100;
  const auto pool = training::make_examples(apart * trial_groups * Network::group_size, {}, training::Random(1));
  std::vector<training::Example> examples;
  for (std::size_t i = 0; i < pool.size(); i += apart) examples.push_back(pool[i]);
  TensorFile file;
  for (const training::Example& example : examples) add_example(file, example);
  for (const Kernels* kernels : usable_kernels()) add_results(file, weights, examples, *kernels);
  return file;
}

}  // namespace
}  // namespace oomcast::forecast

int main(int argc, char** argv) {
  using namespace oomcast::forecast;
  if (argc != 2) return 2;
  const Model model = decode_model(oomcast::read_file(std::span(argv, 2)[1], 1U << 26U));
  std::cout << to_safetensors(trial_of(model.weights));
}
