#include "diagnose/host/suspects.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "diagnose/advice_rules.hpp"
#include "diagnose/frames.hpp"
#include "diagnose/host/accounts.hpp"

namespace oomcast::diagnose {
namespace {

/// A list takes 8 bytes for an item of up to 512, so a line may be behind arenas that grow this much faster than it.
constexpr double least_support = 8.0 / 512;

/// A dict's table is smaller than its contents. What a line grows by beyond this share of the arenas is large objects.
constexpr double most_for_tables = 0.25;

/// Sites that are judged together. One alone has too few samples to show a trend.
struct Group {
  Course course;
  std::vector<SiteId> sites;

  void add(SiteId site, const Course& more) {
    course += more;
    sites.push_back(site);
  }
};

struct Line {
  std::map<Origin, Group> by_interpreter;  ///< Small objects too, whoever asked for them.
  Group by_libraries;
};

struct Key {
  Cause cause;
  std::string file;
  int line = 0;
  std::string library;

  friend auto operator<=>(const Key&, const Key&) = default;
};

/// Python's own memory, as opposed to what a library holds for a Python object.
bool is_interpreters(const Site& site, const Location& location) {
  return is_small_object(site.origin) || site.origin == Origin::arena ||
         (location.by_interpreter && site.origin != Origin::shared_mapping);
}

Key key_of(const Site& site, const Location& location, const SiteCatalog& catalog, bool threads_pile_up) {
  const bool is_retained =
      is_interpreters(site, location) || (location.place && serves_python_objects(location.allocator));
  Key key{.cause = is_retained ? Cause::python_retention : Cause::native_leak};
  if (threads_pile_up && site.by_new_thread) key.cause = Cause::thread_pileup;
  if (site.origin == Origin::shared_mapping) key.cause = Cause::shared_memory;
  if (location.place)
    std::tie(key.file, key.line) = std::tie(catalog.frames[*location.place].file, catalog.frames[*location.place].line);
  if (key.cause == Cause::native_leak) key.library = location.library;
  return key;
}

/// Gives `rate` to the sites of `group`, by how fast each has grown.
void blame(Suspect& suspect, const Group& group, const Window& window, double rate) {
  const auto slope_of = [&](SiteId site) { return std::max(0.0, window.slope(window.of(account::of_site(site)))); };
  double sum = 0;
  for (const SiteId site : group.sites) sum += slope_of(site);
  if (rate <= 0 || sum <= 0) return;
  suspect.rate += rate;
  for (const SiteId site : group.sites) {
    if (slope_of(site) > 0) suspect.parts.push_back({site, rate * slope_of(site) / sum});
  }
}

/// One line's claim to the growth of the arenas.
struct Claim {
  Suspect* suspect;
  const Group* group;
  const Window* window;
  double strength;
};

double total_of(const std::vector<Claim>& claims) {
  double total = 0;
  for (const Claim& claim : claims) total += claim.strength;
  return total;
}

/// The line that maps a new arena is mostly just the busiest. So the arenas' growth goes to the lines whose objects
/// stay, and whose lists and dicts grow. Floats, tuples, lists and dicts come through free lists, often from another
/// line than the one that keeps them, so they count only if nothing else does.
void blame_arenas(std::map<Key, Line>& lines, std::map<Key, Suspect>& suspects, const Window& window,
                  const std::optional<Window>& objects) {
  const double rate = window.sustained(window.of(account::arenas));
  const auto claims_of = [&](Origin origin, double most) {
    const Window& source = is_small_object(origin) && objects ? *objects : window;
    std::vector<Claim> claims;
    for (auto& [key, line] : lines) {
      const Group& group = line.by_interpreter[origin];
      const double strength = std::min(most, source.sustained(group.course));
      if (strength > 0) claims.push_back({&suspects[key], &group, &source, strength});
    }
    return claims;
  };
  std::vector<Claim> claims = claims_of(Origin::object, rate);
  std::ranges::copy(claims_of(Origin::grown, most_for_tables * rate), std::back_inserter(claims));
  std::ranges::copy(claims_of(Origin::heap, most_for_tables * rate), std::back_inserter(claims));
  if (total_of(claims) < least_support * rate) claims = claims_of(Origin::recyclable_object, rate);
  if (total_of(claims) < least_support * rate) claims = claims_of(Origin::arena, rate);
  const double total = total_of(claims);
  for (const Claim& claim : claims) blame(*claim.suspect, *claim.group, *claim.window, rate * claim.strength / total);
}

}  // namespace

std::vector<Suspect> find_suspects(const Window& window, const std::optional<Window>& objects,
                                   const SiteCatalog& catalog, bool threads_pile_up) {
  std::map<Key, Line> lines;
  const auto gather = [&](const Window& source) {
    for (const auto& [number, course] : source.courses) {
      const auto id = account::site_in(number);
      if (!id) continue;
      const Site& site = catalog.sites[*id];
      const Location location = locate(site, catalog);
      Line& line = lines[key_of(site, location, catalog, threads_pile_up)];
      (is_interpreters(site, location) ? line.by_interpreter[site.origin] : line.by_libraries).add(*id, course);
    }
  };
  gather(window);
  if (objects) gather(*objects);

  std::map<Key, Suspect> suspects;
  for (auto& [key, line] : lines) {
    Group all = line.by_libraries;
    for (const Origin origin : {Origin::heap, Origin::grown, Origin::mapping}) {
      const Group& group = line.by_interpreter[origin];
      all.course += group.course;
      all.sites.insert(all.sites.end(), group.sites.begin(), group.sites.end());
    }
    blame(suspects[key], all, window, window.sustained(all.course));
  }
  blame_arenas(lines, suspects, window, objects);

  std::vector<Suspect> growing;
  for (auto& [key, suspect] : suspects) {
    suspect.cause = key.cause;
    for (const auto [site, weight] : suspect.parts) {
      if (catalog.sites[site].origin == Origin::heap) suspect.heap_share += weight / suspect.rate;
    }
    if (suspect.rate > 0) growing.push_back(std::move(suspect));
  }
  return growing;
}

}  // namespace oomcast::diagnose
