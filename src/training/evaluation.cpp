#include "training/evaluation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/statistics.hpp"
#include "forecast/model/features.hpp"
#include "forecast/model/model.hpp"
#include "forecast/tracker.hpp"
#include "training/examples.hpp"
#include "training/generator.hpp"

namespace oomcast::training {
namespace {

using forecast::EngineChoice, forecast::SharedModel;

/// A leak must leave time for a warning 15 minutes ahead.
constexpr Seconds shortest_scored_leak = 30min;
constexpr Seconds shortest_added_leak = 40min;
/// A warning counts as false only if the trace continues for an hour.
constexpr Seconds shortest_healthy_case = 100min;
constexpr std::size_t cases_per_trace = 3;
/// Keeps the cases of a seed apart from the examples that it trains on.
constexpr std::uint64_t case_stream = 1000;

std::optional<Trace> if_long_enough(std::optional<Trace> trace) {
  if (!trace) return std::nullopt;
  const bool is_long =
      trace->onset ? trace->end() - *trace->onset >= shortest_scored_leak : trace->end() >= shortest_healthy_case;
  return is_long ? std::move(trace) : std::nullopt;
}

/// Sets the limit 10 to 60% above the peak, unless the real limit is lower.
void tighten_limit(Trace& trace, Random random) {
  const Bytes peak = std::ranges::max_element(trace.samples, {}, &Sample::highest)->highest();
  const Bytes limit = peak * random.between(1.1, 1.6);
  for (Sample& sample : trace.samples) sample.limit = std::min(limit, sample.limit.value_or(limit));
}

constexpr double threshold_share = 0.9;
constexpr Seconds linear_horizon = 1h;
constexpr Seconds linear_repeat = 10min;

std::vector<Warning> linear_warnings(const Trace& trace, Seconds window, Seconds hold) {
  std::vector<Warning> warnings;
  LineFit line;
  auto oldest = trace.samples.begin();
  Seconds since = Seconds::max();
  for (const Sample& sample : trace.samples) {
    line.add(sample.time.count(), sample.used.count());
    for (; oldest->time <= sample.time - window; ++oldest) line.add(oldest->time.count(), oldest->used.count(), -1);
    const bool rises = line.count() > 2 && line.slope() > 0;
    const auto limit = sample.limit;
    const Seconds left = rises && limit ? Seconds(line.x_at(limit->count())) - sample.time : Seconds::max();
    if (left > linear_horizon) {
      since = Seconds::max();
      continue;
    }
    since = std::min(since, sample.time);
    if (sample.time - since >= hold && (warnings.empty() || sample.time - warnings.back().time >= linear_repeat))
      warnings.push_back({sample.time, TimeLeft{left, left, left}});
  }
  return warnings;
}

std::vector<Warning> threshold_warnings(const Trace& trace) {
  std::vector<Warning> warnings;
  bool was_over = false;
  for (const Sample& sample : trace.samples) {
    const bool is_over = sample.limit && sample.used > threshold_share * *sample.limit;
    if (!std::exchange(was_over, is_over) && is_over) warnings.push_back({sample.time});
  }
  return warnings;
}

/// Replays a trace as `oomcast analyze` does.
Detector engine_detector(EngineChoice engine, const SharedModel& model) {
  return {std::string(name_of(engine)), [=](const Trace& trace) {
            forecast::Tracker tracker({.engine = engine, .model = model});
            const Series series{trace.kind == Kind::gpu ? SeriesId::of({}) : host_memory};
            std::vector<Warning> warnings;
            for (const Sample& sample : trace.samples) {
              if (const auto alert = tracker.observe(series, sample); alert && alert->level >= Level::warning)
                warnings.push_back({alert->time, alert->forecast.time_left});
            }
            return warnings;
          }};
}

/// A warning catches a leak if it comes this far ahead, and its time left is within this factor of the truth.
constexpr Seconds least_lead = 15min;
constexpr double most_time_factor = 3;
/// A warning is false if the job then lives this long.
constexpr Seconds false_warning_survival = 1h;

/// For each detector, its results in the order of the cases.
std::vector<std::vector<CaseResult>> run_detectors(std::span<const Detector> detectors, const Cases& cases,
                                                   const Execution& execution) {
  std::vector<std::vector<CaseResult>> by_case(cases.count);
  in_parallel(cases.count, execution, [&](std::size_t number) {
    const auto trace = cases.make(number);
    if (!trace) return;
    for (const Detector& detector : detectors) by_case[number].push_back(result_of(*trace, detector.warnings(*trace)));
  });
  std::vector<std::vector<CaseResult>> by_detector(detectors.size());
  for (const auto& results : by_case) {
    for (std::size_t i = 0; i < results.size(); ++i) by_detector[i].push_back(results[i]);
  }
  return by_detector;
}

constexpr std::size_t regression_cases = 400;
constexpr std::uint64_t regression_seed = 0x7265677265;
/// A candidate's median error in the time left may be this much above the active model's.
constexpr double time_error_slack = 0.02;

/// Sums over the points of predicted paths, in headrooms.
struct PathSums {
  double points = 0;
  double error = 0;
  double covered = 0;
  double forecast_rise = 0;
  double real_rise = 0;

  void add(const forecast::Output& output, const Target& target) {
    const auto size = [](float value) { return forecast::Normalization{Bytes(), Bytes(1)}.decode(value).count(); };
    for (std::size_t point = 0; point < target.known_points.front(); ++point) {
      const auto band = std::span(output).subspan(forecast::head::path(0, point), forecast::quantiles.size());
      const float truth = target.paths.front().at(point);
      // Usage can fall by many headrooms, and a few such falls would dominate a mean.
      const double real = std::clamp(size(truth), -1.0, 1.0);
      const double predicted = std::clamp(size(band[1]), -1.0, 1.0);
      ++points;
      error += std::abs(predicted - real);
      covered += band.front() <= truth && truth <= band.back() ? 1 : 0;
      forecast_rise += predicted;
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

/// Two equally good models differ on some cases by chance. `standard_errors` is the allowance for that.
ModelComparison compare_on(std::string traces, std::span<const Detector> pair, const Cases& cases,
                           double standard_errors, const Execution& execution) {
  const auto results = run_detectors(pair, cases, execution);
  double lost = 0;
  double differences = 0;
  for (std::size_t i = 0; i < results[0].size(); ++i) {
    if (results[0][i].is_correct == results[1][i].is_correct) continue;
    lost += results[0][i].is_correct ? 1 : -1;
    ++differences;
  }
  ModelComparison comparison{std::move(traces), score_of("active", results[0]), score_of("candidate", results[1])};
  const int more_false = comparison.candidate.false_alerts - comparison.active.false_alerts;
  const double allowed = standard_errors * std::sqrt(differences);
  comparison.is_no_worse =
      lost <= allowed && more_false <= allowed &&
      comparison.candidate.time_error.value_or(0) <= comparison.active.time_error.value_or(1) + time_error_slack;
  return comparison;
}

}  // namespace

Cases generated_cases(std::size_t count, std::uint64_t seed) {
  return {count, [=](std::size_t number) {
            Random random = Random(seed).branch(case_stream).branch(number);
            std::optional<Trace> trace;
            while (!trace) {
              trace =
                  if_long_enough(number % 2 == 0 ? healthy_trace(random) : leaking_trace(shortest_added_leak, random));
            }
            return trace;
          }};
}

Cases cases_from(std::span<const Trace> traces, std::uint64_t seed) {
  return {cases_per_trace * traces.size(), [=](std::size_t number) -> std::optional<Trace> {
            Trace trace = traces[number / cases_per_trace];
            const std::size_t variant = number % cases_per_trace;
            if (trace.onset) return variant == 0 ? if_long_enough(std::move(trace)) : std::nullopt;
            const Random of_trace = Random(seed).branch(case_stream).branch(number / cases_per_trace);
            tighten_limit(trace, of_trace);
            if (variant == 0) return if_long_enough(std::move(trace));
            Random random = of_trace.branch(variant);
            return if_long_enough(with_leak(std::move(trace), shortest_added_leak, random));
          }};
}

Detector threshold_detector() { return {"above 90%", threshold_warnings}; }

Detector linear_detector(Seconds window, Seconds hold) {
  const auto minutes = [](Seconds time) { return std::to_string(std::lround(time / 1min)) + "m"; };
  return {"predict_linear " + minutes(window) + " for " + minutes(hold),
          [=](const Trace& trace) { return linear_warnings(trace, window, hold); }};
}

CaseResult result_of(const Trace& trace, std::span<const Warning> warnings) {
  if (!trace.onset)
    return {.is_correct = warnings.empty() || trace.end() - warnings.front().time < false_warning_survival};
  for (const auto& [time, predicted] : warnings) {
    const Seconds lead = trace.end() - time;
    const Seconds expected = predicted ? predicted->expected : lead;
    if (time > *trace.onset && lead >= least_lead && expected <= most_time_factor * lead &&
        lead <= most_time_factor * expected)
      return {.leaks = true, .is_correct = true, .lead = lead, .predicted = predicted};
  }
  return {.leaks = true};
}

Score score_of(const std::string& name, std::span<const CaseResult> results) {
  Score score{.name = name};
  std::vector<Seconds> leads;
  std::vector<double> errors;
  double intervals = 0;
  double covered = 0;
  for (const auto& [leaks, is_correct, lead, predicted] : results) {
    ++(leaks ? score.leaks : score.healthy);
    if (!leaks && !is_correct) ++score.false_alerts;
    if (!leaks || !is_correct) continue;
    ++score.caught;
    leads.push_back(lead);
    if (!predicted) continue;
    errors.push_back(std::abs(predicted->expected / lead - 1));
    if (predicted->low < predicted->high) ++intervals;
    if (predicted->low <= lead && lead < predicted->high) ++covered;
  }
  if (!leads.empty()) score.lead = median_of(leads);
  if (!errors.empty()) score.time_error = median_of(errors);
  if (intervals > 0) score.coverage = covered / intervals;
  return score;
}

Evaluation evaluate(const SharedModel& model, const Cases& cases, const Execution& execution) {
  std::vector detectors{engine_detector(EngineChoice::automatic, model), engine_detector(EngineChoice::model, model),
                        engine_detector(EngineChoice::rules, model), threshold_detector()};
  const auto first_linear = std::ssize(detectors);
  for (const Seconds window : {10min, 30min, 60min}) {
    for (const Seconds hold : {5min, 15min, 20min}) detectors.push_back(linear_detector(window, hold));
  }
  const auto results = run_detectors(detectors, cases, execution);
  Evaluation evaluation{.model = model->id, .paths = score_paths(model->weights, cases)};
  auto& scores = evaluation.scores;
  for (std::size_t i = 0; i < detectors.size(); ++i) scores.push_back(score_of(detectors[i].name, results[i]));
  const auto linear = scores.begin() + first_linear;
  std::iter_swap(linear, std::ranges::max_element(linear, scores.end(), {}, [](const Score& score) {
                   return score.caught_share().value_or(0) - score.false_share().value_or(0);
                 }));
  scores.erase(linear + 1, scores.end());
  return evaluation;
}

std::vector<ModelComparison> compare_models(const SharedModel& active, const SharedModel& candidate,
                                            std::span<const Trace> held_back, const Execution& execution) {
  const std::array pair{engine_detector(EngineChoice::automatic, active),
                        engine_detector(EngineChoice::automatic, candidate)};
  std::vector comparisons{
      compare_on("regression set", pair, generated_cases(regression_cases, regression_seed), 1, execution),
      compare_on("held-back runs", pair, cases_from(held_back, regression_seed), 0, {.threads = execution.threads})};
  if (comparisons.back().active.leaks + comparisons.back().active.healthy == 0) comparisons.pop_back();
  return comparisons;
}

}  // namespace oomcast::training
