// What the NVML helper process tells the watcher.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "collect/gpu/nvml_abi.hpp"
#include "data/series.hpp"

namespace oomcast::collect {

/// A string of bounded length, since messages are plain structs.
struct ShortText {
  std::array<char, nvml::text_size> characters{};

  [[nodiscard]] std::string_view view() const { return {characters.begin(), std::ranges::find(characters, '\0')}; }
};

struct GpuProcess {
  int pid = 0;
  std::optional<Bytes> used;
};

struct ComputeCapability {
  int major = 0;
  int minor = 0;
};

/// A GPU, or one MIG instance of it.
struct GpuState {
  unsigned index = 0;
  std::optional<unsigned> mig_slot;
  ShortText uuid;
  ShortText model;
  ShortText driver_version;
  std::optional<ComputeCapability> capability;
  bool lost = false;
  bool unified = false;  ///< It shares the host's memory, and so has no `used` and `free` of its own.
  std::optional<Bytes> used;
  std::optional<Bytes> free;
  std::optional<unsigned> utilization_percent;
  std::optional<unsigned> temperature_c;
  bool lists_processes = false;
  std::size_t process_count = 0;
  std::array<GpuProcess, 256> process_slots{};

  [[nodiscard]] std::span<const GpuProcess> processes() const { return std::span(process_slots).first(process_count); }
};

struct GpuFault {
  unsigned index = 0;
  EventKind kind = EventKind::gpu_xid;
  std::uint64_t xid = 0;
};

/// Every GPU has been reported once more.
struct GpuRoundEnd {
  std::chrono::steady_clock::time_point at;
};

/// NVML cannot be used. Nothing follows.
struct GpuUnavailable {
  nvml::Status status = nvml::driver_not_loaded;
};

using GpuMessage = std::variant<GpuRoundEnd, GpuState, GpuFault, GpuUnavailable>;

}  // namespace oomcast::collect
