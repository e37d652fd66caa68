#include <gmock/gmock.h>

#include "forecast/model/model_file.hpp"
#include "training/backward.hpp"
#include "training/trainer.hpp"

namespace oomcast::test {
namespace {

using forecast::Network;

struct Pass {
  std::vector<forecast::Output> outputs;
  double loss = 0;
  forecast::Floats gradient;
};

Pass pass_of(const forecast::Weights& weights, std::span<const training::Example> examples,
             const forecast::Kernels& kernels) {
  std::vector<forecast::Input> inputs(examples.size());
  std::ranges::transform(examples, inputs.begin(), &training::Example::input);
  Pass pass{.outputs = std::vector<forecast::Output>(examples.size()),
            .gradient = forecast::Floats(weights.values.size())};
  Network network(weights, Network::Purpose::training, kernels);
  network.run(inputs, pass.outputs);
  auto deltas = pass.outputs;
  for (std::size_t i = 0; i < examples.size(); ++i)
    pass.loss += loss_of(pass.outputs[i], examples[i].target, 0.3F, deltas[i]);
  training::Backward(weights, kernels).add(network, deltas, pass.gradient);
  return pass;
}

float largest_difference(std::span<const float> one, std::span<const float> other) {
  float largest = 0;
  for (std::size_t i = 0; i < one.size(); ++i) largest = std::max(largest, std::abs(one[i] - other[i]));
  return largest;
}

TEST(Kernels, AllThatThisProcessorHasAgree) {
  const auto weights = training::random_weights({32, 48}, 1);
  const auto examples = training::make_examples(5, {}, training::Random(1));
  const Pass portable = pass_of(weights, examples, forecast::portable_kernels);
  for (const forecast::Kernels* kernels : forecast::usable_kernels()) {
    const Pass pass = pass_of(weights, examples, *kernels);
    EXPECT_LT(largest_difference(pass.outputs.back(), portable.outputs.back()), 1e-5) << kernels->name;
    EXPECT_LT(largest_difference(pass.gradient, portable.gradient), 1e-4) << kernels->name;
  }
}

TEST(Training, HasTheGradientThatSmallChangesShowInEveryLayer) {
  const auto weights = training::random_weights({16, 16}, 2);
  const auto examples = training::make_examples(3, {}, training::Random(2));
  const auto& kernels = forecast::fastest_kernels();
  const auto gradient = pass_of(weights, examples, kernels).gradient;
  for (const auto& named : weights.layout.named()) {
    const auto& layer = named.second;
    double length = 0;
    for (std::size_t i = layer.offset; i < layer.end(); ++i) length = std::hypot(length, gradient[i]);
    const auto loss_at = [&](double distance) {
      auto moved = weights;
      for (std::size_t i = layer.offset; i < layer.end(); ++i)
        moved.values[i] += static_cast<float>(distance * gradient[i] / length);
      return pass_of(moved, examples, kernels).loss;
    };
    EXPECT_NEAR((loss_at(1e-3) - loss_at(-1e-3)) / 2e-3 / length, 1, 0.02) << named.first;
  }
}

TEST(Training, GivesOneModelForASeedWithAnyNumberOfThreads) {
  const auto file_of = [](std::uint64_t seed, std::size_t threads) {
    return encode_model(
        training::train(training::random_weights({16, 16}, seed), {.seed = seed, .steps = 2}, {threads}).model);
  };
  const std::string first = file_of(1, 1);
  EXPECT_TRUE(first == file_of(1, 3));
  EXPECT_FALSE(first == file_of(2, 3));
}

TEST(Training, LowersTheLossOnOtherExamples) {
  const auto untrained = training::random_weights({16, 16}, 1);
  const auto trained = training::train(untrained, {.steps = 30, .rate = 0.01}, {2}).model.weights;
  const auto examples = training::make_examples(300, {}, training::Random(99));
  const auto loss_with = [&](const forecast::Weights& weights) {
    double loss = 0;
    for (std::size_t i = 0; i < examples.size(); i += Network::group_size)
      loss += pass_of(weights, std::span(examples).subspan(i, Network::group_size), forecast::fastest_kernels()).loss;
    return loss;
  };
  EXPECT_LT(loss_with(trained), 0.8 * loss_with(untrained));
}

}  // namespace
}  // namespace oomcast::test
