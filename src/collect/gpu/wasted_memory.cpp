#include "collect/gpu/wasted_memory.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/units.hpp"

namespace oomcast::collect {
namespace {

/// Waste is reported only after this many polls in a row, since a job that is still loading has empty contexts.
constexpr int polls_before_event = 30;

/// A card with less than this is unused, since a framework puts a few scalars on every card that it opens.
constexpr Bytes least_real_use = 1_MiB;

std::string describe_holding(const ProcessStat& stat, const GpuCard& card) {
  return fmt::format("pid {} ({}) holds {} on {}", stat.key.pid, stat.name, format_size(card.held.at(stat.key.pid)),
                     card.id.title());
}

std::optional<Event> stray_context(const ProcessStat& stat, const GpuCard& card, const HookState& state,
                                   const FrameworkSeries& series) {
  const int pid = stat.key.pid;
  std::optional<Event> event;
  for (const DeviceUsage& device : state.devices) {
    if (device.peak.value_or(device.high) < least_real_use) continue;
    const GpuId home = series.gpu_of(pid, state, device);
    if (home == card.id) return std::nullopt;
    const auto listed = std::ranges::find(series.cards(), home, &GpuCard::id);
    if (listed == series.cards().end() || !listed->held.contains(pid)) continue;
    event = {
        .kind = EventKind::gpu_stray_context,
        .detail = fmt::format("{} and has no tensor there; it works on {}", describe_holding(stat, card), home.title()),
        .advice = device.framework == Source::pytorch ? AdviceId::stray_context : AdviceId::memory_growth};
  }
  return event;
}

Event left_behind(const ProcessStat& stat, const GpuCard& card, std::string_view after) {
  return {.kind = EventKind::gpu_left_behind,
          .detail = fmt::format("{} after {}", describe_holding(stat, card), after),
          .advice = AdviceId::gpu_workers};
}

}  // namespace

void WastedGpuMemory::observe(const FrameworkSeries& series, const HookStates& states,
                              const std::vector<Process>& processes, int main_pid, Tick& tick) {
  std::set<int> members;
  for (const Process& process : processes) members.insert(process.stat.key.pid);
  std::map<Occurrence, int> polls;
  const auto count = [&](std::optional<Event> event, const GpuCard& card, int pid) {
    if (!event) return;
    const Occurrence key{event->kind, card.id, pid};
    polls[key] = polls_seen_[key] + 1;
    // Ranks that make the same mistake get one message together.
    if (polls[key] < polls_before_event || !reported_.emplace(event->kind, card.id).second) return;
    event->time = tick.time;
    tick.events.push_back(std::move(*event));
  };
  for (const auto& [stat, counters] : processes) {
    const int pid = stat.key.pid;
    const auto state = states.find(pid);
    const bool trains = state != states.end() && state->second.step;
    for (const GpuCard& card : series.cards()) {
      if (!card.held.contains(pid)) continue;
      if (state != states.end()) count(stray_context(stat, card, state->second, series), card, pid);
      if (pid != main_pid && !members.contains(stat.parent) && !trains)
        count(left_behind(stat, card, "its parent has ended"), card, pid);
    }
  }
  polls_seen_ = std::move(polls);
}

std::vector<Event> WastedGpuMemory::left_at_exit(Seconds now, const std::vector<GpuCard>& cards,
                                                 const std::vector<Process>& survivors) {
  std::vector<Event> events;
  for (const auto& [stat, counters] : survivors) {
    for (const GpuCard& card : cards) {
      if (card.held.contains(stat.key.pid))
        events.emplace_back(left_behind(stat, card, "the job has ended")).time = now;
    }
  }
  return events;
}

}  // namespace oomcast::collect
