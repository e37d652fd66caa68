// What is measured: series and their samples, gauges, processes and events.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.hpp"
#include "base/translator.hpp"
#include "base/units.hpp"
#include "data/advice.hpp"
#include "data/gpu_oom.hpp"

namespace oomcast {

enum class Kind : std::uint8_t { host, gpu };
template <>
inline constexpr auto names<Kind> = name_list("host", "gpu");

/// A GPU, or one MIG instance of it.
struct GpuId {
  unsigned index = 0;
  std::optional<unsigned> mig_slot;

  /// `gpu0` or `gpu0.mig2`.
  [[nodiscard]] std::string name() const;

  /// `GPU 0` or `GPU 0.mig2`.
  [[nodiscard]] std::string title() const;

  friend auto operator<=>(const GpuId&, const GpuId&) = default;
};

enum class SeriesType : std::uint8_t {
  gpu,
  gpu_outside,    ///< What the job holds on a GPU beside its framework's pool.
  gpu_split,      ///< Free blocks in the framework's pool that the allocator cannot use.
  address_space,  ///< The largest process's address space, under `ulimit -v`.
  job,            ///< The host memory of all the job's processes.
  shm,            ///< The job's files in /dev/shm.
};

template <>
inline constexpr auto names<SeriesType> = name_list("gpu", "outside", "split", "address-space", "job", "shm");

/// Which memory a series measures. The default value is the job's host memory.
struct SeriesId {
  SeriesType type = SeriesType::job;
  GpuId gpu;               ///< Only for the GPU types.
  std::optional<int> pid;  ///< Set if the series is one process's part of a GPU.
  std::string qualifier;   ///< Distinguishes the series of a log that measure the same memory, such as `run 2`.

  static SeriesId of(GpuId gpu, std::optional<int> pid = std::nullopt) { return {SeriesType::gpu, gpu, pid}; }

  /// Reads a name that `name` has written. Only readers of files need this.
  static std::optional<SeriesId> parse(std::string_view name);

  /// The name in JSON, metrics and recordings: `job`, `gpu0`, `gpu0/1234`, `gpu0.split` or `gpu0@run 2`, for example.
  [[nodiscard]] std::string name() const;

  /// What people call this memory, such as `host memory` or `GPU 0 memory (run 2)`.
  [[nodiscard]] std::string title(Translator translator = {}) const;

  [[nodiscard]] Kind kind() const { return type <= SeriesType::gpu_split ? Kind::gpu : Kind::host; }
  [[nodiscard]] bool is_part() const { return pid.has_value(); }

  /// The series that is the sum of this part and the others on its GPU.
  [[nodiscard]] SeriesId whole() const { return {type, gpu, std::nullopt, qualifier}; }

  /// The name of that sum, or an empty string if this series is not a part.
  [[nodiscard]] std::string whole_name() const { return is_part() ? whole().name() : ""; }

  [[nodiscard]] bool is_part_of(const SeriesId& other) const { return is_part() && whole() == other; }
  [[nodiscard]] bool is_whole_gpu() const { return type == SeriesType::gpu && !is_part(); }

  /// Whether growth of this series means that the job holds more and more of a GPU, either in its framework's
  /// pool or beside it.
  [[nodiscard]] bool is_gpu_usage() const { return is_whole_gpu() || type == SeriesType::gpu_outside; }

  /// The series that findings about this one belong to. All findings about host memory belong to `job`, also when it is
  /// /dev/shm or the address space that runs out.
  [[nodiscard]] SeriesId explained_by() const { return kind() == Kind::host ? SeriesId() : *this; }

  friend auto operator<=>(const SeriesId&, const SeriesId&) = default;
};

inline const SeriesId host_memory;

/// Where a sample comes from.
enum class Source : std::uint8_t { procfs, nvml, log, pytorch, tensorflow, jax };
template <>
inline constexpr auto names<Source> = name_list("procfs", "nvml", "log", "pytorch", "tensorflow", "jax");

constexpr bool is_framework(std::optional<Source> source) { return source >= Source::pytorch; }

using Labels = std::map<std::string, std::string>;

struct Series {
  SeriesId id;
  Labels labels;
};

/// How busy a GPU is.
struct GpuActivity {
  std::optional<float> utilization_percent;
  std::optional<float> temperature_c;

  /// Stores the value of a gauge, if the gauge is one of the two above.
  void note(std::string_view gauge, double value) {
    if (gauge == "utilization_percent") utilization_percent = static_cast<float>(value);
    if (gauge == "temperature_c") temperature_c = static_cast<float>(value);
  }
};

struct Sample {
  Seconds time{};
  Bytes used;
  std::optional<Bytes> limit;        ///< How high `used` can go. It changes with what other jobs use.
  std::optional<Bytes> peak;         ///< The highest usage since the previous sample, where the source knows it.
  std::optional<std::int64_t> step;  ///< How many training steps are done.
  std::string phase;
  Source source = Source::log;
  std::optional<std::int64_t> last_step;  ///< The step at which the job plans to end.
  GpuActivity activity;
  std::optional<Bytes> others;  ///< What processes outside the job hold, if that is known and comes off `limit`.
  std::optional<std::int64_t> batches;  ///< How many batches have been evaluated, without a training step.

  [[nodiscard]] Bytes highest() const { return peak && *peak > used ? *peak : used; }
};

struct Reading {
  Series series;
  Sample sample;
};

/// A figure that is recorded but not forecast, such as `threads` of `job` or `temperature_c` of `gpu0`.
struct Gauge {
  SeriesId subject;
  std::string name;
  double value = 0;
};

/// One process's part of the job's host memory.
struct ProcessUsage {
  int pid = 0;
  std::uint64_t start_ticks = 0;  ///< Distinguishes two processes that had the same pid.
  std::string name;
  Bytes used;
};

enum class EventKind : std::uint8_t {
  oom_kill,
  gpu_xid,
  gpu_ecc,
  gpu_lost,
  gpu_unresponsive,
  gpu_oom,
  gpu_stray_context,
  gpu_left_behind,
  rescue,
  stopped
};
template <>
inline constexpr auto names<EventKind> =
    name_list("oom-kill", "gpu-xid", "gpu-ecc", "gpu-lost", "gpu-unresponsive", "gpu-oom", "gpu-stray-context",
              "gpu-left-behind", "rescue", "stopped");

/// Something that happened, as opposed to something that is forecast.
struct Event {
  Seconds time{};
  EventKind kind = EventKind::oom_kill;
  std::string detail;
  std::optional<AdviceId> advice;
  std::string memory_summary;  ///< The framework's own table, for `gpu_oom`.
  std::optional<GpuOom> gpu_oom;

  /// Whether this is something that oomcast has done to the job, in order to save it.
  [[nodiscard]] bool is_intervention() const { return kind == EventKind::rescue || kind == EventKind::stopped; }

  /// Whether the job has caught an error and continued. Such an event is recorded, but not printed or sent.
  [[nodiscard]] bool was_caught() const { return gpu_oom && gpu_oom->caught; }

  /// Whether a process has died for lack of memory.
  [[nodiscard]] bool is_fatal_oom() const {
    return kind == EventKind::oom_kill || (kind == EventKind::gpu_oom && !was_caught());
  }
};

}  // namespace oomcast
