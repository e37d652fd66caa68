#include "core/chronicle.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace oomcast {
namespace {

constexpr std::array<std::string_view, 5> gauges_of_kinds{"private_bytes", "copied_bytes", "shared_bytes",
                                                          "allocated_bytes", "reserved_bytes"};

/// So that workers of much the same size do not keep displacing each other.
constexpr double least_lead = 1.5;
/// A process that has had no sample for this long, or for longer than it had lived, counts as ended.
constexpr Seconds process_silence = 30s;

/// Each phase that is shorter than `shortest` goes to the one before it.
void drop_brief_phases(std::vector<PhaseChange>& phases, Seconds shortest) {
  std::vector<PhaseChange> kept;
  for (auto phase = phases.begin(); phase != phases.end(); ++phase) {
    const bool is_brief = !kept.empty() && phase + 1 != phases.end() && (phase + 1)->time - phase->time < shortest;
    if (!is_brief && (kept.empty() || kept.back().name != phase->name)) kept.push_back(std::move(*phase));
  }
  phases = std::move(kept);
}

}  // namespace

void Chronicle::add(const Reading& reading) {
  const auto& [series, sample] = reading;
  const std::scoped_lock lock(mutex_);
  curves_.series.try_emplace(series.name, series.part_of.empty() ? detail_.whole : detail_.part)
      .first->second.add(
          {sample.time, sample.used, sample.highest(), sample.limit.value_or(Bytes()), sample.step.value_or(-1)});
  if (detail_.phases > 0) note_phase(sample.time, sample.phase);
}

void Chronicle::add(const Gauge& gauge, const Stretch& stretch) {
  if (std::ranges::count(gauges_of_kinds, gauge.name) == 0) return;
  const std::scoped_lock lock(mutex_);
  curves_.kinds.try_emplace({gauge.subject, gauge.name}, detail_.part).first->second.add(stretch);
}

void Chronicle::add(const ProcessUsage& process, const Stretch& stretch) {
  const std::scoped_lock lock(mutex_);
  auto& processes = curves_.processes;
  const std::pair key(process.pid, process.start_ticks);
  auto found = processes.find(key);
  if (found == processes.end()) {
    if (!make_room_for(stretch)) return;
    found = processes.emplace(key, ProcessCurve{.curve = Curve(detail_.process)}).first;
  }
  found->second.last = process;
  found->second.curve.add(stretch);
}

bool Chronicle::make_room_for(const Stretch& newcomer) {
  auto& processes = curves_.processes;
  if (processes.size() < most_processes) return true;
  curves_.lacks_processes = true;
  // One that has ended keeps its place only against newcomers of less than two thirds of its peak.
  const auto claim = [&](const auto& entry) {
    const Curve& curve = entry.second.curve;
    const Seconds seen = curve.last_sample().time;
    const bool has_ended = newcomer.time - seen > std::min(process_silence, seen - curve.start());
    return curve.peak() * (has_ended ? 1 / least_lead : least_lead);
  };
  const auto weakest = std::ranges::min_element(processes, {}, claim);
  if (claim(*weakest) >= newcomer.high) return false;
  processes.erase(weakest);
  return true;
}

void Chronicle::note_phase(Seconds time, const std::string& name) {
  auto& phases = curves_.phases;
  if (phases.empty() ? name.empty() : phases.back().name == name || time <= phases.back().time) return;
  phases.push_back({time, name});
  if (phases.size() <= detail_.phases) return;
  // A quarter goes at once, so that this is seldom done.
  const std::size_t wanted = std::max<std::size_t>(detail_.phases * 3 / 4, 2);
  for (Seconds shortest = 1ms; phases.size() > wanted; shortest *= 2) drop_brief_phases(phases, shortest);
}

void Chronicle::forget(const std::string& series) {
  const std::scoped_lock lock(mutex_);
  curves_.series.erase(series);
  std::erase_if(curves_.kinds, [&](const auto& entry) { return entry.first.first == series; });
}

Curves Chronicle::curves() const {
  const std::scoped_lock lock(mutex_);
  return curves_;
}

std::optional<Curve> Chronicle::curve_of(const std::string& series) const {
  const std::scoped_lock lock(mutex_);
  const auto found = curves_.series.find(series);
  return found != curves_.series.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace oomcast
