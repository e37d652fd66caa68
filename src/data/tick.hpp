// Everything that reaches the analyzer from outside. A recording stores these values, so a replay decides the same.
// store/recording/tick_codec.cpp lists the fields that are stored: add a new field there too.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/evidence.hpp"
#include "data/hook_report.hpp"
#include "data/report.hpp"

namespace oomcast {

/// What the job's Python hooks have said since the previous sample.
struct HookInput {
  std::vector<HookReport> reports;
  HookStates states;  ///< The latest state of each process that is still there.
  std::vector<GpuFailure> gpu_failures;
};

/// The end of the job, or of the watching.
struct JobEnd {
  RunState state = RunState::finished;
  std::optional<int> code;  ///< Only the job's parent learns the code or the signal.
  std::optional<int> signal;
  bool had_recent_oom_kill = false;  ///< The kernel has just killed a process in the job's cgroup, perhaps the job.
  bool is_noticed_late = false;      ///< The job was found missing at a sample, and may have ended well before it.
};

/// What was learned about a job at one moment. Any part may be empty.
struct Tick {
  Seconds time{};
  std::vector<Reading> readings;  ///< Parts come before the series that they belong to.
  std::vector<SeriesId> ended;    ///< Series that will get no more samples.
  std::vector<Gauge> gauges;
  std::vector<ProcessUsage> processes;
  std::vector<Event> events;
  std::vector<std::string> notices;  ///< What the user should know about the measuring itself.

  bool is_sample = false;  ///< The whole job was measured, so the findings and the rescue are reviewed.
  std::optional<HostEvidence> evidence;
  NewSites new_sites;  ///< The allocation sites that `evidence` is the first to mention.
  std::optional<HookInput> hooks;
  std::vector<SeriesId> dropped;  ///< Memory that is no longer the job's. Its alerts are withdrawn.

  std::optional<Seconds> planned_end;      ///< When a scheduler will end the job.
  std::map<SeriesId, PeerEvidence> peers;  ///< What other jobs and ranks say about each growing series.
  bool can_retry_rescue = false;           ///< The job had no handler for the rescue's signal, and has one now.

  // The answers to the analyzer's requests.
  std::vector<Frame> symbols;
  std::map<int, int> ranks;  ///< By pid. A process without a rank is left out.

  std::optional<JobEnd> end;
  std::optional<Explanation> explanation;  ///< What the job's last output says. It comes with `end`, or on request.
};

}  // namespace oomcast
