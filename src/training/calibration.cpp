#include "training/calibration.hpp"

#include <algorithm>
#include <cmath>

#include "forecast/model/network.hpp"
#include "training/examples.hpp"
#include "training/parallel.hpp"
#include "training/statistics.hpp"

namespace oomcast::training {
namespace {

using forecast::Calibration;

constexpr std::size_t examples_per_lot = 1024;
/// Inputs this rare are not enough to have learned from.
constexpr double rare_share = 0.0002;
constexpr int newton_rounds = 20;

/// What the network made of one example.
struct Trial {
  forecast::Summary summary;
  double odds = 0;
  bool runs_out = false;
  double stretch_needed = 0;  ///< For the interval of the time left to hold the truth.
};

Trial trial_of(const Example& example, forecast::Network& network) {
  forecast::Output output;
  network.run({&example.input, 1}, {&output, 1});
  const TimeLeft left = forecast::outlook_of(output, {}).time_left;
  const Seconds truth = forecast::time_unit * std::exp(example.target.time_left);
  const double reach = std::abs(std::log((truth > left.expected ? left.high : left.low) / left.expected));
  return {summary_of(example.input), output[forecast::head::exhaustion], example.target.runs_out,
          std::abs(std::log(truth / left.expected)) / std::max(reach, 1e-3)};
}

/// Platt scaling: a logistic regression of what happened on the log-odds, held gently to the identity.
void fit_odds(std::span<const Trial> trials, Calibration& calibration) {
  constexpr double hold = 10;
  double scale = 1;
  double shift = 0;
  for (int round = 0; round < newton_rounds; ++round) {
    std::array slope{hold * (scale - 1), hold * shift};
    std::array bend{hold, 0.0, hold};
    for (const Trial& trial : trials) {
      const double probability = 1 / (1 + std::exp(-scale * trial.odds - shift));
      const double error = probability - (trial.runs_out ? 1 : 0);
      const double variance = probability * (1 - probability);
      slope = {slope[0] + error * trial.odds, slope[1] + error};
      bend = {bend[0] + variance * trial.odds * trial.odds, bend[1] + variance * trial.odds, bend[2] + variance};
    }
    // Short steps, since Newton's method overshoots where the network is sure and wrong.
    const double determinant = bend[0] * bend[2] - bend[1] * bend[1];
    scale -= std::clamp((bend[2] * slope[0] - bend[1] * slope[1]) / determinant, -0.1, 0.1);
    shift -= std::clamp((bend[0] * slope[1] - bend[1] * slope[0]) / determinant, -0.3, 0.3);
  }
  calibration.odds_scale = static_cast<float>(scale);
  calibration.odds_shift = static_cast<float>(shift);
}

void fit_interval(std::span<const Trial> trials, Calibration& calibration) {
  std::vector<double> needed;
  for (const Trial& trial : trials) {
    if (trial.runs_out && trial.odds > 0) needed.push_back(trial.stretch_needed);
  }
  if (needed.empty()) return;
  calibration.interval_stretch =
      static_cast<float>(quantile_of(needed, forecast::quantiles.back() - forecast::quantiles.front()));
}

void fit_ranges(std::span<const Trial> trials, Calibration& calibration) {
  std::vector<float> values(trials.size());
  for (std::size_t i = 0; i < calibration.lowest.size(); ++i) {
    std::ranges::transform(trials, values.begin(), [&](const Trial& trial) { return trial.summary.at(i); });
    calibration.lowest.at(i) = quantile_of(values, rare_share);
    calibration.highest.at(i) = quantile_of(values, 1 - rare_share);
  }
}

}  // namespace

Calibration calibrate(const forecast::Weights& weights, std::size_t count, std::span<const Trace> own,
                      const Random& random, std::size_t threads) {
  std::vector<Trial> trials(count);
  in_parallel((count + examples_per_lot - 1) / examples_per_lot, {threads}, [&](std::size_t lot) {
    forecast::Network network(weights);
    std::size_t next = lot * examples_per_lot;
    for (const Example& example : make_examples(std::min(examples_per_lot, count - next), own, random.branch(lot)))
      trials[next++] = trial_of(example, network);
  });
  Calibration calibration;
  fit_odds(trials, calibration);
  fit_interval(trials, calibration);
  fit_ranges(trials, calibration);
  return calibration;
}

}  // namespace oomcast::training
