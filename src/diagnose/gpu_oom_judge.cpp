#include "diagnose/gpu_oom_judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "core/unit_text.hpp"

namespace oomcast::diagnose {
namespace {

/// A process that neither takes a step nor dies of its error within this time has caught it, as a server would.
constexpr Seconds outcome_timeout = 1min;

/// A job may skip a batch that does not fit many times an hour. The gap between such events starts here, and doubles.
constexpr Seconds first_gap = 1min;

/// Empty if nothing leaks there. An unknown GPU may be any.
std::optional<Bytes> leaked_on(const std::string& gpu, std::span<const Leak> leaks) {
  std::optional<Bytes> most;
  for (const auto& [series, growth] : leaks) {
    if (is_gpu_usage(series) && (gpu.empty() || gpu_name_of(series) == gpu))
      most = std::max(most, std::optional(growth.rate * growth.lasted));
  }
  return most;
}

AdviceId advice_on(GpuOomCause cause) {
  switch (cause) {
    case GpuOomCause::leak: return AdviceId::gpu_leak;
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

std::string remark_on(const GpuOom& oom) {
  switch (oom.cause) {
    case GpuOomCause::leak: return fmt::format("; {}", leak_remark);
    case GpuOomCause::fragmentation: return "; the unused cache is in pieces that are too small";
    case GpuOomCause::other_process:
      return fmt::format("; other processes hold {}", format_size(oom.figures.others.value_or(Bytes())));
    default: return "";
  }
}

}  // namespace

void GpuOomJudge::add(Failure failure, const HookStates& states, std::span<const Leak> leaks) {
  Pending& pending = pending_[failure.pid];
  // The hook tells of an error once when it is raised, and again if it has ended the process.
  const bool is_repeat = failure.is_uncaught && pending.count > 0 && !pending.has_gone_on &&
                         failure.figures.requested == pending.failure.figures.requested;
  if (is_repeat) failure.time = pending.failure.time;
  const auto pids = std::views::keys(states);
  pending = {.failure = failure,
             .count = pending.count + (is_repeat ? 0 : 1),
             .leaked = std::max(is_repeat ? pending.leaked : std::nullopt, leaked_on(failure.gpu, leaks)),
             .contemporaries = {pids.begin(), pids.end()}};
}

/// The process has taken another step, or it has ended and a new one trains in its place.
bool GpuOomJudge::shows_progress(const Pending& pending, const HookStates& states) {
  if (const auto own = states.find(pending.failure.pid); own != states.end())
    return own->second.step > pending.failure.step;
  return std::ranges::any_of(
      states, [&](const auto& entry) { return entry.second.step && !pending.contemporaries.contains(entry.first); });
}

std::vector<Event> GpuOomJudge::review(Seconds now, const HookStates& states) {
  std::vector<Event> events;
  bool has_caught_event = false;
  for (auto entry = pending_.begin(); entry != pending_.end();) {
    Pending& pending = entry->second;
    const bool is_overdue = now - pending.failure.time >= outcome_timeout;
    pending.has_gone_on =
        pending.has_gone_on || shows_progress(pending, states) || (is_overdue && !pending.failure.is_uncaught);
    const bool is_due = pending.has_gone_on ? now >= next_caught_event_ : is_overdue;
    if (is_due) events.push_back(event_of(pending, pending.has_gone_on));
    has_caught_event = has_caught_event || (is_due && pending.has_gone_on);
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
  for (Pending& pending : pending_ | std::views::values) {
    const bool is_fatal = !pending.has_gone_on && (may_be_fatal || pending.failure.is_uncaught);
    if (is_fatal) pending.leaked = std::max(pending.leaked, leaked_on(pending.failure.gpu, leaks));
    events.push_back(event_of(pending, !is_fatal));
  }
  pending_.clear();
  std::ranges::stable_sort(events, {}, &Event::time);
  return events;
}

Event GpuOomJudge::event_of(const Pending& pending, bool caught) {
  const Failure& failure = pending.failure;
  const GpuOom oom{failure.figures, cause_of(failure.figures, pending.leaked), caught};
  std::string detail = fmt::format("pid {} ran out of GPU memory", failure.pid);
  if (!failure.gpu.empty()) detail += " on " + gpu_title(failure.gpu);
  detail += figures_text(failure.figures) + remark_on(oom);
  if (pending.count > 1) detail += fmt::format("; this is the last of {} such errors", pending.count);
  if (caught) detail += "; the job went on";
  return {.time = failure.time,
          .kind = EventKind::gpu_oom,
          .detail = std::move(detail),
          .advice = caught ? std::nullopt : std::optional(advice_on(oom.cause)),
          .memory_summary = failure.memory_summary,
          .gpu_oom = oom};
}

}  // namespace oomcast::diagnose
