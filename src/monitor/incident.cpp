#include "monitor/incident.hpp"

#include <algorithm>
#include <utility>

namespace oomcast::monitor {
namespace {

/// A real leak is confirmed with three quarters of its time still left.
constexpr double confirming_share = 0.25;
/// For a job that is at its limit or over it, since `--limit` is not enforced.
constexpr double least_share_of_limit = 0.01;

}  // namespace

bool Confirmation::check(std::span<const Resource> endangered) {
  for (const Resource& resource : endangered) {
    if (!resource.limit) continue;
    const Bytes free = *resource.limit - resource.used;
    Headroom& headroom = headrooms_.try_emplace(resource.series.name, Headroom{free, free}).first->second;
    headroom.largest_loss = std::max(headroom.largest_loss, std::exchange(headroom.latest, free) - free);
    const Bytes start = headroom.first - headroom.largest_loss;
    const Bytes needed = std::max(confirming_share * start, least_share_of_limit * *resource.limit);
    is_confirmed_ = is_confirmed_ || start - free >= needed;
  }
  return is_confirmed_ && !endangered.empty();
}

bool Incident::take(const Series& series, const Alert& alert, std::int64_t id) {
  const bool is_critical = alert.level == Level::critical;
  if (is_critical || alert.level < Level::warning) std::erase(in_danger_, series.name);
  if (is_critical) in_danger_.push_back(series.name);
  const bool begins = is_critical && !is_open();
  if (begins) id_ = id;
  if (is_critical && was_loop_running(alert)) concerns_loop_ = true;
  if (in_danger_.empty()) {
    id_ = 0;
    growing_.clear();
    concerns_loop_ = false;
    confirmation_ = {};
  }
  return begins;
}

void Incident::note_loop(Seconds now) {
  const Absence absence{std::exchange(loop_seen_at_, now), now};
  while (!absences_.empty() && absences_.back().end - absences_.back().start <= absence.end - absence.start)
    absences_.pop_back();
  absences_.push_back(absence);
}

void Incident::update(Seconds now, std::span<const Resource> resources) {
  growing_.clear();
  std::ranges::copy_if(resources, std::back_inserter(growing_), [&](const Resource& resource) {
    return resource.forecast.verdict == Verdict::leak && std::ranges::count(in_danger_, resource.series.name) > 0;
  });
  if (loop_seen_at_ == now && confirmation_.check(growing_)) concerns_loop_ = true;
}

/// Not if half of the growth or more fell between two signs of the loop.
bool Incident::was_loop_running(const Alert& alert) const {
  const Seconds began = std::max(alert.time - alert.forecast.idle - alert.forecast.lasted, Seconds());
  const auto covers_half = [&](const Absence& absence) {
    return absence.end - std::max(absence.start, began) >= (alert.time - began) / 2;
  };
  return !covers_half({loop_seen_at_, alert.time}) && std::ranges::none_of(absences_, covers_half);
}

}  // namespace oomcast::monitor
