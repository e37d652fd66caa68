// What the analyzer concludes from a tick. The caller carries it out.
#pragma once

#include <optional>
#include <vector>

#include "data/finding.hpp"
#include "data/forecast.hpp"
#include "data/tick.hpp"

namespace oomcast::analyzer {

struct RaisedAlert {
  Series series;
  Alert alert;
  std::vector<Finding> findings;  ///< What is known so far about the cause of this series' growth.
  bool shows_findings = false;    ///< The findings are worth printing under the alert.
  bool opens_incident = false;
};

/// Facts about a failure that the job's last output does not show. The output is to be explained again with them.
struct KnownFailure {
  bool oom_killed = false;
  std::optional<GpuOom> gpu_oom;
};

/// More evidence that the analyzer wants.
struct Requests {
  // The next tick should follow at once and answer these four, as far as they can be answered.
  std::vector<Frame> symbols;
  std::vector<int> ranks;
  std::optional<KnownFailure> explanation;
  std::vector<NeighbourSearch> neighbours;

  // The evidence for these comes with later samples.
  bool small_objects = false;  ///< The probes should sample small Python objects.
  bool survey = false;         ///< All processes should list their loops and buffers.
  std::vector<int> censuses;   ///< The pids that should count the items in their containers.

  [[nodiscard]] bool needs_answer() const {
    return !symbols.empty() || !ranks.empty() || explanation || !neighbours.empty();
  }
};

struct Decisions {
  std::vector<RaisedAlert> alerts;
  std::vector<std::vector<Finding>> new_causes;  ///< Findings to print without an alert, for each resource.
  std::vector<Event> events;                     ///< The events to print and to send.

  /// The critical alert for which `--on-critical` is to be carried out now. Unlike `alerts`, it does not wait for an
  /// answer, because a fast leak may kill the job before its cause is found.
  std::optional<RaisedAlert> rescue;
  bool retries_rescue = false;  ///< The signal that could not be sent at first should be sent now.

  Requests requests;
};

}  // namespace oomcast::analyzer
