// What NVML and CUDA must read alike in the scenario. fake_nvml.cpp lists its keys.

#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>

namespace simulated_gpu {

constexpr unsigned first_pci_bus = 0x10;

/// The bytes that the scenario itself says are in use on a card, apart from `reserved`.
inline std::uint64_t scripted_bytes(const nlohmann::json& gpu) {
  std::map<unsigned, std::uint64_t> by_pid;
  for (const char* list : {"compute", "graphics", "mps"}) {
    for (const nlohmann::json& process : gpu.value(list, nlohmann::json::array())) {
      if (!process.at("used").is_null()) by_pid[process.at("pid")] = process.at("used");
    }
  }
  std::uint64_t sum = gpu.value("unlisted", std::uint64_t());
  for (const auto& [pid, used] : by_pid) sum += used;
  return sum;
}

}  // namespace simulated_gpu
