#include "forecast/model/model_forecaster.hpp"

#include <algorithm>
#include <cmath>
#include <list>
#include <numbers>

#include "forecast/thresholds.hpp"

namespace oomcast::forecast {

void CircuitBreaker::observe(Seconds now, const Yardstick& present, const Output& output) {
  if (now < due_) return;
  // After a gap in the samples, the forecast is not for now.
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
  const Summary summary = summary_of(input);
  double outside = 0;
  for (std::size_t i = 0; i < summary.size(); ++i)
    outside += std::max({0.0F, summary.at(i) - calibration.highest.at(i), calibration.lowest.at(i) - summary.at(i)});
  return (1 - std::max(0.0, miss_rate_ - threshold::allowed_miss_rate)) * std::exp(-outside / threshold::strangeness);
}

void CircuitBreaker::restore(std::span<const double> state) {
  miss_rate_ = std::clamp(state[0], 0.0, 1.0);
  due_ = Seconds(state[1]);
  lowest_ = Bytes(state[2]);
  highest_ = Bytes(state[3]);
}

namespace {

/// A saved state is this version, the size of the rules' state, whether the last forecast was convincing, the breaker,
/// the opinion, the rules and the grid.
constexpr double model_state_version = 1;
constexpr std::size_t breaker_place = 3;
constexpr std::size_t opinion_place = breaker_place + std::tuple_size_v<CircuitBreaker::State>;
constexpr std::size_t rules_place = opinion_place + 9;

/// A network is only room to compute in, so thousands of series can share one. An active model and a candidate take
/// turns.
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

/// The model's time left after `elapsed`, drawn towards the rules'.
TimeLeft blended(const TimeLeft& by_model, Seconds elapsed, const std::optional<TimeLeft>& by_rules) {
  Seconds expected = std::max<Seconds>(by_model.expected - elapsed, 0s);
  if (by_rules && is_same_leak(expected, by_rules->expected))
    expected *= std::pow(by_rules->expected / expected, threshold::weight_of_rules);
  const double factor = expected / by_model.expected;
  return {expected, factor * by_model.low, factor * by_model.high};
}

/// The chance that less than `time` is left, were the time left log-normal below its median.
double chance_within(const TimeLeft& left, Seconds time) {
  constexpr double deviations_to_low = 1.2816;
  constexpr double least_deviation = 0.04;
  if (left.low <= 0s) return 1;
  const double deviation = std::max(least_deviation, std::log(left.expected / left.low) / deviations_to_low);
  return std::erfc(std::log(left.expected / time) / deviation / std::numbers::sqrt2) / 2;
}

}  // namespace

ModelForecaster::ModelForecaster(const Options& options, Kind kind)
    : model_(options.model),
      kind_(kind),
      has_breaker_(options.engine != EngineChoice::model),
      loading_time_(options.loading_time),
      rules_(options.loading_time) {}

Forecast ModelForecaster::observe(const Sample& sample) {
  const Forecast by_rules = rules_.observe(sample);
  const bool is_calm = opinion_ && opinion_->outlook.probability < threshold::calm_probability &&
                       by_rules.verdict != Verdict::leak && sample.time - opinion_->time < threshold::calm_pace;
  if (grid_.add(sample) && !is_calm) opinion_ = ask(sample.time);
  Forecast forecast = opinion_ ? combine(*opinion_, by_rules, sample.time) : by_rules;
  was_convincing_ = forecast.convincing;
  return forecast;
}

std::optional<ModelForecaster::Opinion> ModelForecaster::ask(Seconds now) {
  // The model knows only the usual loading time, and the user may know of a longer one.
  if (grid_.age() < 2 * loading_time_) return std::nullopt;
  Input input;
  const auto yardstick = make_input(grid_, kind_, input);
  if (!yardstick) return std::nullopt;
  Output output;
  network_for(model_).run({&input, 1}, {&output, 1});
  breaker_.observe(now, *yardstick, output);

  Opinion opinion{.time = now,
                  .outlook = outlook_of(output, model_->calibration),
                  .trust = has_breaker_ ? breaker_.trust(input, model_->calibration) : 1,
                  .headroom = yardstick->headroom};
  opinion.outlook.age = std::min(opinion.outlook.age, grid_.age());
  if (opinion_ && std::min(opinion_->outlook.probability, opinion.outlook.probability) >= 0.5)
    opinion.suspicion = opinion_->suspicion + (now - opinion_->time);
  return opinion;
}

Forecast ModelForecaster::combine(const Opinion& opinion, const Forecast& by_rules, Seconds now) const {
  const Outlook& outlook = opinion.outlook;
  const TimeLeft left = blended(outlook.time_left, now - opinion.time, by_rules.time_left);
  const double sure_of_leak = opinion.trust * outlook.probability;
  const bool sees_leak = sure_of_leak >= threshold::least_confidence;

  // The rules see every sample, and so a fast leak first. When they see the end that near, no model holds them back.
  const Seconds by_rules_left = by_rules.time_left.value_or(left).expected;
  const bool is_urgent = by_rules.convincing && by_rules_left <= threshold::urgent_time_left;
  if (is_urgent && !(sees_leak && is_same_leak(left.expected, by_rules_left))) return by_rules;

  Forecast forecast = by_rules;
  if (!sees_leak) {
    const double sure_of_time =
        opinion.trust * (1 - outlook.probability * chance_within(left, threshold::time_to_spare));
    // Of young growth the rules warn only at the last call, and a warning that stands is not the model's to take back.
    const bool can_wait = by_rules.lasted >= threshold::warm_up && !was_convincing_;
    const bool would_wait = can_wait && outlook.probability < 0.5 && sure_of_time >= threshold::least_confidence;
    if (would_wait || !has_breaker_) forecast.convincing = false;
    return forecast;
  }
  if (by_rules.verdict != Verdict::leak) {
    forecast = {
        .verdict = Verdict::leak, .growth = opinion.headroom / outlook.time_left.expected, .lasted = outlook.age};
  }
  // A cache that fills looks just like a leak until it stops, so young growth waits for as long as the user can afford.
  const Seconds earned =
      std::min(threshold::horizon_per_suspicion * opinion.suspicion, threshold::most_reach * outlook.age);
  const Seconds horizon = std::clamp(earned, threshold::last_call, threshold::model_horizon);
  const bool has_persisted = by_rules.convincing || opinion.suspicion >= threshold::least_suspicion;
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
  // No opinion is kept as one without headroom.
  const auto& [time, outlook, trust, headroom, suspicion] = opinion_.value_or(Opinion());
  const auto& [expected, low, high] = outlook.time_left;
  const std::array<double, rules_place - opinion_place> opinion{time.count(), outlook.probability, expected.count(),
                                                                low.count(),  high.count(),        outlook.age.count(),
                                                                trust,        headroom.count(),    suspicion.count()};
  std::vector<double> state{model_state_version, static_cast<double>(rules.size()), was_convincing_ ? 1.0 : 0.0};
  for (const auto part : std::array<std::span<const double>, 4>{breaker, opinion, rules, grid})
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
  const auto at = [&](std::size_t i) { return state[opinion_place + i]; };
  const Opinion opinion{Seconds(at(0)),
                        {at(1), {Seconds(at(2)), Seconds(at(3)), Seconds(at(4))}, Seconds(at(5))},
                        at(6),
                        Bytes(at(7)),
                        Seconds(at(8))};
  const bool is_opinion = opinion.headroom > Bytes() && opinion.outlook.time_left.expected > 0s;
  opinion_ = is_opinion ? std::optional(opinion) : std::nullopt;
  return true;
}

}  // namespace oomcast::forecast
