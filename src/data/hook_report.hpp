// What the Python hook inside one of the job's processes says.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/finding.hpp"
#include "data/series.hpp"

namespace oomcast {

/// One framework's allocator on one GPU.
struct DeviceUsage {
  Source framework = Source::pytorch;
  unsigned index = 0;         ///< As the process numbers it.
  std::string identity;       ///< Its UUID or the start of that, or else its number among all the machine's.
  Bytes allocated;            ///< The least that was seen since the previous report.
  Bytes high;                 ///< The most.
  std::optional<Bytes> peak;  ///< Since the process began, or since it reset the figure.
  std::optional<Bytes> reserved;
  std::optional<Bytes> split;
  std::optional<Bytes> cap;
  std::optional<double> retries;
  std::optional<double> ooms;
  std::optional<Bytes> idle_private;  ///< Cached, but only for a CUDA graph or a MemPool to use.
  std::optional<double> allocations;  ///< How many there have been.
};

/// By how much memory has changed, in all, while a process was in one phase.
struct PhaseGain {
  Bytes host;
  Bytes gpu;
};

/// What each report says anew.
struct HookState {
  std::optional<std::int64_t> step;
  std::optional<std::int64_t> last_step;
  std::string phase;
  std::vector<DeviceUsage> devices;
  std::map<std::string, PhaseGain> gains;
  std::optional<Frame> generator;
  bool is_final = false;  ///< The hook has said its last, and the process is still shutting down.
};

/// Live GPU bytes by the Python stack that allocated them, outermost frame first.
using GpuSnapshot = std::map<std::vector<Frame>, Bytes>;

struct Container {
  std::string path;
  std::string type;
  std::int64_t items = 0;
  Bytes item_size;            ///< An estimate, from the newest items.
  std::size_t path_hash = 0;  ///< Tells apart paths that read the same once they are masked and cut.
};

struct FrameworkOom {
  Source framework = Source::pytorch;
  std::optional<unsigned> index;
  GpuOomFigures figures;
  std::optional<std::string> uncaught;  ///< The error's message, once it has ended the main thread.
};

/// A failed allocation of GPU memory. Whether the job goes on after it is not known yet.
struct GpuFailure {
  Seconds time{};
  int pid = 0;
  std::optional<GpuId> gpu;
  std::optional<std::int64_t> step;
  GpuOomFigures figures;
  bool is_uncaught = false;  ///< The error has ended the process's main thread.
  std::string memory_summary;
};

struct HookReport {
  int pid = 0;
  Seconds time{};
  bool wants_sample = false;  ///< A step has just ended that is worth a sample of its own.
  bool is_from_loop = false;  ///< The job has just taken a step, or asked whether to save.
  bool has_stopped = false;   ///< A callback of ours has ended the training.
  HookState state;
  std::optional<GpuSnapshot> snapshot;
  std::string memory_summary;
  std::optional<std::vector<Container>> census;
  std::optional<FrameworkOom> oom;
  std::vector<std::string> notices;  ///< What the hook cannot do.
  std::string final_output;          ///< As lines of a log: the warnings of a process that ends, and its exception.
};

using HookStates = std::map<int, HookState>;  ///< By pid.

}  // namespace oomcast
