#include "diagnose/gpu/gpu_diagnoser.hpp"

#include <algorithm>
#include <functional>

#include "base/text.hpp"
#include "diagnose/frames.hpp"

namespace oomcast::diagnose {
namespace {

constexpr std::size_t most_snapshots = 16;

/// A line with less of a process's growth is not worth a finding, and the rest is if it is more than that.
constexpr double least_line_share = 0.05;
constexpr double notable_rest = 0.25;

/// A GPU that grows while none of this many processes does is filling up with processes.
constexpr std::size_t fewest_piled_tenants = 4;

/// A process that has left a GPU is remembered for as long as a job's exit can take.
constexpr Seconds tenant_memory = 3min;

Bytes total_of(const GpuSnapshot& snapshot) {
  Bytes total;
  for (const auto& [stack, live] : snapshot) total += live;
  return total;
}

}  // namespace

void GpuDiagnoser::observe(const Observation& observation) {
  for (const auto& [series, sample] : observation.readings) {
    const auto pid = series.id.pid;
    if (!pid) continue;
    Tenant& tenant = tenants_[*pid];
    tenant.last_seen[series.id.gpu] = sample.time;
    if (is_framework(sample.source)) tenant.framework = sample.source;
  }
  for (const ProcessUsage& process : observation.processes) {
    if (const auto tenant = tenants_.find(process.pid); tenant != tenants_.end()) tenant->second.name = process.name;
  }
  std::erase_if(tenants_, [&](const auto& entry) {
    return std::ranges::all_of(entry.second.last_seen,
                               [&](const auto& seen) { return observation.time - seen.second > tenant_memory; });
  });
}

void GpuDiagnoser::observe(const HookReport& report) {
  const auto found = tenants_.find(report.pid);
  if (found == tenants_.end()) return;
  Tenant& tenant = found->second;
  tenant.split = Bytes();
  for (const DeviceUsage& device : report.state.devices) tenant.split += device.split.value_or(Bytes());
  if (!report.memory_summary.empty()) tenant.memory_summary = report.memory_summary;
  if (!report.snapshot) return;

  auto& snapshots = tenant.snapshots;
  // A snapshot of a job that is idle, or is freeing its tensors as it exits, says nothing new about what grew.
  const bool has_risen = !snapshots.empty() && total_of(*report.snapshot) > total_of(snapshots.back().live);
  snapshots.push_back({report.time, report.state.step, *report.snapshot});
  if (snapshots.size() > most_snapshots) {
    // They stay spread over the whole spell.
    const auto gap = [&](std::size_t i) { return snapshots[i + 1].time - snapshots[i - 1].time; };
    std::size_t closest = 1;
    for (std::size_t i = 2; i + 1 < snapshots.size(); ++i) closest = gap(i) < gap(closest) ? i : closest;
    snapshots.erase(snapshots.begin() + static_cast<std::ptrdiff_t>(closest));
  }
  if (!has_risen) return;
  if (auto growing = compare(snapshots); !growing.stacks.empty()) tenant.growing = std::move(growing);
}

/// A stack's rate is from its least in the first half of the snapshots to its least in the second. What lives for
/// only a step or two is in one snapshot and not in the next, and so has none.
GpuDiagnoser::Rises GpuDiagnoser::compare(const std::deque<Snapshot>& snapshots) {
  const std::size_t half = snapshots.size() / 2;
  const Snapshot& later = snapshots[snapshots.size() - std::max<std::size_t>(half, 1)];
  const Seconds apart = later.time - snapshots.front().time;
  if (apart <= 0s) return {};
  std::vector<StackGrowth> growing;
  for (const auto& entry : snapshots.back().live) {
    const auto least_from = [&](std::size_t first) {
      Bytes least = largest_size;
      for (std::size_t i = first; i < first + half; ++i) {
        const auto live = snapshots[i].live.find(entry.first);
        least = std::min(least, live != snapshots[i].live.end() ? live->second : Bytes());
      }
      return least;
    };
    const Bytes rise = least_from(snapshots.size() - half) - least_from(0);
    if (rise > Bytes()) growing.push_back({entry.first, rise / apart});
  }
  std::ranges::sort(growing, std::greater(), &StackGrowth::growth);
  const auto first_step = snapshots.front().step;
  if (!first_step || !later.step || *later.step <= *first_step) return {std::move(growing), std::nullopt};
  return {std::move(growing), apart / (static_cast<double>(*later.step) - static_cast<double>(*first_step))};
}

std::set<int> GpuDiagnoser::review(Seconds now, std::span<const Leak> leaks) {
  std::map<int, Growth> suspects;
  for (const Leak& leak : leaks) {
    if (leak.series.id.is_whole_gpu()) {
      for (const auto& [pid, own] : culprits(leak, leaks)) suspects[pid] = leak.growth;
    } else if (const auto pid = leak.series.id.type == SeriesType::gpu_split ? explain_split(leak).pid : std::nullopt) {
      suspects[*pid] = leak.growth;
    }
  }
  std::set<int> traced;
  for (auto& [pid, tenant] : tenants_) {
    const auto suspect = suspects.find(pid);
    if (tenant.clock.review(now, suspect != suspects.end() ? std::optional(suspect->second) : std::nullopt))
      tenant.snapshots.clear();
    if (tenant.clock.is_on()) traced.insert(pid);
  }
  return traced;
}

std::vector<Finding> GpuDiagnoser::explain(std::span<const Leak> leaks) const {
  std::vector<Finding> findings;
  for (const Leak& leak : leaks) {
    if (leak.series.id.kind() != Kind::gpu || leak.series.id.is_part()) continue;
    // A leak leaves holes between the tensors that it keeps, and the cure is to free those.
    const auto leaks_on_its_gpu = [&](const Leak& other) {
      return other.series.id.is_gpu_usage() && other.series.id.gpu == leak.series.id.gpu;
    };
    if (leak.series.id.type == SeriesType::gpu_split && std::ranges::any_of(leaks, leaks_on_its_gpu)) continue;
    std::vector<Finding> own{{.growth = leak.growth.rate}};
    if (leak.series.id.type == SeriesType::gpu_split) own = {explain_split(leak)};
    if (leak.series.id.is_whole_gpu()) own = explain_gpu(leak, leaks);
    for (Finding& finding : own) {
      finding.resource = leak.series.id;
      finding.share = std::min(1.0, finding.growth / leak.growth.rate);
      findings.push_back(std::move(finding));
    }
  }
  return findings;
}

std::vector<int> GpuDiagnoser::tenants_of(GpuId gpu, const Growth& growth) const {
  std::vector<int> pids;
  for (const auto& [pid, tenant] : tenants_) {
    const auto seen = tenant.last_seen.find(gpu);
    if (seen != tenant.last_seen.end() && seen->second >= growth.until - growth.lasted / 8) pids.push_back(pid);
  }
  return pids;
}

std::map<int, Growth> GpuDiagnoser::culprits(const Leak& whole, std::span<const Leak> leaks) const {
  std::map<int, Growth> growths;
  for (const Leak& part : leaks) {
    const auto pid = part.series.id.is_part_of(whole.series.id) ? part.series.id.pid : std::nullopt;
    if (pid && tenants_.contains(*pid)) growths[*pid] = part.growth;
  }
  if (const auto pids = tenants_of(whole.series.id.gpu, whole.growth); pids.size() == 1)
    return {{pids.front(), whole.growth}};
  return growths;
}

Finding GpuDiagnoser::finding_in(int pid, Cause cause, BytesPerSecond rate) const {
  const Tenant& tenant = tenants_.at(pid);
  return {.cause = cause,
          .growth = rate,
          .pid = pid,
          .process_name = tenant.name,
          .processes = 1,
          .framework = tenant.framework,
          .memory_summary = tenant.memory_summary};
}

std::vector<Finding> GpuDiagnoser::explain_gpu(const Leak& whole, std::span<const Leak> leaks) const {
  std::vector<Finding> findings;
  for (const auto& [pid, growth] : culprits(whole, leaks)) add_lines(pid, growth, findings);
  if (!findings.empty()) return findings;
  const auto pids = tenants_of(whole.series.id.gpu, whole.growth);
  if (pids.size() < fewest_piled_tenants) return {{.growth = whole.growth.rate}};
  Finding pileup = finding_in(pids.back(), Cause::process_pileup, whole.growth.rate);
  pileup.processes = static_cast<int>(pids.size());
  return {pileup};
}

Finding GpuDiagnoser::explain_split(const Leak& leak) const {
  const auto pids = tenants_of(leak.series.id.gpu, leak.growth);
  const auto most = std::ranges::max_element(pids, {}, [&](int pid) { return tenants_.at(pid).split; });
  if (most == pids.end()) return {.cause = Cause::gpu_fragmentation, .growth = leak.growth.rate};
  return finding_in(*most, Cause::gpu_fragmentation, leak.growth.rate);
}

void GpuDiagnoser::add_lines(int pid, const Growth& leak, std::vector<Finding>& findings) const {
  const Tenant& tenant = tenants_.at(pid);
  const BytesPerSecond rate = leak.rate;
  BytesPerSecond claimed;
  const auto& [growing, step_time] = tenant.growing;
  for (const StackGrowth& stack : growing) claimed += stack.growth;
  // The spell may have met a pause that the forecast has not, so the two are compared step for step.
  const Bytes per_step = leak.per_step.value_or(Bytes());
  const double pace = step_time && per_step > Bytes() ? rate * *step_time / per_step : 1;
  const double scale = claimed * pace > rate ? rate / claimed : pace;
  std::map<Frame, std::vector<StackGrowth>> by_line;
  for (const auto& [frames, growth] : growing) by_line[own_frame(frames)].push_back({frames, growth * scale});

  BytesPerSecond rest = rate;
  for (auto& [place, stacks] : by_line) {
    Finding finding = finding_in(pid, Cause::gpu_retention, BytesPerSecond());
    for (const StackGrowth& stack : stacks) finding.growth += stack.growth;
    if (finding.growth < least_line_share * rate) continue;
    finding.place = place;
    finding.stacks = std::move(stacks);
    rest -= finding.growth;
    findings.push_back(std::move(finding));
  }
  // A framework's own count of what is allocated says that tensors are kept, even where it cannot say which.
  if (rest > notable_rest * rate)
    findings.push_back(finding_in(pid, tenant.framework ? Cause::gpu_retention : Cause::unattributed, rest));
}

}  // namespace oomcast::diagnose
