#include "forecast/model/model_forecaster.hpp"

#include <algorithm>
#include <cmath>
#include <list>
#include <numbers>

#include "forecast/thresholds.hpp"

namespace oomcast::forecast {
namespace {

/// A saved state has, in this order: the version, the size of the rules' state, whether the last forecast was
/// convincing, the breaker, the model's last result, the rules and the grid.
constexpr double model_state_version = 1;
constexpr std::size_t breaker_place = 3;
constexpr std::size_t result_place = breaker_place + std::tuple_size_v<CircuitBreaker::State>;
constexpr std::size_t rules_place = result_place + 9;

/// A network is only scratch memory, so thousands of series can share one. Two are kept: for the active model and for a
/// candidate.
Network& network_for(const SharedModel& model) {
  thread_local std::list<std::pair<SharedModel, Network>> networks;
  const auto known = std::ranges::find(networks, model, &std::pair<SharedModel, Network>::first);
  if (known != networks.end()) return known->second;
  if (networks.size() == 2) networks.pop_front();
  return networks.emplace_back(model, Network(model->weights)).second;
}

bool is_same_leak(Seconds one, Seconds other) {
  return one < threshold::same_leak_factor * other && other < threshold::same_leak_factor * one;
}

/// The model's time left after `elapsed`, mixed with that of the rules.
TimeLeft blended(const TimeLeft& by_model, Seconds elapsed, const std::optional<TimeLeft>& by_rules) {
  Seconds expected = std::max<Seconds>(by_model.expected - elapsed, 0s);
  if (by_rules && is_same_leak(expected, by_rules->expected))
    expected *= std::pow(by_rules->expected / expected, threshold::weight_of_rules);
  const double factor = expected / by_model.expected;
  return {expected, factor * by_model.low, factor * by_model.high};
}

/// The probability that less than `time` is left, assuming a log-normal distribution below the median.
double chance_within(const TimeLeft& left, Seconds time) {
  constexpr double deviations_to_low = 1.2816;
  constexpr double least_deviation = 0.04;
  if (left.low <= 0s) return 1;
  const double deviation = std::max(least_deviation, std::log(left.expected / left.low) / deviations_to_low);
  return std::erfc(std::log(left.expected / time) / deviation / std::numbers::sqrt2) / 2;
}

}  // namespace

void CircuitBreaker::observe(Seconds now, const Normalization& present, const Output& output) {
  if (now < due_) return;
  // After a gap in the samples, the prediction is too old to check.
  if (due_ >= 0s && now <= due_ + threshold::check_distance) {
    const bool missed = present.level < lowest_ || present.level > highest_;
    miss_rate_ += threshold::check_weight * ((missed ? 1 : 0) - miss_rate_);
  }
  constexpr std::size_t band = head::path(0, static_cast<std::size_t>(threshold::check_distance / cell_time) - 1);
  const Bytes tolerance = threshold::check_tolerance * present.headroom;
  due_ = now + threshold::check_distance;
  lowest_ = present.decode(output[band]) - tolerance;
  highest_ = present.decode(output[band + quantiles.size() - 1]) + tolerance;
}

double CircuitBreaker::trust(const Input& input, const Calibration& calibration) const {
  const InputSummary summary = summary_of(input);
  double outside = 0;
  for (std::size_t i = 0; i < summary.size(); ++i)
    outside += std::max({0.0F, summary.at(i) - calibration.highest.at(i), calibration.lowest.at(i) - summary.at(i)});
  return (1 - std::max(0.0, miss_rate_ - threshold::allowed_miss_rate)) *
         std::exp(-outside / threshold::out_of_range_scale);
}

void CircuitBreaker::restore(std::span<const double> state) {
  miss_rate_ = std::clamp(state[0], 0.0, 1.0);
  due_ = Seconds(state[1]);
  lowest_ = Bytes(state[2]);
  highest_ = Bytes(state[3]);
}

ModelForecaster::ModelForecaster(const Options& options, Kind kind)
    : model_(options.model),
      kind_(kind),
      has_breaker_(options.engine != EngineChoice::model),
      loading_time_(options.loading_time),
      rules_(options.loading_time) {}

Forecast ModelForecaster::observe(const Sample& sample) {
  const Forecast by_rules = rules_.observe(sample);
  const bool is_calm = result_ && result_->prediction.probability < threshold::calm_probability &&
                       by_rules.verdict != Verdict::leak && sample.time - result_->time < threshold::calm_interval;
  if (grid_.add(sample) && !is_calm) result_ = run_model(sample.time);
  Forecast forecast = result_ ? combine(*result_, by_rules, sample.time) : by_rules;
  was_convincing_ = forecast.convincing;
  return forecast;
}

std::optional<ModelForecaster::ModelResult> ModelForecaster::run_model(Seconds now) {
  // The model was trained on usual loading times, and the user may have configured a longer one.
  if (grid_.age() < 2 * loading_time_) return std::nullopt;
  Input input;
  const auto normalization = make_input(grid_, kind_, input);
  if (!normalization) return std::nullopt;
  Output output;
  network_for(model_).run({&input, 1}, {&output, 1});
  breaker_.observe(now, *normalization, output);

  ModelResult result{.time = now,
                     .prediction = prediction_of(output, model_->calibration),
                     .trust = has_breaker_ ? breaker_.trust(input, model_->calibration) : 1,
                     .headroom = normalization->headroom};
  result.prediction.age = std::min(result.prediction.age, grid_.age());
  if (result_ && std::min(result_->prediction.probability, result.prediction.probability) >= 0.5)
    result.likely_for = result_->likely_for + (now - result_->time);
  return result;
}

Forecast ModelForecaster::combine(const ModelResult& result, const Forecast& by_rules, Seconds now) const {
  const Prediction& prediction = result.prediction;
  const TimeLeft left = blended(prediction.time_left, now - result.time, by_rules.time_left);
  const double sure_of_leak = result.trust * prediction.probability;
  const bool sees_leak = sure_of_leak >= threshold::least_confidence;

  // The rules see every sample, so they notice a fast leak first. With so little time left, the model cannot delay
  // them.
  const Seconds by_rules_left = by_rules.time_left.value_or(left).expected;
  const bool is_urgent = by_rules.convincing && by_rules_left <= threshold::urgent_time_left;
  if (is_urgent && !(sees_leak && is_same_leak(left.expected, by_rules_left))) return by_rules;

  Forecast forecast = by_rules;
  if (!sees_leak) {
    const double sure_of_time =
        result.trust * (1 - prediction.probability * chance_within(left, threshold::time_to_spare));
    // The model never delays a warning about young growth, which is late already, and never withdraws a warning.
    const bool can_wait = by_rules.lasted >= threshold::warm_up && !was_convincing_;
    const bool would_wait = can_wait && prediction.probability < 0.5 && sure_of_time >= threshold::least_confidence;
    if (would_wait || !has_breaker_) forecast.convincing = false;
    return forecast;
  }
  if (by_rules.verdict != Verdict::leak) {
    forecast = {
        .verdict = Verdict::leak, .growth = result.headroom / prediction.time_left.expected, .lasted = prediction.age};
  }
  // A filling cache looks like a leak until it stops, so a warning about young growth waits as long as the user can
  // afford.
  const Seconds justified =
      std::min(threshold::horizon_per_likely_time * result.likely_for, threshold::most_reach * prediction.age);
  const Seconds horizon = std::clamp(justified, threshold::latest_warning, threshold::model_horizon);
  const bool has_persisted = by_rules.convincing || result.likely_for >= threshold::least_likely_time;
  forecast.convincing = is_urgent || (has_persisted && left.expected <= horizon);
  forecast.time_left = left;
  forecast.confidence = sure_of_leak;
  forecast.engine = Engine::model;
  return forecast;
}

std::vector<double> ModelForecaster::save() const {
  const auto rules = rules_.save();
  const auto breaker = breaker_.save();
  const auto grid = grid_.save();
  // A missing result is saved as one with zero headroom.
  const auto& [time, prediction, trust, headroom, likely_for] = result_.value_or(ModelResult());
  const auto& [expected, low, high] = prediction.time_left;
  const std::array<double, rules_place - result_place> result{
      time.count(), prediction.probability, expected.count(),  low.count(), high.count(), prediction.age.count(),
      trust,        headroom.count(),       likely_for.count()};
  std::vector<double> state{model_state_version, static_cast<double>(rules.size()), was_convincing_ ? 1.0 : 0.0};
  for (const auto part : std::array<std::span<const double>, 4>{breaker, result, rules, grid})
    state.insert(state.end(), part.begin(), part.end());
  return state;
}

bool ModelForecaster::restore(std::span<const double> state) {
  if (state.size() < rules_place || state[0] != model_state_version ||
      !std::ranges::all_of(state, [](double number) { return std::isfinite(number); }))
    return false;
  const auto rest = state.subspan(rules_place);
  if (state[1] < 0 || state[1] > static_cast<double>(rest.size())) return false;
  const auto rules_size = static_cast<std::size_t>(state[1]);
  auto grid = Grid::restore(rest.subspan(rules_size));
  if (!grid || !rules_.restore(rest.first(rules_size))) return false;

  grid_ = std::move(*grid);
  was_convincing_ = state[2] != 0;
  breaker_.restore(state.subspan(breaker_place));
  const auto at = [&](std::size_t i) { return state[result_place + i]; };
  const ModelResult result{Seconds(at(0)),
                           {at(1), {Seconds(at(2)), Seconds(at(3)), Seconds(at(4))}, Seconds(at(5))},
                           at(6),
                           Bytes(at(7)),
                           Seconds(at(8))};
  const bool is_present = result.headroom > Bytes() && result.prediction.time_left.expected > 0s;
  result_ = is_present ? std::optional(result) : std::nullopt;
  return true;
}

}  // namespace oomcast::forecast
