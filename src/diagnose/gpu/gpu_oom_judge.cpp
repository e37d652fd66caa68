#include "diagnose/gpu/gpu_oom_judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/units.hpp"

namespace oomcast::diagnose {
namespace {

/// A process that dies of its error has exited after this long, unless it saves a large checkpoint first.
constexpr Seconds death_timeout = 1min;
/// A process that shows no sign of work counts as having continued only after this long.
constexpr Seconds cleanup_timeout = 10min;

/// A job may skip an oversized batch many times an hour. The gap between such events starts at this, and doubles.
constexpr Seconds first_gap = 1min;

AdviceId advice_on(GpuOomCause cause) {
  switch (cause) {
    case GpuOomCause::leak: return AdviceId::gpu_leak;
    case GpuOomCause::excess_data: return AdviceId::gpu_excess_data;
    case GpuOomCause::fragmentation: return AdviceId::expandable_segments;
    case GpuOomCause::other_process: return AdviceId::gpu_neighbour;
    case GpuOomCause::oversized_request: return AdviceId::gpu_oversized;
    default: return AdviceId::gpu_full;
  }
}

/// `, asking for 2 GiB: 14 GiB allocated, 15 GiB reserved, 600 MiB free`
std::string figures_text(const GpuOomFigures& figures) {
  std::string text = figures.requested ? ", asking for " + format_size(*figures.requested) : "";
  std::string_view separator = ": ";
  for (const auto& [size, label] : {std::pair{figures.allocated, "allocated"},
                                    {figures.reserved, "reserved"},
                                    {figures.allowed, "allowed"},
                                    {figures.free, "free"}}) {
    if (size) text += fmt::format("{}{} {}", std::exchange(separator, ", "), format_size(*size), label);
  }
  return text;
}

}  // namespace

std::optional<GpuGrowth> growth_on(std::optional<GpuId> gpu, std::span<const Leak> leaks) {
  std::optional<GpuGrowth> most;
  for (const auto& [series, growth, is_excess_data] : leaks) {
    if (!series.id.is_gpu_usage() || (gpu && series.id.gpu != gpu)) continue;
    const GpuGrowth found{growth.rate * growth.lasted, is_excess_data ? GpuOomCause::excess_data : GpuOomCause::leak};
    most = std::max(most, std::optional(found));
  }
  return most;
}

void GpuOomJudge::add(GpuFailure failure, const HookStates& states, std::span<const Leak> leaks) {
  PendingFailure& pending = pending_[failure.pid];
  // The hook reports an error when it is raised, and again if it ends the process.
  const bool is_repeat = failure.is_uncaught && pending.count > 0 && !pending.has_continued &&
                         failure.figures.requested == pending.failure.figures.requested;
  if (is_repeat) failure.time = pending.failure.time;
  const auto pids = std::views::keys(states);
  pending = {.failure = failure,
             .count = pending.count + (is_repeat ? 0 : 1),
             .growth = std::max(is_repeat ? pending.growth : std::nullopt, growth_on(failure.gpu, leaks)),
             .pids_at_failure = {pids.begin(), pids.end()}};
}

/// Whether the process is working again, or has ended and a new process trains in its place.
bool GpuOomJudge::shows_progress(Seconds now, const HookStates& states, PendingFailure& pending) {
  const GpuFailure& failure = pending.failure;
  const auto own = states.find(failure.pid);
  if (own == states.end()) {
    return std::ranges::any_of(
        states, [&](const auto& entry) { return entry.second.step && !pending.pids_at_failure.contains(entry.first); });
  }
  if (own->second.step > failure.step) return true;
  if (failure.is_uncaught) return false;
  // A server takes no steps, so new allocations are its sign of work. The first ones may be part of its cleanup.
  double allocations = 0;
  for (const DeviceUsage& device : own->second.devices) allocations += device.allocations.value_or(0);
  if (now - failure.time < death_timeout) pending.allocations = allocations;
  return (!failure.step && allocations > pending.allocations) || now - failure.time >= cleanup_timeout;
}

std::vector<Event> GpuOomJudge::review(Seconds now, const HookStates& states) {
  std::vector<Event> events;
  bool has_caught_event = false;
  for (auto entry = pending_.begin(); entry != pending_.end();) {
    PendingFailure& pending = entry->second;
    const GpuFailure& failure = pending.failure;
    pending.has_continued = pending.has_continued || shows_progress(now, states, pending);
    const bool is_alive = states.contains(failure.pid) && !failure.is_uncaught;
    const bool is_overdue = now - failure.time >= death_timeout;
    pending.has_survived = pending.has_survived || (is_overdue && is_alive);
    const bool has_died = is_overdue && !pending.has_survived;
    const bool is_due = pending.has_continued ? now >= next_caught_event_ : has_died;
    if (is_due) events.push_back(event_of(pending, pending.has_continued));
    has_caught_event = has_caught_event || (is_due && pending.has_continued);
    entry = is_due ? pending_.erase(entry) : std::next(entry);
  }
  if (has_caught_event) {
    gap_ = std::max(first_gap, 2 * gap_);
    next_caught_event_ = now + gap_;
  }
  return events;
}

std::vector<Event> GpuOomJudge::finish(bool may_be_fatal, std::span<const Leak> leaks) {
  std::vector<Event> events;
  for (PendingFailure& pending : pending_ | std::views::values) {
    // A launch script may hide the exit status of a process that died, so the hook's report takes precedence.
    const bool is_fatal = !pending.has_continued && (may_be_fatal || pending.failure.is_uncaught);
    if (is_fatal) pending.growth = std::max(pending.growth, growth_on(pending.failure.gpu, leaks));
    events.push_back(event_of(pending, !is_fatal));
  }
  pending_.clear();
  std::ranges::stable_sort(events, {}, &Event::time);
  return events;
}

Event GpuOomJudge::event_of(const PendingFailure& pending, bool caught) {
  const GpuFailure& failure = pending.failure;
  const GpuOom oom{failure.figures, cause_of(failure.figures, pending.growth), caught};
  std::string detail = fmt::format("pid {} ran out of GPU memory", failure.pid);
  if (failure.gpu) detail += " on " + failure.gpu->title();
  detail += figures_text(failure.figures);
  if (pending.count > 1) detail += fmt::format("; this is the last of {} such errors", pending.count);
  detail += event_suffix_for(oom);
  return {.time = failure.time,
          .kind = EventKind::gpu_oom,
          .detail = std::move(detail),
          .advice = caught ? std::nullopt : std::optional(advice_on(oom.cause)),
          .memory_summary = failure.memory_summary,
          .gpu_oom = oom};
}

}  // namespace oomcast::diagnose
