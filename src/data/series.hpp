// What is measured: series, their samples, and the lesser figures recorded beside them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.hpp"
#include "base/units.hpp"
#include "data/advice.hpp"
#include "data/gpu_oom.hpp"
#include "data/series_id.hpp"

namespace oomcast {

enum class Source : std::uint8_t { procfs, nvml, log, pytorch, tensorflow, jax };
template <>
inline constexpr auto names<Source> = name_list("procfs", "nvml", "log", "pytorch", "tensorflow", "jax");

constexpr bool is_framework(std::optional<Source> source) { return source >= Source::pytorch; }

using Labels = std::map<std::string, std::string>;

struct Series {
  SeriesId id;
  Labels labels;
};

/// How hard a GPU works.
struct GpuActivity {
  std::optional<float> utilization_percent;
  std::optional<float> temperature_c;

  /// Takes the value of a gauge, if it is one of these.
  void note(std::string_view gauge, double value) {
    if (gauge == "utilization_percent") utilization_percent = static_cast<float>(value);
    if (gauge == "temperature_c") temperature_c = static_cast<float>(value);
  }
};

struct Sample {
  Seconds time{};
  Bytes used;
  std::optional<Bytes> limit;        ///< How high `used` can go. It moves with what the neighbours take.
  std::optional<Bytes> peak;         ///< The highest usage since the previous sample, where the source knows it.
  std::optional<std::int64_t> step;  ///< How many training steps are done.
  std::string phase;
  Source source = Source::log;
  std::optional<std::int64_t> last_step;  ///< At which the job means to end.
  GpuActivity activity;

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
  std::uint64_t start_ticks = 0;  ///< Tells apart two processes that had the same pid.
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

  /// oomcast has done this to the job, to save it.
  [[nodiscard]] bool is_our_doing() const { return kind == EventKind::rescue || kind == EventKind::stopped; }

  /// The job has caught an error and gone on. That is recorded, and is no reason to interrupt anyone.
  [[nodiscard]] bool was_caught() const { return gpu_oom && gpu_oom->caught; }

  /// A process has died for lack of memory.
  [[nodiscard]] bool is_fatal_oom() const {
    return kind == EventKind::oom_kill || (kind == EventKind::gpu_oom && !was_caught());
  }
};

}  // namespace oomcast
