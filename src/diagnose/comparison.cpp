#include "diagnose/comparison.hpp"

#include <algorithm>
#include <functional>
#include <ranges>

#include "data/outcome.hpp"

namespace oomcast::diagnose {
namespace {

/// Two runs of the same leak differ by less than this factor.
constexpr double notable_change = 1.4;
/// A run without a leak verdict counts as fixed only if it grows by less than this share of the old leak.
constexpr double most_left_when_fixed = 0.2;
/// The level of a run is its lowest usage in each of this many parts of its second half, so that spikes do not count.
constexpr std::size_t level_parts = 16;
/// Without steps, start-up counts as over after this share of the run, and after this time at the latest.
constexpr double start_up_share = 0.1;
constexpr Seconds longest_start_up = 5min;
/// In a job that has forked, the measured usage lags behind the loading until the page tables are next read.
constexpr Seconds settling_time = 1s;
/// No shorter second run can show that a leak is fixed.
constexpr Seconds shortest_useful_run = 10s;
/// The first run is tested at lengths that differ by this factor.
constexpr double length_step = 1.1;

Seconds length_of(const Report& report) { return report.run ? report.run->duration : 0s; }

/// The steps per second from the first step to the last, so that neither start-up nor shutdown counts.
std::optional<double> step_rate_of(const Report& report) {
  const auto curve = report.curve_of(host_memory);
  if (!curve) return std::nullopt;
  const auto first = curve->first_step();
  const auto last = std::ranges::max_element(curve->points(), {}, &CurvePoint::step);
  if (!first || last->time <= first->time) return std::nullopt;
  return static_cast<double>(last->step - first->step) / (last->time - first->time).count();
}

/// Zero if the run counts no steps.
Seconds first_step_time(const Report& report) {
  const auto curve = report.curve_of(host_memory);
  const auto first = curve ? curve->first_step() : std::nullopt;
  return first ? first->time : 0s;
}

Bytes start_of(const Curve& curve) {
  const Seconds start_up = std::min(start_up_share * (curve.last_sample().time - curve.start()), longest_start_up);
  const auto first_step = curve.first_step();
  // The point in which the steps begin also contains the start-up, and the settling time skips it too.
  const Seconds from = first_step ? first_step->time + settling_time : curve.start() + start_up;
  const auto points = curve.points();
  const auto first = std::ranges::lower_bound(points, from, {}, &CurvePoint::time);
  return first != points.end() ? first->low : curve.last_sample().low;
}

const Resource* resource_named(const SeriesId& name, const Report& report) {
  const auto found = std::ranges::find(report.resources, name, [](const Resource& each) { return each.series.id; });
  return found != report.resources.end() ? &*found : nullptr;
}

/// A job that frees what it leaked, and then takes long to upload or to exit, ends as stable as a job that is fixed.
/// This returns the late slope of the run as if it had ended where it freed memory, if it freed most of what that slope
/// had added.
std::optional<BytesPerSecond> slope_before_freeing(const Resource& resource, const Curve& curve) {
  const Seconds end = curve.last_sample().time;
  const auto parts = curve.parts((curve.start() + end) / 2, end, level_parts);
  Bytes freed;
  for (const CurvePart& part : parts) freed = std::max(freed, part.low - resource.used);
  Seconds until = curve.start();
  for (const CurvePart& part : parts) until = part.low > resource.used + freed / 2 ? part.end : until;
  const Seconds half = (until - curve.start()) / 2;
  const auto slope = freed > Bytes() ? slope_of(curve, until - half, until) : std::nullopt;
  return slope && freed > *slope * half / 2 ? slope : std::nullopt;
}

std::optional<RunFigures> figures_of(const SeriesId& name, const ComparedRun& run) {
  const Resource* const resource = resource_named(name, run.report);
  if (resource == nullptr) return std::nullopt;
  const Forecast& forecast = resource->forecast;
  RunFigures figures{.verdict = resource->forecast.verdict, .peak = resource->peak, .growth = forecast.growth};
  if (const auto curve = run.report.curve_of(name)) {
    figures.start = start_of(*curve);
    if (!figures.growth) {
      const auto late = late_slope_of(*curve);
      figures.growth = std::max(late, slope_before_freeing(*resource, *curve));
      figures.was_freed = figures.growth != late;
    }
  }
  if (forecast.steps) {
    figures.growth_per_step = forecast.steps->growth;
  } else if (figures.growth && run.steps_per_s) {
    figures.growth_per_step = *figures.growth * Seconds(1 / *run.steps_per_s);
  }
  return figures;
}

/// Growth is compared per step if both runs count steps, since a job that is merely slower leaks less in an hour.
void compare_growth(const RunFigures& before, const RunFigures& after, ResourceChange& change) {
  change.is_by_steps = before.growth_per_step > Bytes() && after.growth_per_step;
  if (change.is_by_steps) {
    change.remaining = after.growth_per_step.value_or(Bytes()) / before.growth_per_step.value_or(Bytes());
  } else if (before.growth && after.growth && *before.growth > BytesPerSecond()) {
    change.remaining = *after.growth / *before.growth;
  }
}

/// When the alerts began that were still active at the end of the run.
Seconds first_alert_time(const Resource& leaked, const Report& report) {
  Seconds first = length_of(report);
  for (const Alert& alert : leaked.alerts | std::views::reverse) {
    if (alert.level == Level::resolved) break;
    first = alert.time;
  }
  return first;
}

/// How long the second run must be for the first run's leak to show in it. The first run is cut shorter and shorter,
/// for as long as its second half still has half of the leak's slope. The second run's time before its first step shows
/// nothing, so it comes on top.
Seconds time_to_show(const Resource& leaked, const Comparison& runs) {
  const auto curve = runs.before.report.curve_of(leaked.series.id);
  const auto shows_by = [&](Seconds length) {
    return curve && slope_of(*curve, length / 2, length) > leaked.forecast.growth.value_or(BytesPerSecond()) / 2;
  };
  Seconds length = first_alert_time(leaked, runs.before.report);
  while (length > shortest_useful_run && shows_by(length / length_step)) length /= length_step;
  const auto& [before, after] = std::tie(runs.before.steps_per_s, runs.after.steps_per_s);
  if (before && after) length = (length - first_step_time(runs.before.report)) * (*before / *after);
  return first_step_time(runs.after.report) + std::max(length, shortest_useful_run);
}

void set_inconclusive(ResourceChange& change, Doubt why) {
  change.change = Change::inconclusive;
  change.doubt = why;
}

void judge_old_leak(const Resource& leaked, const RunFigures& before, const Comparison& runs, ResourceChange& change) {
  if (!change.after) {
    set_inconclusive(change, Doubt::not_watched);
    return;
  }
  const Verdict verdict = change.after->verdict;
  compare_growth(before, *change.after, change);
  const double remaining = change.remaining.value_or(1);
  if (verdict == Verdict::leak) {
    change.change = remaining < 1 / notable_change ? Change::improved : Change::not_fixed;
    if (remaining > notable_change) change.change = Change::worse;
    return;
  }
  const Seconds needed = time_to_show(leaked, runs);
  if (length_of(runs.after.report) < needed) change.needed = needed;
  if (verdict == Verdict::unknown || change.needed || !change.remaining) {
    set_inconclusive(change, Doubt::after_too_short);
  } else if (remaining > most_left_when_fixed) {
    set_inconclusive(change, change.after->was_freed ? Doubt::freed : Doubt::still_grows);
  } else {
    change.change = Change::fixed;
  }
}

ResourceChange change_of(const Series& series, const Comparison& runs) {
  ResourceChange change{series, figures_of(series.id, runs.before), figures_of(series.id, runs.after)};
  const Verdict before = change.before ? change.before->verdict : Verdict::stable;
  const Verdict after = change.after ? change.after->verdict : Verdict::stable;
  if (change.before && before == Verdict::leak) {
    judge_old_leak(*resource_named(series.id, runs.before.report), *change.before, runs, change);
  } else if (before == Verdict::unknown) {
    set_inconclusive(change, Doubt::before_too_short);
  } else if (after == Verdict::unknown) {
    set_inconclusive(change, Doubt::after_too_short);
  } else if (after == Verdict::leak) {
    change.change = Change::new_leak;
  }
  const auto& run = runs.after.report.run;
  if (change.change <= Change::fixed && fatal_kind(runs.after.report) == series.id.kind())
    set_inconclusive(change, Doubt::killed);
  if (change.change == Change::fixed && run && run->exit.has_crashed()) set_inconclusive(change, Doubt::failed);
  return change;
}

}  // namespace

Comparison compare(Report before, Report after) {
  Comparison runs{.before = {std::move(before)}, .after = {std::move(after)}};
  for (ComparedRun* run : {&runs.before, &runs.after}) run->steps_per_s = step_rate_of(run->report);
  for (const ComparedRun* run : {&runs.before, &runs.after}) {
    for (const Resource& resource : run->report.resources) {
      const Series& series = resource.series;
      const bool is_new =
          std::ranges::none_of(runs.resources, [&](const ResourceChange& each) { return each.series.id == series.id; });
      if (is_new && !series.id.is_part() && resource.is_notable()) runs.resources.push_back(change_of(series, runs));
    }
  }
  std::ranges::stable_sort(runs.resources, std::greater(), &ResourceChange::change);
  return runs;
}

}  // namespace oomcast::diagnose
