#include "collect/probe/evidence_collector.hpp"

#include <algorithm>

namespace oomcast::collect {
namespace {

/// The share of one core for the probes' tables, and again for the lists of mappings. A young job's leak must be told
/// from few samples, so the share starts high and falls with age.
double share_at(Seconds age) { return std::max(0.0005, 0.01 * std::min(1.0, 30s / std::max<Seconds>(age, 1s))); }

/// A list of mappings is read again once the process's memory has changed by this much.
constexpr Bytes notable_change = 512_KiB;

}  // namespace

std::optional<HostEvidence> EvidenceCollector::complete(HostEvidence evidence, const std::vector<Process>& processes) {
  const Seconds elapsed = evidence.time - previous_.value_or(evidence.time - 1s);
  previous_ = evidence.time;
  table_budget_.earn(elapsed, share_at(evidence.time));
  map_budget_.earn(elapsed, share_at(evidence.time));

  follow_mappings(processes);
  if (probes_) {
    probes_->follow(evidence.time, processes);
    if (!table_budget_.spend([&] { probes_->read(catalog_, evidence); })) return std::nullopt;
  }
  for (const auto& [key, mappings] : mappings_) {
    if (!mappings.first) continue;
    const Bytes heap = mappings.latest.heap - mappings.first->heap;
    evidence.heap_added += heap;
    if (probes_ && probes_->covers(key)) evidence.probed_heap_added += heap;
    evidence.anonymous_added += mappings.latest.anonymous - mappings.first->anonymous;
  }
  return evidence;
}

void EvidenceCollector::follow_mappings(const std::vector<Process>& processes) {
  std::map<ProcessKey, Mappings> living;
  std::multimap<Bytes, const Process*, std::greater<>> by_change;
  for (const Process& process : processes) {
    const auto known = mappings_.find(process.stat.key);
    const bool is_known = known != mappings_.end() && known->second.family == process.stat.stack_start;
    const Mappings& mappings = living[process.stat.key] = is_known ? known->second : Mappings{process.stat.stack_start};
    const Bytes change(std::abs((process.counters.anonymous - mappings.resident).count()));
    if (change >= notable_change) by_change.emplace(change, &process);
  }
  mappings_ = std::move(living);

  for (const auto& entry : by_change) {
    const Process& process = *entry.second;
    map_budget_.spend([&] {
      Mappings& mappings = mappings_.at(process.stat.key);
      mappings.resident = process.counters.anonymous;
      const std::string maps = files_.read(proc_path(process.stat.key.pid, "maps")).value_or("");
      if (maps.empty()) return;
      mappings.latest = mapped_sizes(maps);
      if (!mappings.first) mappings.first = mappings.latest;
    });
  }
}

}  // namespace oomcast::collect
