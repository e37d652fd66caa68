#include "training/trainer.hpp"

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"
#include "forecast/model/model.hpp"
#include "training/backward.hpp"
#include "training/examples.hpp"
#include "training/parallel.hpp"

namespace oomcast::training {
namespace {

using forecast::Calibration, forecast::Network, forecast::Weights;

// Calibration.

constexpr std::size_t examples_per_chunk = 1024;
/// Values this rare are left out of the training range, since the model has seen too few of them.
constexpr double rare_share = 0.0002;
constexpr int newton_rounds = 20;

/// The network's result for one example.
struct CalibrationPoint {
  forecast::InputSummary summary;
  double odds = 0;
  bool runs_out = false;
  double stretch_needed = 0;  ///< The `interval_stretch` with which the interval would contain the truth.
};

CalibrationPoint point_of(const Example& example, Network& network) {
  forecast::Output output;
  network.run({&example.input, 1}, {&output, 1});
  const TimeLeft left = forecast::prediction_of(output, {}).time_left;
  const Seconds truth = forecast::time_unit * std::exp(example.target.time_left);
  const double reach = std::abs(std::log((truth > left.expected ? left.high : left.low) / left.expected));
  return {summary_of(example.input), output[forecast::head::exhaustion], example.target.runs_out,
          std::abs(std::log(truth / left.expected)) / std::max(reach, 1e-3)};
}

/// Platt scaling: a logistic regression of the outcomes on the log-odds, regularised towards the identity.
void fit_odds(std::span<const CalibrationPoint> points, Calibration& calibration) {
  constexpr double regularization = 10;
  double scale = 1;
  double shift = 0;
  for (int round = 0; round < newton_rounds; ++round) {
    std::array gradient{regularization * (scale - 1), regularization * shift};
    std::array hessian{regularization, 0.0, regularization};
    for (const CalibrationPoint& point : points) {
      const double probability = 1 / (1 + std::exp(-scale * point.odds - shift));
      const double error = probability - (point.runs_out ? 1 : 0);
      const double variance = probability * (1 - probability);
      gradient = {gradient[0] + error * point.odds, gradient[1] + error};
      hessian = {hessian[0] + variance * point.odds * point.odds, hessian[1] + variance * point.odds,
                 hessian[2] + variance};
    }
    // The steps are kept short, since Newton's method overshoots where the network is confident and wrong.
    const double determinant = hessian[0] * hessian[2] - hessian[1] * hessian[1];
    scale -= std::clamp((hessian[2] * gradient[0] - hessian[1] * gradient[1]) / determinant, -0.1, 0.1);
    shift -= std::clamp((hessian[0] * gradient[1] - hessian[1] * gradient[0]) / determinant, -0.3, 0.3);
  }
  calibration.odds_scale = static_cast<float>(scale);
  calibration.odds_shift = static_cast<float>(shift);
}

void fit_interval(std::span<const CalibrationPoint> points, Calibration& calibration) {
  std::vector<double> needed;
  for (const CalibrationPoint& point : points) {
    if (point.runs_out && point.odds > 0) needed.push_back(point.stretch_needed);
  }
  if (needed.empty()) return;
  calibration.interval_stretch =
      static_cast<float>(quantile_of(needed, forecast::quantiles.back() - forecast::quantiles.front()));
}

void fit_ranges(std::span<const CalibrationPoint> points, Calibration& calibration) {
  std::vector<float> values(points.size());
  for (std::size_t i = 0; i < calibration.lowest.size(); ++i) {
    std::ranges::transform(points, values.begin(), [&](const CalibrationPoint& point) { return point.summary.at(i); });
    calibration.lowest.at(i) = quantile_of(values, rare_share);
    calibration.highest.at(i) = quantile_of(values, 1 - rare_share);
  }
}

/// Fits a model's probabilities and intervals to `count` new examples, and records the range of their inputs.
Calibration calibrate(const Weights& weights, std::size_t count, std::span<const Trace> own, const Random& random,
                      std::size_t threads) {
  std::vector<CalibrationPoint> points(count);
  in_parallel((count + examples_per_chunk - 1) / examples_per_chunk, {threads}, [&](std::size_t chunk) {
    Network network(weights);
    std::size_t next = chunk * examples_per_chunk;
    for (const Example& example : make_examples(std::min(examples_per_chunk, count - next), own, random.branch(chunk)))
      points[next++] = point_of(example, network);
  });
  Calibration calibration;
  fit_odds(points, calibration);
  fit_interval(points, calibration);
  fit_ranges(points, calibration);
  return calibration;
}

// Training.

constexpr std::size_t batch_size = 192;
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

/// One part of every batch, with all the state that a thread needs to process it.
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
        loss_ += loss_of(outputs_.at(i), group[i]->target, curvature_weight, deltas_.at(i));
      backward_.add(network_, deltas_, gradient_);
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
  std::array<forecast::Output, Network::group_size> deltas_{};
  forecast::Floats gradient_;
  double loss_ = 0;
};

/// The learning rate rises briefly, and then falls linearly to zero.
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

Trained train(Weights weights, const Training& training, const Execution& execution) {
  std::vector<Shard> shards(shard_count, Shard(weights));
  Adam adam(weights.values.size());
  std::vector<float> gradient(weights.values.size());
  double recent_loss = 0;
  for (std::size_t step = 0; step < training.steps; ++step) {
    in_parallel(shard_count, {execution.threads}, [&](std::size_t i) {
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
    if (execution.progress) execution.progress(static_cast<double>(step + 1) / static_cast<double>(training.steps));
  }
  shards.clear();
  const std::size_t batches =
      training.calibrates_fully ? most_calibration_batches : std::min(training.steps, most_calibration_batches);
  const auto calibration = calibrate(weights, batches * batch_size, training.own_traces,
                                     Random(training.seed).branch(for_calibration), execution.threads);
  return {{.weights = std::move(weights), .calibration = calibration}, recent_loss};
}

}  // namespace oomcast::training
