// The board as metrics. Their names and labels are what dashboards rely on; docs/metrics.md lists them.
#pragma once

#include "cluster/prometheus/exposition.hpp"
#include "data/node_snapshot.hpp"

namespace oomcast::cluster {

inline constexpr prometheus::Metric growth_metric{"oomcast_memory_growth_bytes_per_second",
                                                  "How fast the memory leaks; 0 while it is stable."};
inline constexpr prometheus::Metric signature_metric{"oomcast_leak_signature_bytes_per_second",
                                                     "The rate of a confirmed leak; 0 takes it back."};

/// `board` must outlive the result.
prometheus::Measures measures_of(const NodeSnapshot& board);

}  // namespace oomcast::cluster
