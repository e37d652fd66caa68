#include "forecast/neighbours.hpp"

#include <algorithm>

#include "forecast/thresholds.hpp"

namespace oomcast::forecast {
namespace {

/// The growing process is searched for each time the growth has aged by this share, and at least this often.
constexpr double search_share = 0.1;
constexpr Seconds longest_search_period = 30s;

/// It takes two searches to see which process grows.
constexpr int searches_for_a_name = 2;

/// A process is named only if it has this share of the neighbours' growth. Otherwise the growth is mostly in processes
/// that cannot be seen.
constexpr double least_named_share = 0.1;

/// Two rates are alike if neither is more than this multiple of the other.
constexpr double alike_rates = 1.5;

/// Ranks that each have a watcher of their own all leak alike, and must not all blame each other.
bool grows_like(const std::optional<Neighbour>& neighbour, BytesPerSecond own) {
  return neighbour && neighbour->growth < alike_rates * own && own < alike_rates * neighbour->growth;
}

/// Whether the job's own growth takes less than half of the headroom in the time that is left. Its forecast is then
/// that of a falling limit.
bool is_due_to_others(const Forecast& own, const Sample& sample) {
  return own.growth && own.time_left && sample.limit &&
         *own.growth * own.time_left->expected < (*sample.limit - sample.highest()) / 2;
}

}  // namespace

void Neighbours::observe(const SeriesId& series, const Sample& sample, const Forecast& own) {
  if (!sample.others || !sample.limit) return;
  const Bytes others = *sample.others;
  const Bytes headroom = at_least_zero(*sample.limit - sample.highest());
  const auto [place, is_new] = states_.try_emplace(series);
  State& state = place->second;
  state.lowest = is_new ? others : std::min(state.lowest, others);
  if (!state.forecaster) {
    if (others - state.lowest < std::max(threshold::least_rise, threshold::least_rise_of_usage * headroom)) return;
    state.forecaster.emplace(loading_time_);
  }
  const Forecast forecast =
      state.forecaster->observe({.time = sample.time, .used = others, .limit = others + headroom});

  state.forecast.reset();
  const BytesPerSecond own_growth = own.growth.value_or(BytesPerSecond());
  if (forecast.growth <= own_growth || !forecast.time_left ||
      forecast.time_left->expected > threshold::level_hysteresis * threshold::warning_time_left)
    return;
  const bool has_searched = state.searches >= searches_for_a_name;
  search_if_due(series, sample.time, forecast, state);
  if (grows_like(state.fastest, own_growth)) return;
  state.forecast = forecast;
  state.forecast->convincing = forecast.convincing && has_searched;
}

void Neighbours::search_if_due(const SeriesId& series, Seconds now, const Forecast& forecast, State& state) {
  const Seconds waited = state.searched_at ? now - *state.searched_at : Seconds::max();
  if (waited < std::min(search_share * forecast.lasted, longest_search_period)) return;
  const bool starts_over = waited > forecast.lasted;
  if (starts_over) state.fastest.reset();
  state.searches = starts_over ? 1 : state.searches + 1;
  state.searched_at = now;
  searches_.push_back({series, starts_over});
}

void Neighbours::note(const SeriesId& series, const Neighbour& fastest) {
  if (const auto found = states_.find(series); found != states_.end()) found->second.fastest = fastest;
}

std::optional<Alert> Neighbours::decide(const SeriesId& series, const Sample& sample, const Forecast& own,
                                        AlertPolicy& policy) {
  const auto found = states_.find(series);
  if (found == states_.end()) return policy.decide(sample, own);
  State& state = found->second;
  const std::optional<Forecast> others = std::exchange(state.forecast, std::nullopt);

  if (others && policy.warns_of_neighbours(sample, *others)) {
    auto alert = policy.decide(sample, *others, Reason::neighbour);
    if (!alert) return std::nullopt;
    const bool is_seen = state.fastest && state.fastest->growth / least_named_share >= others->growth;
    alert->neighbour = state.named = is_seen ? state.fastest : std::nullopt;
    return alert;
  }

  // Until the neighbours' growth is convincing, it must not raise a warning in the job's name.
  Forecast forecast = own;
  if (others && is_due_to_others(own, sample)) forecast.convincing = false;
  auto alert = policy.decide(sample, forecast);
  if (alert && alert->reason == Reason::neighbour) alert->neighbour = state.named;
  return alert;
}

}  // namespace oomcast::forecast
