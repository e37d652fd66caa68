#include "diagnose/host/contributors.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

#include "data/evidence.hpp"
#include "diagnose/advice_rules.hpp"
#include "diagnose/frames.hpp"

namespace oomcast::diagnose {
namespace {

// From sites to lines and libraries.

/// A list takes 8 bytes for an item of up to 512 bytes. So a line can cause arenas to grow if its own rate is only this
/// share of theirs.
constexpr double least_support = 8.0 / 512;

/// A dict's table is smaller than its contents. A line's growth beyond this share of the arenas' is in large objects.
constexpr double most_for_tables = 0.25;

/// Sites that are judged together, because one site alone has too few samples to show a trend.
struct SiteGroup {
  BlockMeans blocks;
  std::vector<SiteId> sites;

  void add(const SiteGroup& more) {
    blocks += more.blocks;
    sites.insert(sites.end(), more.sites.begin(), more.sites.end());
  }
};

struct LineSites {
  std::map<Origin, SiteGroup> by_interpreter;  ///< Includes all small objects, whichever code requested them.
  SiteGroup by_libraries;
};

struct LineKey {
  Cause cause;
  std::string file;
  int line = 0;
  std::string library;

  friend auto operator<=>(const LineKey&, const LineKey&) = default;
};

/// Whether this is Python's own memory, as opposed to what a library holds for a Python object.
bool is_interpreters(const Site& site, const SiteLocation& location) {
  return is_small_object(site.origin) || site.origin == Origin::arena ||
         (location.by_interpreter && site.origin != Origin::shared_mapping);
}

LineKey key_of(const Site& site, const SiteLocation& location, const SiteCatalog& catalog, bool threads_pile_up) {
  const bool is_retained =
      is_interpreters(site, location) || (location.place && serves_python_objects(location.allocator));
  LineKey key{.cause = is_retained ? Cause::python_retention : Cause::native_leak};
  if (threads_pile_up && site.by_new_thread) key.cause = Cause::thread_pileup;
  if (site.origin == Origin::shared_mapping) key.cause = Cause::shared_memory;
  if (location.place)
    std::tie(key.file, key.line) = std::tie(catalog.frames[*location.place].file, catalog.frames[*location.place].line);
  if (key.cause == Cause::native_leak) key.library = location.library;
  return key;
}

/// Divides `rate` among the sites of `group`, in proportion to their slopes.
void attribute(Contributor& contributor, const SiteGroup& group, const Window& window, double rate) {
  const auto slope_of = [&](SiteId site) { return std::max(0.0, window.fitted_rate(metric::of_site(site))); };
  double sum = 0;
  for (const SiteId site : group.sites) sum += slope_of(site);
  if (rate <= 0 || sum <= 0) return;
  contributor.rate += rate;
  for (const SiteId site : group.sites) {
    if (slope_of(site) > 0) contributor.parts.push_back({site, rate * slope_of(site) / sum});
  }
}

/// One line's part in the growth of the arenas.
struct ArenaShare {
  Contributor* contributor;
  const SiteGroup* group;
  const Window* window;
  double strength;
};

double total_of(const std::vector<ArenaShare>& shares) {
  double total = 0;
  for (const ArenaShare& share : shares) total += share.strength;
  return total;
}

/// The line that maps a new arena is usually just the busiest one. So the arenas' growth goes to the lines whose
/// objects stay alive, and whose lists and dicts grow. Floats, tuples, lists and dicts are reused through free lists,
/// often by a different line than the one that allocated them, so they count only if nothing else does.
void attribute_arenas(std::map<LineKey, LineSites>& lines, std::map<LineKey, Contributor>& contributors,
                      const Window& window, const std::optional<Window>& objects) {
  const double rate = window.sustained_rate(metric::arenas);
  const auto shares_of = [&](Origin origin, double most) {
    const Window& source = is_small_object(origin) && objects ? *objects : window;
    std::vector<ArenaShare> shares;
    for (auto& [key, line] : lines) {
      const SiteGroup& group = line.by_interpreter[origin];
      const double strength = std::min(most, source.sustained_rate(group.blocks));
      if (strength > 0) shares.push_back({&contributors[key], &group, &source, strength});
    }
    return shares;
  };
  std::vector<ArenaShare> shares = shares_of(Origin::object, rate);
  std::ranges::copy(shares_of(Origin::grown, most_for_tables * rate), std::back_inserter(shares));
  std::ranges::copy(shares_of(Origin::heap, most_for_tables * rate), std::back_inserter(shares));
  if (total_of(shares) < least_support * rate) shares = shares_of(Origin::recyclable_object, rate);
  if (total_of(shares) < least_support * rate) shares = shares_of(Origin::arena, rate);
  const double total = total_of(shares);
  for (const ArenaShare& share : shares)
    attribute(*share.contributor, *share.group, *share.window, rate * share.strength / total);
}

/// The lines and libraries that grow in `window`. If `threads_pile_up`, what new threads allocate is a thread pile-up.
std::vector<Contributor> find_contributors(const Window& window, const std::optional<Window>& objects,
                                           const SiteCatalog& catalog, bool threads_pile_up) {
  std::map<LineKey, LineSites> lines;
  const auto gather = [&](const Window& source) {
    for (const auto& [number, blocks] : source.metrics) {
      const auto id = metric::site_in(number);
      if (!id) continue;
      const Site& site = catalog.sites[*id];
      const SiteLocation location = locate(site, catalog);
      LineSites& line = lines[key_of(site, location, catalog, threads_pile_up)];
      (is_interpreters(site, location) ? line.by_interpreter[site.origin] : line.by_libraries).add({blocks, {*id}});
    }
  };
  gather(window);
  if (objects) gather(*objects);

  std::map<LineKey, Contributor> contributors;
  for (auto& [key, line] : lines) {
    SiteGroup all = line.by_libraries;
    for (const Origin origin : {Origin::heap, Origin::grown, Origin::mapping}) all.add(line.by_interpreter[origin]);
    attribute(contributors[key], all, window, window.sustained_rate(all.blocks));
  }
  attribute_arenas(lines, contributors, window, objects);

  std::vector<Contributor> growing;
  for (auto& [key, contributor] : contributors) {
    contributor.cause = key.cause;
    for (const auto [site, weight] : contributor.parts) {
      if (catalog.sites[site].origin == Origin::heap) contributor.heap_share += weight / contributor.rate;
    }
    if (contributor.rate > 0) growing.push_back(std::move(contributor));
  }
  return growing;
}

// Matching the contributors to the growth that the kernel sees.

/// A count must rise by this much over the window to be a pile-up.
constexpr double fewest_piled_processes = 2.5;
constexpr double fewest_piled_threads = 4;

/// A contributor with a smaller share of the growth is not reported, and may be sampling noise.
constexpr double least_share = 0.04;
constexpr std::size_t most_contributors = 8;

/// Growth that no site explains is attributed to new threads, up to this much each: the usual limit of a stack.
constexpr Bytes most_unseen_per_thread = 8_MiB;

/// A contributor that alone exceeds the remaining growth by this factor is mostly memory that is never touched.
constexpr double most_plausible_ratio = 1.5;

/// Leaked blocks must be this share of the heap's growth to count as the cause of its holes.
constexpr double least_share_of_heap = 0.25;

/// Under a sawtooth, the window's slope is less reliable than the forecast's rate, so it counts as at least this share
/// of that rate.
constexpr double least_of_forecast = 0.5;

double rise_of(const Window& window, MetricId number) { return window.sustained_rate(number) * window.span().count(); }

/// The growth of all processes together, minus the present growth of the older ones. The workers of a pool that is
/// filling may leak as well.
double growth_by_new_processes(const Window& window) {
  constexpr std::size_t last = window_blocks - 1;
  double still_growing = 0;
  for (const auto& [number, blocks] : window.metrics) {
    if (metric::pid_in(number) && blocks.means[last - 2] > 0 && blocks.means[last] > 0)
      still_growing += (blocks.means[last] - blocks.means[last - 1]) / (window.times[last] - window.times[last - 1]);
  }
  return window.sustained_rate(metric::in_processes) - std::max(0.0, still_growing);
}

double total_of(const std::vector<Contributor>& contributors) {
  double total = 0;
  for (const Contributor& contributor : contributors) total += contributor.rate;
  return total;
}

/// Scales the rates so that their sum is `taken`. An implausibly large contributor gets only what the others leave.
void scale_to(std::vector<Contributor>& contributors, double taken) {
  const auto is_plausible = [&](const Contributor& contributor) {
    return contributor.rate <= most_plausible_ratio * taken;
  };
  double plausible = 0;
  double excessive = 0;
  for (const Contributor& contributor : contributors)
    (is_plausible(contributor) ? plausible : excessive) += contributor.rate;
  const double for_plausible = excessive > 0 ? std::min(plausible, taken) : taken;
  for (Contributor& contributor : contributors) {
    if (contributor.rate > 0)
      contributor.rate *= is_plausible(contributor) ? for_plausible / plausible : (taken - for_plausible) / excessive;
  }
}

/// Removes the contributors with `cause`, and returns them merged into one.
Contributor take_all(std::vector<Contributor>& contributors, Cause cause) {
  Contributor all{.cause = cause};
  for (const Contributor& contributor : contributors) {
    if (contributor.cause != cause) continue;
    all.rate += contributor.rate;
    all.parts.insert(all.parts.end(), contributor.parts.begin(), contributor.parts.end());
  }
  std::erase_if(contributors, [&](const Contributor& contributor) { return contributor.cause == cause; });
  return all;
}

/// Leaked blocks leave holes between them, often as large as the blocks, and freeing the blocks fixes both. So the
/// holes count as part of the leak if its blocks are a large part of the heap's growth. Returns the rate of the holes
/// that remain unexplained.
double attribute_holes(std::vector<Contributor>& contributors, double holes) {
  double blocks = 0;
  for (const Contributor& contributor : contributors) blocks += contributor.rate * contributor.heap_share;
  if (blocks <= least_share_of_heap * (blocks + holes)) return holes;
  for (Contributor& contributor : contributors)
    contributor.rate += holes * contributor.rate * contributor.heap_share / blocks;
  return 0;
}

}  // namespace

std::vector<Contributor> divide_growth(BytesPerSecond growth, const Window& window,
                                       const std::optional<Window>& objects, const SiteCatalog& catalog) {
  const bool threads_pile_up = rise_of(window, metric::most_threads) >= fewest_piled_threads;
  auto contributors = find_contributors(window, objects, catalog, threads_pile_up);
  const double whole = std::clamp(window.median_rate(metric::used), least_of_forecast * growth.count(), growth.count());
  double rest = whole;
  const auto take = [&](double rate) {
    const double taken = std::clamp(rate, 0.0, rest);
    rest -= taken;
    return taken;
  };

  // The kernel's figures come first. The probe only shows where shared memory was mapped, if it saw enough of it.
  Contributor shared = take_all(contributors, Cause::shared_memory);
  const double mapped = std::exchange(shared.rate, take(window.sustained_rate(metric::shared)));
  if (mapped < shared.rate / 2) shared.parts.clear();
  const bool processes_pile_up = rise_of(window, metric::processes) >= fewest_piled_processes;
  const Contributor piled{Cause::process_pileup, processes_pile_up ? take(growth_by_new_processes(window)) : 0};

  // Sites count all requested memory, touched or not, including what the causes above have already taken. So they are
  // scaled down to the remaining growth, or up if the difference is within the sampling error.
  const double missed = 2 * std::sqrt(total_of(contributors) * sample_weight.count() / window.span().count());
  contributors.push_back({Cause::copy_on_write, window.sustained_rate(metric::copied)});
  const double asked = total_of(contributors);
  if (asked > 0) scale_to(contributors, take(rest - asked <= missed ? rest : asked));

  // The probe does not see the mapping of a thread's stack.
  Contributor threads = take_all(contributors, Cause::thread_pileup);
  if (threads_pile_up)
    threads.rate += take(window.sustained_rate(metric::most_threads) * most_unseen_per_thread.count());

  // Growth of the heap that no block explains is fragmentation.
  const double heap = window.sustained_rate(metric::probed_heap);
  const Contributor holes{Cause::fragmentation, attribute_holes(contributors, heap >= rest / 2 ? take(heap) : 0)};
  contributors.insert(contributors.end(), {shared, piled, threads, holes});

  std::ranges::sort(contributors, std::greater(), &Contributor::rate);
  while (!contributors.empty() &&
         (contributors.size() > most_contributors || contributors.back().rate < least_share * whole)) {
    rest += contributors.back().rate;
    contributors.pop_back();
  }
  if (rest >= least_share * whole) contributors.push_back({Cause::unattributed, rest});
  std::ranges::stable_sort(contributors, std::greater(), &Contributor::rate);
  for (Contributor& contributor : contributors) contributor.rate *= growth.count() / whole;
  return contributors;
}

}  // namespace oomcast::diagnose
