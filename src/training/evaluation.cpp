#include "training/evaluation.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "forecast/model/features.hpp"
#include "forecast/model/network.hpp"
#include "training/examples.hpp"
#include "training/scoring.hpp"

namespace oomcast::training {
namespace {

using forecast::EngineChoice;
using forecast::SharedModel;

constexpr std::size_t regression_cases = 400;
constexpr std::uint64_t regression_seed = 0x7265677265;
/// A candidate's median error in the time left may be this much above the active model's.
constexpr double time_error_slack = 0.02;

/// Sums over points of paths, in headrooms.
struct PathSums {
  double points = 0;
  double error = 0;
  double covered = 0;
  double forecast_rise = 0;
  double real_rise = 0;

  void add(const forecast::Output& output, const Target& target) {
    const auto size = [](float value) { return forecast::Yardstick{Bytes(), Bytes(1)}.decode(value).count(); };
    for (std::size_t point = 0; point < target.known_points.front(); ++point) {
      const auto band = std::span(output).subspan(forecast::head::path(0, point), forecast::quantiles.size());
      const float truth = target.paths.front().at(point);
      // Usage can fall by many headrooms, and a few such falls would be all that a mean shows.
      const double real = std::clamp(size(truth), -1.0, 1.0);
      const double said = std::clamp(size(band[1]), -1.0, 1.0);
      ++points;
      error += std::abs(said - real);
      covered += band.front() <= truth && truth <= band.back() ? 1 : 0;
      forecast_rise += said;
      real_rise += real;
    }
  }
};

std::optional<PathScore> score_paths(const forecast::Weights& weights, const Cases& cases) {
  forecast::Network network(weights);
  PathSums sums;
  for (std::size_t number = 0; number < cases.count; ++number) {
    const auto trace = cases.make(number);
    if (!trace || !trace->onset) continue;
    std::vector<Example> examples;
    Random random(number);
    add_examples(*trace, random, examples);
    for (const auto& [input, target] : examples) {
      if (!target.runs_out) continue;
      forecast::Output output;
      network.run({&input, 1}, {&output, 1});
      sums.add(output, target);
    }
  }
  if (sums.real_rise <= 0) return std::nullopt;
  return PathScore{sums.error / sums.points, sums.forecast_rise / sums.real_rise, sums.covered / sums.points};
}

/// Two equally good models differ on some cases by chance. `standard_errors` says how much of that is allowed for.
ModelComparison contest_of(std::string traces, std::span<const Detector> pair, const Cases& cases,
                           double standard_errors, const Effort& effort) {
  const auto outcomes = try_detectors(pair, cases, effort);
  double lost = 0;
  double differences = 0;
  for (std::size_t i = 0; i < outcomes[0].size(); ++i) {
    if (outcomes[0][i].is_right == outcomes[1][i].is_right) continue;
    lost += outcomes[0][i].is_right ? 1 : -1;
    ++differences;
  }
  ModelComparison contest{std::move(traces), score_of("active", outcomes[0]), score_of("candidate", outcomes[1])};
  const int more_false = contest.candidate.false_alerts - contest.active.false_alerts;
  const double allowed = standard_errors * std::sqrt(differences);
  contest.is_no_worse =
      lost <= allowed && more_false <= allowed &&
      contest.candidate.time_error.value_or(0) <= contest.active.time_error.value_or(1) + time_error_slack;
  return contest;
}

}  // namespace

Evaluation evaluate(const SharedModel& model, const Cases& cases, const Effort& effort) {
  std::vector detectors{engine_detector(EngineChoice::automatic, model), engine_detector(EngineChoice::model, model),
                        engine_detector(EngineChoice::rules, model), threshold_detector()};
  const auto first_linear = std::ssize(detectors);
  for (const Seconds window : {10min, 30min, 60min}) {
    for (const Seconds hold : {5min, 15min, 20min}) detectors.push_back(linear_detector(window, hold));
  }
  const auto outcomes = try_detectors(detectors, cases, effort);
  Evaluation evaluation{.model = model->id, .paths = score_paths(model->weights, cases)};
  auto& scores = evaluation.scores;
  for (std::size_t i = 0; i < detectors.size(); ++i) scores.push_back(score_of(detectors[i].name, outcomes[i]));
  const auto linear = scores.begin() + first_linear;
  std::iter_swap(linear, std::ranges::max_element(linear, scores.end(), {}, [](const Score& score) {
                   return score.caught_share().value_or(0) - score.false_share().value_or(0);
                 }));
  scores.erase(linear + 1, scores.end());
  return evaluation;
}

std::vector<ModelComparison> compare_models(const SharedModel& active, const SharedModel& candidate,
                                            std::span<const Trace> held_back, const Effort& effort) {
  const std::array pair{engine_detector(EngineChoice::automatic, active),
                        engine_detector(EngineChoice::automatic, candidate)};
  std::vector contests{
      contest_of("regression set", pair, generated_cases(regression_cases, regression_seed), 1, effort),
      contest_of("held-back runs", pair, cases_from(held_back, regression_seed), 0, {.threads = effort.threads})};
  if (contests.back().active.leaks + contests.back().active.healthy == 0) contests.pop_back();
  return contests;
}

}  // namespace oomcast::training
