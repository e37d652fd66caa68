// Everything that reaches the analyzer from outside. A recording stores these values, so a replay decides the same.
// store/recording/tick_codec.cpp lists the fields that are stored: add a new field there too.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/evidence.hpp"
#include "data/report.hpp"

namespace oomcast {

/// One framework's allocator on one GPU.
struct DeviceUsage {
  Source framework = Source::pytorch;
  unsigned index = 0;         ///< As the process numbers it.
  std::string identity;       ///< The GPU's UUID or a prefix of it, or else the GPU's number on the machine.
  Bytes allocated;            ///< The lowest usage since the previous report.
  Bytes high;                 ///< The highest usage since the previous report.
  std::optional<Bytes> peak;  ///< The highest usage since the process began, or since it reset this figure.
  std::optional<Bytes> reserved;
  std::optional<Bytes> split;  ///< Free parts of blocks that the allocator has split.
  std::optional<Bytes> cap;    ///< The limit of the pool.
  std::optional<double> retries;
  std::optional<double> ooms;
  std::optional<Bytes> idle_private;  ///< Cached, but only for a CUDA graph or a MemPool to use.
  std::optional<double> allocations;  ///< The number of allocations so far.
};

/// The total change in memory during all the time that a process has spent in one phase.
struct PhaseGain {
  Bytes host;
  Bytes gpu;
};

/// The part of a report that replaces the same part of the previous report.
struct HookState {
  std::optional<std::int64_t> step;
  std::optional<std::int64_t> last_step;
  std::string phase;
  std::vector<DeviceUsage> devices;
  std::map<std::string, PhaseGain> gains;
  std::optional<Frame> generator;
  bool is_final = false;  ///< The hook has sent its last report, and the process is still shutting down.
  std::optional<std::int64_t> batches;
};

/// Live GPU bytes by the Python stack that allocated them, outermost frame first.
using GpuSnapshot = std::map<std::vector<Frame>, Bytes>;

/// A large Python list, dict or similar object, as a census finds it.
struct Container {
  std::string path;
  std::string type;
  std::int64_t items = 0;
  Bytes item_size;            ///< An estimate, from the newest items.
  std::size_t path_hash = 0;  ///< Identifies the container, whereas `path` is masked and shortened.
};

struct FrameworkOom {
  Source framework = Source::pytorch;
  std::optional<unsigned> index;
  GpuOomFigures figures;
  std::optional<std::string> uncaught;  ///< The error's message, once it has ended the main thread.
};

/// A failed allocation of GPU memory. Whether the job continues after it is not known yet.
struct GpuFailure {
  Seconds time{};
  int pid = 0;
  std::optional<GpuId> gpu;
  std::optional<std::int64_t> step;
  GpuOomFigures figures;
  bool is_uncaught = false;  ///< The error has ended the process's main thread.
  std::string memory_summary;
};

/// One message from the Python hook inside a process of the job.
struct HookReport {
  int pid = 0;
  Seconds time{};
  bool wants_sample = false;  ///< A step has just ended, and the job should be sampled now.
  bool is_from_loop = false;  ///< The job has just taken a step, or asked whether to save.
  bool has_stopped = false;   ///< oomcast's callback has stopped the training.
  HookState state;
  std::optional<GpuSnapshot> snapshot;
  std::string memory_summary;
  std::optional<std::vector<Container>> census;
  std::optional<std::vector<Bound>> survey;
  std::optional<FrameworkOom> oom;
  std::vector<std::string> notices;  ///< Problems of the hook itself, for the user.
  std::string final_output;          ///< The warnings and the exception of an exiting process, as lines of a log.
};

using HookStates = std::map<int, HookState>;  ///< By pid.

/// What the job's Python hooks have sent since the previous sample.
struct HookInput {
  std::vector<HookReport> reports;
  HookStates states;  ///< The latest state of each process that is still running.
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

/// A request for the process outside the job that takes most of a series' headroom.
struct NeighbourSearch {
  SeriesId series;
  bool starts_over = false;  ///< The earlier searches were about other growth.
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
  std::vector<Survey> surveys;
  std::vector<SeriesId> dropped;  ///< Memory that is no longer the job's. Its alerts are withdrawn.

  std::optional<Seconds> planned_end;      ///< When a scheduler will end the job.
  std::map<SeriesId, PeerEvidence> peers;  ///< How each growing series compares with other jobs and ranks.
  bool can_retry_rescue = false;           ///< The job had no handler for the rescue's signal, and has one now.

  // The answers to the analyzer's requests.
  std::vector<Frame> symbols;
  std::map<int, int> ranks;  ///< By pid. A process without a rank is left out.
  std::map<SeriesId, Neighbour> neighbours;

  std::optional<JobEnd> end;
  std::optional<Explanation> explanation;  ///< The errors in the job's last output. It comes with `end`, or on request.
};

}  // namespace oomcast
