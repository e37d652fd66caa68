#include "training/trainer.hpp"

#include <algorithm>
#include <cmath>

#include "training/adam.hpp"
#include "training/backward.hpp"
#include "training/calibration.hpp"

namespace oomcast::training {
namespace {

using forecast::Network;
using forecast::Weights;

/// A batch is always cut into this many shards and summed in their order, so that threads do not change the result.
constexpr std::size_t shard_count = 4;
constexpr std::size_t shard_size = batch_size / shard_count;
static_assert(shard_size % Network::group_size == 0);

/// Examples are made for this many steps at a time, shuffled, and used once.
constexpr std::size_t steps_per_round = 32;
constexpr std::size_t most_calibration_batches = 500;
constexpr double rising_share_of_steps = 0.03;

/// Streams of random numbers that come from one seed.
enum Stream : std::uint8_t { for_weights, for_examples, for_calibration };

/// One part of every batch, with all that it needs to work alone.
class Shard {
 public:
  explicit Shard(const Weights& weights)
      : network_(weights, Network::Purpose::training), backward_(weights), gradient_(weights.values.size()) {}

  void refill(std::size_t steps, std::span<const Trace> own, Random random) {
    examples_ = {};
    examples_ = make_examples(steps * shard_size, own, random.branch(0));
    for (const Example& example : examples_) {
      unused_.push_back(&example);
      std::swap(unused_.back(), unused_[random.below(unused_.size())]);
    }
  }

  /// Sums the loss and its gradient over the next examples.
  void work(float curvature_weight) {
    backward_.refresh();
    std::ranges::fill(gradient_, 0.0F);
    loss_ = 0;
    for (std::size_t done = 0; done < shard_size; done += inputs_.size()) {
      const auto group = std::span(unused_).last(inputs_.size());
      std::ranges::transform(group, inputs_.begin(), &Example::input);
      network_.run(inputs_, outputs_);
      for (std::size_t i = 0; i < group.size(); ++i)
        loss_ += loss_of(outputs_.at(i), group[i]->target, curvature_weight, slopes_.at(i));
      backward_.add(network_, slopes_, gradient_);
      unused_.resize(unused_.size() - group.size());
    }
  }

  [[nodiscard]] const forecast::Floats& gradient() const { return gradient_; }
  [[nodiscard]] double loss() const { return loss_; }

 private:
  Network network_;
  Backward backward_;
  std::vector<Example> examples_;
  std::vector<const Example*> unused_;
  std::array<forecast::Input, Network::group_size> inputs_;
  std::array<forecast::Output, Network::group_size> outputs_{};
  std::array<forecast::Output, Network::group_size> slopes_{};
  forecast::Floats gradient_;
  double loss_ = 0;
};

/// Rises briefly, and then falls in a straight line to zero.
double rate_at(std::size_t step, const Training& training) {
  const double done = (static_cast<double>(step) + 0.5) / static_cast<double>(training.steps);
  return training.rate * std::min(done / rising_share_of_steps, 1 - done);
}

}  // namespace

Weights random_weights(forecast::Widths widths, std::uint64_t seed) {
  Random random = Random(seed).branch(for_weights);
  Weights weights(widths);
  for (const auto& [name, layer] : weights.layout.named()) {
    const double reach = std::sqrt(3 / static_cast<double>(layer.inputs));
    for (std::size_t i = layer.offset; i < layer.bias(); ++i)
      weights.values[i] = static_cast<float>(random.between(-reach, reach));
  }
  // The forget gates start open, so that early frames get a gradient.
  for (const forecast::Layer& layer : weights.layout.gates)
    std::fill_n(&weights.values[layer.bias() + widths.hidden], widths.hidden, 1.0F);
  return weights;
}

Trained train(Weights weights, const Training& training, const Effort& effort) {
  std::vector<Shard> shards(shard_count, Shard(weights));
  Adam adam(weights.values.size());
  std::vector<float> gradient(weights.values.size());
  double recent_loss = 0;
  for (std::size_t step = 0; step < training.steps; ++step) {
    in_parallel(shard_count, {effort.threads}, [&](std::size_t i) {
      if (step % steps_per_round == 0) {
        shards[i].refill(std::min(steps_per_round, training.steps - step), training.own_traces,
                         Random(training.seed).branch(for_examples).branch(step * shard_count + i));
      }
      shards[i].work(training.curvature_weight);
    });
    std::ranges::fill(gradient, 0.0F);
    double loss = 0;
    for (const Shard& shard : shards) {
      for (std::size_t i = 0; i < gradient.size(); ++i) gradient[i] += shard.gradient()[i] * (1.0F / batch_size);
      loss += shard.loss() / batch_size;
    }
    adam.step(weights.values, gradient, rate_at(step, training));
    recent_loss += (loss - recent_loss) / std::min(static_cast<double>(step + 1), 200.0);
    if (effort.progress) effort.progress(static_cast<double>(step + 1) / static_cast<double>(training.steps));
  }
  shards.clear();
  const std::size_t batches =
      training.calibrates_fully ? most_calibration_batches : std::min(training.steps, most_calibration_batches);
  const auto calibration = calibrate(weights, batches * batch_size, training.own_traces,
                                     Random(training.seed).branch(for_calibration), effort.threads);
  return {{.weights = std::move(weights), .calibration = calibration}, recent_loss};
}

}  // namespace oomcast::training
