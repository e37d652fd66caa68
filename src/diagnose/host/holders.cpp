#include "diagnose/host/holders.hpp"

#include <algorithm>
#include <cmath>

namespace oomcast::diagnose {
namespace {

constexpr Seconds first_census_pause = 1s;
constexpr Seconds longest_census_pause = 10min;
constexpr std::size_t most_censuses = 3;

/// A finding at a new line starts the pauses anew, but only so often.
constexpr std::size_t most_places = 8;

/// A search is forgotten when no finding has called for it in this time.
constexpr Seconds search_memory = 3min;

/// An item's size is a rough guess, but a list of floats is not taken for the holder of gigabytes.
constexpr double least_holder_share = 0.03;

std::optional<int> keeper_of(const Finding& finding) {
  return finding.cause == Cause::python_retention || finding.cause == Cause::gpu_retention ? finding.pid : std::nullopt;
}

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
    const auto pid = keeper_of(finding);
    if (!pid) continue;
    Search& search = searches_[*pid];
    search.last_wanted = now;
    if (search.places.size() < most_places && search.places.insert(finding.place).second) {
      search.pause = {};
      search.next = std::min(search.next, now + first_census_pause);
    }
    if (now < search.next) continue;
    // A process that is in an import takes none, so it is asked until it answers.
    search.next = now + first_census_pause;
    due.push_back(*pid);
  }
  std::erase_if(searches_, [&](const auto& entry) { return now - entry.second.last_wanted > search_memory; });
  return due;
}

double Holders::items_per_second(const Container& container, const std::deque<Census>& censuses) {
  std::int64_t items = container.items;
  Seconds span{};
  for (auto census = censuses.rbegin() + 1; census != censuses.rend(); ++census) {
    const auto same = std::ranges::find_if(census->containers, [&](const Container& each) {
      return each.path == container.path && each.path_hash == container.path_hash;
    });
    if (same == census->containers.end()) break;
    if (same->items > items) return 0;
    items = same->items;
    span = censuses.back().time - census->time;
  }
  return span > 0s ? static_cast<double>(container.items - items) / span.count() : 0;
}

void Holders::name(std::span<Finding> findings) const {
  for (Finding& finding : findings) {
    const auto search = searches_.find(keeper_of(finding).value_or(0));
    if (search == searches_.end() || search->second.censuses.size() < 2) continue;
    const auto& censuses = search->second.censuses;
    const double own_rate = finding.growth.count() / finding.processes.value_or(1);
    double least_misfit = -std::log(least_holder_share);
    for (const Container& container : censuses.back().containers) {
      const double per_second = items_per_second(container, censuses);
      if (per_second <= 0) continue;
      // One container may keep what several lines make, so too much is less of a misfit than too little.
      const double surplus = std::log(per_second * container.item_size.count() / own_rate);
      const double misfit = surplus > 0 ? surplus / 2 : -surplus;
      if (misfit >= least_misfit) continue;
      least_misfit = misfit;
      finding.holder = {container.path, container.type, container.items, per_second};
    }
  }
}

}  // namespace oomcast::diagnose
