#include "diagnose/hook_details.hpp"

#include <algorithm>
#include <cmath>

#include "diagnose/advice_rules.hpp"

namespace oomcast::diagnose {
namespace {

constexpr Seconds first_census_pause = 1s;
constexpr Seconds longest_census_pause = 10min;
constexpr std::size_t most_censuses = 3;

/// A finding at a new line resets the pause between censuses, but only for this many lines.
constexpr std::size_t most_places = 8;

/// A search is dropped when no finding has needed it for this long.
constexpr Seconds search_retention = 3min;

/// A holder must grow by this share of the finding's rate. Item sizes are rough estimates, but a list of floats must
/// not be named as the holder of gigabytes.
constexpr double least_holder_share = 0.03;

std::optional<int> retaining_pid(const Finding& finding) {
  return finding.cause == Cause::python_retention || finding.cause == Cause::gpu_retention ? finding.pid : std::nullopt;
}

/// A process's phases are kept for as long as the job's exit can take.
constexpr Seconds phase_retention = 3min;

/// A phase must gain at least the first share of the finding's rate, and at most the second share of the resource's
/// rate. A phase that gains far more only allocates what another phase frees, as a forward pass does.
constexpr double least_phase_share = 0.5;
constexpr double most_phase_share = 2;

}  // namespace

void Holders::observe(const HookReport& report) {
  const auto search = searches_.find(report.pid);
  if (!report.census || search == searches_.end()) return;
  auto& censuses = search->second.censuses;
  censuses.push_back({report.time, *report.census});
  if (censuses.size() > most_censuses) censuses.pop_front();
  Seconds& pause = search->second.pause;
  pause = std::clamp(2 * pause, first_census_pause, longest_census_pause);
  search->second.next = report.time + pause;
}

std::vector<int> Holders::review(Seconds now, std::span<const Finding> findings) {
  std::vector<int> due;
  for (const Finding& finding : findings) {
    const auto pid = retaining_pid(finding);
    if (!pid) continue;
    Search& search = searches_[*pid];
    search.last_wanted = now;
    if (search.places.size() < most_places && search.places.insert(finding.place).second) {
      search.pause = {};
      search.next = std::min(search.next, now + first_census_pause);
    }
    if (now < search.next) continue;
    // A process takes no census during an import, so the request is repeated until it answers.
    search.next = now + first_census_pause;
    due.push_back(*pid);
  }
  std::erase_if(searches_, [&](const auto& entry) { return now - entry.second.last_wanted > search_retention; });
  return due;
}

double Holders::items_per_second(const Container& container, const std::deque<Census>& censuses) {
  std::int64_t items = container.items;
  Seconds span{};
  for (auto census = censuses.rbegin() + 1; census != censuses.rend(); ++census) {
    const auto same = std::ranges::find(census->containers, container.path_hash, &Container::path_hash);
    if (same == census->containers.end()) break;
    if (same->items > items) return 0;
    items = same->items;
    span = censuses.back().time - census->time;
  }
  return span > 0s ? static_cast<double>(container.items - items) / span.count() : 0;
}

void Holders::name(std::span<Finding> findings) const {
  for (Finding& finding : findings) {
    const auto search = searches_.find(retaining_pid(finding).value_or(0));
    if (search == searches_.end() || search->second.censuses.size() < 2) continue;
    const auto& censuses = search->second.censuses;
    const double own_rate = finding.growth.count() / finding.processes.value_or(1);
    double least_mismatch = -std::log(least_holder_share);
    for (const Container& container : censuses.back().containers) {
      const double per_second = items_per_second(container, censuses);
      if (per_second <= 0) continue;
      // One container may keep what several lines allocate, so too much growth counts less than too little.
      const double surplus = std::log(per_second * container.item_size.count() / own_rate);
      const double mismatch = surplus > 0 ? surplus / 2 : -surplus;
      if (mismatch >= least_mismatch) continue;
      least_mismatch = mismatch;
      finding.holder = {container.path, container.type, container.items, per_second};
    }
  }
}

void Phases::observe(Seconds now, const HookStates& states) {
  for (const auto& [pid, state] : states) {
    if (state.gains.empty() && !state.generator) continue;
    Process& process = processes_[pid];
    process.last_seen = now;
    process.generator = state.generator;
    auto& phases = process.phases;
    for (const auto& [phase, gain] : state.gains) {
      if (std::ranges::count(phases, phase) == 0 && 2 * phases.size() < MetricHistory::first_optional)
        phases.push_back(phase);
    }
    std::vector<MetricValue> values;
    for (MetricId i = 0; i < phases.size(); ++i) {
      const auto gain = state.gains.find(phases[i]);
      if (gain == state.gains.end()) continue;
      values.push_back({2 * i, static_cast<float>(gain->second.host.count())});
      values.push_back({2 * i + 1, static_cast<float>(gain->second.gpu.count())});
    }
    process.history.add(now, std::move(values));
  }
  std::erase_if(processes_, [&](const auto& entry) { return now - entry.second.last_seen > phase_retention; });
}

void Phases::name(Finding& finding, const Growth& growth) const {
  const auto found = processes_.find(finding.pid.value_or(0));
  if (found == processes_.end()) return;
  const Process& process = found->second;
  if (finding.framework == Source::tensorflow || runs_in_input_pipeline(finding)) finding.generator = process.generator;

  const auto window = process.history.window(growth.until - growth.lasted, growth.until);
  if (!window || finding.cause == Cause::gpu_fragmentation) return;
  double most = least_phase_share * finding.growth.count() / finding.processes.value_or(1);
  for (MetricId i = 0; i < process.phases.size(); ++i) {
    const double gain = window->fitted_rate(2 * i + (finding.resource == host_memory ? 0 : 1));
    if (gain < most) continue;
    most = gain;
    finding.phase = gain <= most_phase_share * growth.rate.count() ? process.phases[i] : "";
  }
}

}  // namespace oomcast::diagnose
