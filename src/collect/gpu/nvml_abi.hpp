// The part of NVML's binary interface that oomcast uses, so that it builds without NVIDIA's header.
// tests/collect/nvml_abi_test.cpp checks these layouts and constants against that header.
#pragma once

#include <cstddef>
#include <cstdint>

namespace oomcast::collect::nvml {

using Status = int;
inline constexpr Status success = 0;
inline constexpr Status not_supported = 3;
inline constexpr Status insufficient_size = 7;
inline constexpr Status driver_not_loaded = 9;
inline constexpr Status function_not_found = 13;
inline constexpr Status gpu_is_lost = 15;
inline constexpr Status reset_required = 16;
inline constexpr Status version_mismatch = 18;

using Device = struct OpaqueDevice*;
using EventSet = struct OpaqueEventSet*;

struct Memory {
  std::uint64_t total;
  std::uint64_t free;
  std::uint64_t used;  ///< Includes what the driver reserves.
};

struct MemoryV2 {
  unsigned version;
  std::uint64_t total;
  std::uint64_t reserved;
  std::uint64_t free;
  std::uint64_t used;
};
/// The size, with the version in the top byte. The header's comment says 2, which is wrong (nvidia-settings #78).
inline constexpr unsigned memory_v2_version = sizeof(MemoryV2) | 2U << 24U;

/// The first fields of an entry in a process list, which are the same in every version.
struct ProcessHead {
  unsigned pid;
  std::uint64_t used;
};
inline constexpr std::size_t process_v1_size = 16;
inline constexpr std::size_t process_v2_size = 24;
/// Drivers 535.43 to 535.86 write longer entries under the same symbol (nvitop #79).
inline constexpr std::size_t process_535_size = 32;
inline constexpr std::uint64_t value_not_available = UINT64_MAX;

struct Utilization {
  unsigned gpu;
  unsigned memory;
};

struct EventData {
  Device device;
  std::uint64_t type;
  std::uint64_t data;
  unsigned gpu_instance;
  unsigned compute_instance;
};
inline constexpr std::uint64_t event_uncorrected_ecc = 0x2;
inline constexpr std::uint64_t event_xid = 0x8;

inline constexpr int temperature_gpu = 0;
inline constexpr unsigned mig_enabled = 1;
inline constexpr std::size_t text_size = 96;  ///< The buffer size for a UUID or a name.

}  // namespace oomcast::collect::nvml
