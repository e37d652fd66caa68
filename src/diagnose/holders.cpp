#include "diagnose/holders.hpp"

#include <algorithm>
#include <cmath>

namespace oomcast::diagnose {
namespace {

constexpr Seconds first_census_pause = 1s;
constexpr Seconds longest_census_pause = 10min;
constexpr std::size_t most_censuses = 3;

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
}

std::vector<int> Holders::review(Seconds now, std::span<const Finding> findings) {
  std::vector<int> due;
  for (const Finding& finding : findings) {
    const auto pid = keeper_of(finding);
    if (!pid) continue;
    Search& search = searches_[*pid];
    search.last_wanted = now;
    if (now < search.next) continue;
    search.pause = std::clamp(2 * search.pause, first_census_pause, longest_census_pause);
    search.next = now + search.pause;
    due.push_back(*pid);
  }
  std::erase_if(searches_, [&](const auto& entry) { return now - entry.second.last_wanted > search_memory; });
  return due;
}

void Holders::name(std::span<Finding> findings) const {
  for (Finding& finding : findings) {
    const auto search = searches_.find(keeper_of(finding).value_or(0));
    if (search == searches_.end() || search->second.censuses.size() < 2) continue;
    const auto& censuses = search->second.censuses;
    const double own_rate = finding.growth.count() / finding.processes.value_or(1);
    double least_misfit = -std::log(least_holder_share);
    for (const Container& container : censuses.back().containers) {
      // It must never have shrunk: a buffer that is being filled for the hundredth time is not the holder.
      std::int64_t items = container.items;
      Seconds since = censuses.back().time;
      for (auto census = censuses.rbegin() + 1; census != censuses.rend(); ++census) {
        const auto same = std::ranges::find(census->containers, container.path, &Container::path);
        if (same == census->containers.end()) break;
        items = same->items <= items ? same->items : container.items;
        since = census->time;
        if (items != same->items) break;
      }
      if (items == container.items || since == censuses.back().time) continue;
      const double per_second = static_cast<double>(container.items - items) / (censuses.back().time - since).count();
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
