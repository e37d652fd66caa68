// A snapshot as metrics. Dashboards rely on their names and labels; docs/metrics.md lists them.
#pragma once

#include "cluster/prometheus/publish.hpp"
#include "data/node_snapshot.hpp"

namespace oomcast::cluster {

inline constexpr prometheus::Metric growth_metric{"oomcast_memory_growth_bytes_per_second",
                                                  "How fast the memory leaks; 0 while it is stable."};
inline constexpr prometheus::Metric signature_metric{"oomcast_leak_signature_bytes_per_second",
                                                     "The rate of a confirmed leak; 0 withdraws it."};

/// `snapshot` must outlive the result.
prometheus::MetricSource metrics_of(const NodeSnapshot& snapshot);

}  // namespace oomcast::cluster
