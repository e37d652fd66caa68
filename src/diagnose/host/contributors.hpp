// Divides the growth of host memory among lines, libraries and other causes.
#pragma once

#include <optional>
#include <vector>

#include "data/evidence.hpp"
#include "diagnose/metric_history.hpp"

namespace oomcast::diagnose {

/// The metrics that host evidence is stored under.
namespace metric {

inline constexpr MetricId used = 0;
inline constexpr MetricId shared = 1;
inline constexpr MetricId copied = 2;
inline constexpr MetricId in_processes = 3;
inline constexpr MetricId processes = 4;
inline constexpr MetricId most_threads = 5;
inline constexpr MetricId heap = 6;
inline constexpr MetricId probed_heap = 7;
inline constexpr MetricId anonymous = 8;
inline constexpr MetricId arenas = 9;
inline constexpr MetricId in_sites = 10;
inline constexpr MetricId in_dev_shm = 11;

inline constexpr MetricId first_site = MetricHistory::first_optional;
inline constexpr MetricId first_process = 1U << 24U;

constexpr MetricId of_site(SiteId site) { return first_site + site; }
constexpr MetricId of_process(int pid) { return first_process + static_cast<MetricId>(pid); }

constexpr std::optional<SiteId> site_in(MetricId id) {
  return id >= first_site && id < first_process ? std::optional(id - first_site) : std::nullopt;
}

constexpr std::optional<int> pid_in(MetricId id) {
  return id >= first_process ? std::optional(static_cast<int>(id - first_process)) : std::nullopt;
}

}  // namespace metric

/// One cause of growth. It groups the sites that have the same cause, line and library, in any process and by any call
/// path.
struct Contributor {
  struct Part {
    SiteId site = 0;
    double weight = 0;  ///< The site's part of `rate`, relative to the other sites.
  };

  Cause cause = Cause::native_leak;
  double rate = 0;  ///< In bytes per second.
  std::vector<Part> parts;
  double heap_share = 0;  ///< The share of `rate` that is in heap blocks.
};

/// Divides `growth` among the allocation sites and the causes that the kernel's figures show. The result is sorted
/// fastest first, and its rates add up to `growth`, except for a remainder that is too small to report. `objects` has
/// the sampled small Python objects, if there are any.
std::vector<Contributor> divide_growth(BytesPerSecond growth, const Window& window,
                                       const std::optional<Window>& objects, const SiteCatalog& catalog);

}  // namespace oomcast::diagnose
