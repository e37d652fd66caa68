#include "diagnose/gpu/gpu_diagnoser.hpp"

#include <algorithm>
#include <functional>

#include "base/statistics.hpp"
#include "diagnose/frames.hpp"

namespace oomcast::diagnose {
namespace {

/// This many snapshots are kept, spread over the whole burst.
constexpr std::size_t most_snapshots = 16;

/// A line gets a finding if it has the first share of its process's growth. The unexplained rest gets one above the
/// second share.
constexpr double least_line_share = 0.05;
constexpr double notable_rest = 0.25;

/// If a GPU with this many processes grows while none of them does, the cause is a process pile-up.
constexpr std::size_t fewest_piled_on_gpu = 4;

/// A process that has left a GPU is remembered for as long as a job's exit can take.
constexpr Seconds process_retention = 3min;

Bytes total_of(const GpuSnapshot& snapshot) {
  Bytes total;
  for (const auto& [stack, live] : snapshot) total += live;
  return total;
}

}  // namespace

void GpuDiagnoser::observe(const Tick& tick) {
  for (const auto& [series, sample] : tick.readings) {
    const auto pid = series.id.pid;
    if (!pid) continue;
    TrackedProcess& process = processes_[*pid];
    process.last_seen[series.id.gpu] = sample.time;
    if (is_framework(sample.source)) process.framework = sample.source;
  }
  for (const ProcessUsage& usage : tick.processes) {
    if (const auto known = processes_.find(usage.pid); known != processes_.end()) known->second.name = usage.name;
  }
  std::erase_if(processes_, [&](const auto& entry) {
    return std::ranges::all_of(entry.second.last_seen,
                               [&](const auto& seen) { return tick.time - seen.second > process_retention; });
  });
}

void GpuDiagnoser::observe(const HookReport& report) {
  const auto found = processes_.find(report.pid);
  if (found == processes_.end()) return;
  TrackedProcess& process = found->second;
  process.split = Bytes();
  for (const DeviceUsage& device : report.state.devices) process.split += device.split.value_or(Bytes());
  if (!report.memory_summary.empty()) process.memory_summary = report.memory_summary;
  if (!report.snapshot) return;

  auto& snapshots = process.snapshots;
  // A snapshot of a job that is idle, or is freeing its tensors as it exits, shows nothing new about the growth.
  const bool has_risen = !snapshots.empty() && total_of(*report.snapshot) > total_of(snapshots.back().live);
  snapshots.push_back({report.time, report.state.step, *report.snapshot});
  thin_to(snapshots, most_snapshots,
          [](const Snapshot& before, const Snapshot& after) { return after.time - before.time; });
  if (!has_risen) return;
  if (auto growing = compare(snapshots); !growing.stacks.empty()) process.growing = std::move(growing);
}

/// A stack's rate is measured from its minimum in the first half of the snapshots to its minimum in the second half.
/// Tensors that live for only a step or two are missing from some snapshots, and so have no rate.
GpuDiagnoser::StackRates GpuDiagnoser::compare(const std::vector<Snapshot>& snapshots) {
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
  std::map<int, Growth> to_explain;
  for (const Leak& leak : leaks) {
    if (leak.series.id.is_whole_gpu()) {
      for (const auto& [pid, own] : growing_processes(leak, leaks)) to_explain[pid] = leak.growth;
    } else if (const auto pid = leak.series.id.type == SeriesType::gpu_split ? explain_split(leak).pid : std::nullopt) {
      to_explain[*pid] = leak.growth;
    }
  }
  std::set<int> traced;
  for (auto& [pid, process] : processes_) {
    const auto growth = to_explain.find(pid);
    if (process.clock.review(now, growth != to_explain.end() ? std::optional(growth->second) : std::nullopt))
      process.snapshots.clear();
    if (process.clock.is_on()) traced.insert(pid);
  }
  return traced;
}

std::vector<Finding> GpuDiagnoser::explain(std::span<const Leak> leaks) const {
  std::vector<Finding> findings;
  for (const Leak& leak : leaks) {
    if (leak.series.id.kind() != Kind::gpu || leak.series.id.is_part()) continue;
    // A leak leaves holes between the tensors that it keeps, and freeing those tensors fixes the holes too.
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

std::vector<int> GpuDiagnoser::pids_on(GpuId gpu, const Growth& growth) const {
  std::vector<int> pids;
  for (const auto& [pid, process] : processes_) {
    const auto seen = process.last_seen.find(gpu);
    if (seen != process.last_seen.end() && seen->second >= growth.until - growth.lasted / 8) pids.push_back(pid);
  }
  return pids;
}

std::map<int, Growth> GpuDiagnoser::growing_processes(const Leak& whole, std::span<const Leak> leaks) const {
  std::map<int, Growth> growths;
  for (const Leak& part : leaks) {
    const auto pid = part.series.id.is_part_of(whole.series.id) ? part.series.id.pid : std::nullopt;
    if (pid && processes_.contains(*pid)) growths[*pid] = part.growth;
  }
  if (const auto pids = pids_on(whole.series.id.gpu, whole.growth); pids.size() == 1)
    return {{pids.front(), whole.growth}};
  return growths;
}

Finding GpuDiagnoser::finding_in(int pid, Cause cause, BytesPerSecond rate) const {
  const TrackedProcess& process = processes_.at(pid);
  return {.cause = cause,
          .growth = rate,
          .pid = pid,
          .process_name = process.name,
          .processes = 1,
          .framework = process.framework,
          .memory_summary = process.memory_summary};
}

std::vector<Finding> GpuDiagnoser::explain_gpu(const Leak& whole, std::span<const Leak> leaks) const {
  std::vector<Finding> findings;
  for (const auto& [pid, growth] : growing_processes(whole, leaks)) add_lines(pid, growth, findings);
  if (!findings.empty()) return findings;
  const auto pids = pids_on(whole.series.id.gpu, whole.growth);
  if (pids.size() < fewest_piled_on_gpu) return {{.growth = whole.growth.rate}};
  Finding pileup = finding_in(pids.back(), Cause::process_pileup, whole.growth.rate);
  pileup.processes = static_cast<int>(pids.size());
  return {pileup};
}

Finding GpuDiagnoser::explain_split(const Leak& leak) const {
  const auto pids = pids_on(leak.series.id.gpu, leak.growth);
  const auto most = std::ranges::max_element(pids, {}, [&](int pid) { return processes_.at(pid).split; });
  if (most == pids.end()) return {.cause = Cause::gpu_fragmentation, .growth = leak.growth.rate};
  return finding_in(*most, Cause::gpu_fragmentation, leak.growth.rate);
}

void GpuDiagnoser::add_lines(int pid, const Growth& leak, std::vector<Finding>& findings) const {
  const TrackedProcess& process = processes_.at(pid);
  const BytesPerSecond rate = leak.rate;
  BytesPerSecond claimed;
  const auto& [growing, step_time] = process.growing;
  for (const StackGrowth& stack : growing) claimed += stack.growth;
  // The burst may include a pause that the forecast does not, so the two rates are compared per step.
  const Bytes per_step = leak.per_step.value_or(Bytes());
  const double pace = step_time && per_step > Bytes() ? rate * *step_time / per_step : 1;
  const double scale = claimed * pace > rate ? rate / claimed : pace;
  std::map<Frame, std::vector<StackGrowth>> by_line;
  for (const auto& [frames, growth] : growing) by_line[user_frame(frames)].push_back({frames, growth * scale});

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
  // Growth in a framework's own counter shows that tensors are kept, even if it cannot show which.
  if (rest > notable_rest * rate)
    findings.push_back(finding_in(pid, process.framework ? Cause::gpu_retention : Cause::unattributed, rest));
}

}  // namespace oomcast::diagnose
