#include "diagnose/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <ranges>

#include "data/outcome.hpp"

namespace oomcast::diagnose {
namespace {

/// Two runs of the same leak differ by less than this factor.
constexpr double notable_change = 1.4;
/// A run that is not called a leak is cured only if it grows by less than this share of the old leak.
constexpr double most_left_when_fixed = 0.2;
/// The level of a run is its lowest use in each of this many parts, so that a spike is none.
constexpr int level_parts = 32;
/// Without steps, a job counts as started up after this share of its run, and at the latest after this time.
constexpr double start_up_share = 0.1;
constexpr Seconds longest_start_up = 5min;
/// In a job that has forked, the figure lags behind the loading until the next walk of the page tables.
constexpr Seconds settling_time = 1s;
constexpr Seconds shortest_proof = 10s;
/// The first run is tried at lengths that differ by this factor.
constexpr double length_step = 1.1;

Seconds length_of(const Report& report) { return report.run ? report.run->duration : 0s; }

/// From the first step to the last, so that neither start-up nor shutdown counts.
std::optional<double> step_rate_of(const Report& report) {
  const auto curve = report.curve_of(host_memory);
  if (!curve) return std::nullopt;
  const auto points = curve->points();
  const auto first = std::ranges::find_if(points, [](const CurvePoint& each) { return each.step > 0; });
  const auto last = std::ranges::max_element(points, {}, &CurvePoint::step);
  if (first == points.end() || last->time <= first->time) return std::nullopt;
  return static_cast<double>(last->step - first->step) / (last->time - first->time).count();
}

Bytes start_of(const Curve& curve) {
  const auto points = curve.points();
  auto first = std::ranges::find_if(points, [](const CurvePoint& each) { return each.step > 0; });
  if (first != points.end()) {
    // The stretch in which the steps begin has the start-up in it too.
    first = std::ranges::lower_bound(first + 1, points.end(), first->time + settling_time, {}, &CurvePoint::time);
  } else {
    const Seconds start_up = std::min(start_up_share * (curve.last_sample().time - curve.start()), longest_start_up);
    first = std::ranges::lower_bound(points, curve.start() + start_up, {}, &CurvePoint::time);
  }
  return first != points.end() ? first->low : curve.last_sample().low;
}

const Resource* resource_named(const SeriesId& name, const Report& report) {
  const auto found = std::ranges::find(report.resources, name, [](const Resource& each) { return each.series.id; });
  return found != report.resources.end() ? &*found : nullptr;
}

/// The levels of the run's second half, by the time at which each ends.
std::map<Seconds, Bytes> late_levels_of(const Curve& curve) {
  const Seconds part = (curve.last_sample().time - curve.start()) / level_parts;
  std::map<Seconds, Bytes> levels;
  if (part <= 0s) return levels;
  for (const CurvePoint& stretch : curve.points()) {
    const double parts = std::ceil((stretch.time - curve.start()) / part);
    if (2 * parts <= level_parts) continue;
    Bytes& level = levels.try_emplace(curve.start() + parts * part, stretch.low).first->second;
    level = std::min(level, stretch.low);
  }
  return levels;
}

/// The late slope of the run as if it had ended where it freed memory, if that was most of what this slope had added.
/// A job that drops what it leaked, and then takes long to upload or to exit, ends as stable as one that is cured.
std::optional<BytesPerSecond> slope_before_freeing(const Resource& resource, const Curve& curve) {
  const auto levels = late_levels_of(curve);
  if (levels.empty()) return std::nullopt;
  const Bytes freed = std::ranges::max(levels | std::views::values) - resource.used;
  Seconds until = curve.start();
  for (const auto& [time, level] : levels) until = level > resource.used + freed / 2 ? time : until;
  const Seconds half = (until - curve.start()) / 2;
  const auto slope = freed > Bytes() ? slope_of(curve, until - half, until) : std::nullopt;
  return slope && freed > *slope * half / 2 ? slope : std::nullopt;
}

std::optional<RunFigures> showing_of(const SeriesId& name, const ComparedRun& run) {
  const Resource* const resource = resource_named(name, run.report);
  if (resource == nullptr) return std::nullopt;
  const Forecast& forecast = resource->forecast;
  RunFigures showing{
      .verdict = cautious_verdict(run.report, *resource), .peak = resource->peak, .growth = forecast.growth};
  if (const auto curve = run.report.curve_of(name)) {
    showing.start = start_of(*curve);
    if (!showing.growth) {
      const auto late = late_slope_of(*curve);
      showing.growth = std::max(late, slope_before_freeing(*resource, *curve));
      showing.was_freed = showing.growth != late;
    }
  }
  if (forecast.steps) {
    showing.growth_per_step = forecast.steps->growth;
  } else if (showing.growth && run.steps_per_s) {
    showing.growth_per_step = *showing.growth * Seconds(1 / *run.steps_per_s);
  }
  return showing;
}

/// By steps where both runs count them: a job that has only become slower leaks less in an hour.
void weigh(const RunFigures& before, const RunFigures& after, ResourceChange& change) {
  change.is_by_steps = before.growth_per_step > Bytes() && after.growth_per_step;
  if (change.is_by_steps) {
    change.remaining = after.growth_per_step.value_or(Bytes()) / before.growth_per_step.value_or(Bytes());
  } else if (before.growth && after.growth && *before.growth > BytesPerSecond()) {
    change.remaining = *after.growth / *before.growth;
  }
}

/// When the alerts began that still stood at the end.
Seconds time_of_notice(const Resource& leaked, const Report& report) {
  Seconds noticed = length_of(report);
  for (const Alert& alert : leaked.alerts | std::views::reverse) {
    if (alert.level == Level::resolved) break;
    noticed = alert.time;
  }
  return noticed;
}

/// How long the second run must be for the first one's leak to have shown in it: the first run is cut shorter and
/// shorter, for as long as its second half would still have had half of the leak's slope.
Seconds time_to_show(const Resource& leaked, const Comparison& runs) {
  const auto curve = runs.before.report.curve_of(leaked.series.id);
  const auto shows_by = [&](Seconds length) {
    return curve && slope_of(*curve, length / 2, length) > leaked.forecast.growth.value_or(BytesPerSecond()) / 2;
  };
  Seconds length = time_of_notice(leaked, runs.before.report);
  while (length > shortest_proof && shows_by(length / length_step)) length /= length_step;
  const auto& [before, after] = std::tie(runs.before.steps_per_s, runs.after.steps_per_s);
  return std::max(length * (before && after ? *before / *after : 1), shortest_proof);
}

void doubt(ResourceChange& change, Doubt why) {
  change.change = Change::inconclusive;
  change.doubt = why;
}

void judge_old_leak(const Resource& leaked, const RunFigures& before, const Comparison& runs, ResourceChange& change) {
  if (!change.after) {
    doubt(change, Doubt::not_watched);
    return;
  }
  const Verdict verdict = change.after->verdict;
  weigh(before, *change.after, change);
  const double remaining = change.remaining.value_or(1);
  if (verdict == Verdict::leak) {
    change.change = remaining < 1 / notable_change ? Change::improved : Change::not_fixed;
    if (remaining > notable_change) change.change = Change::worse;
    return;
  }
  const Seconds needed = time_to_show(leaked, runs);
  if (length_of(runs.after.report) < needed) change.needed = needed;
  if (verdict == Verdict::unknown || change.needed || !change.remaining) {
    doubt(change, Doubt::after_too_short);
  } else if (remaining > most_left_when_fixed) {
    doubt(change, change.after->was_freed ? Doubt::freed : Doubt::still_grows);
  } else {
    change.change = Change::fixed;
  }
}

ResourceChange change_of(const Series& series, const Comparison& runs) {
  ResourceChange change{series, showing_of(series.id, runs.before), showing_of(series.id, runs.after)};
  const Verdict before = change.before ? change.before->verdict : Verdict::stable;
  const Verdict after = change.after ? change.after->verdict : Verdict::stable;
  if (change.before && before == Verdict::leak) {
    judge_old_leak(*resource_named(series.id, runs.before.report), *change.before, runs, change);
  } else if (before == Verdict::unknown) {
    doubt(change, Doubt::before_too_short);
  } else if (after == Verdict::unknown) {
    doubt(change, Doubt::after_too_short);
  } else if (after == Verdict::leak) {
    change.change = Change::new_leak;
  }
  const auto& run = runs.after.report.run;
  if (change.change <= Change::fixed && fatal_kind(runs.after.report) == series.id.kind()) doubt(change, Doubt::killed);
  if (change.change == Change::fixed && run && run->exit.has_crashed()) doubt(change, Doubt::failed);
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
