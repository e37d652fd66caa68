#pragma once

#include <string>
#include <vector>

#include "collect/gpu/messages.hpp"

namespace oomcast::collect {

/// NVIDIA's management library, loaded at run time. Any call may block for ever in a wedged driver, so this is used
/// only in the helper process.
class NvmlLibrary {
 public:
  /// Loads and initialises the library, and finds the GPUs.
  nvml::Status open();

  /// Each GPU, or each of its MIG instances.
  [[nodiscard]] std::vector<GpuState> read_states() const;

  /// The Xid and uncorrected ECC errors since the last call.
  [[nodiscard]] std::vector<GpuFault> read_faults() const;

 private:
  struct Card {
    unsigned index = 0;
    nvml::Device handle = nullptr;
    ShortText uuid;
    ShortText model;
    std::optional<ComputeCapability> capability;
  };

  template <typename... Arguments>
  nvml::Status call(const std::string& symbol, Arguments... arguments) const;
  [[nodiscard]] bool exports(const std::string& symbol) const;

  [[nodiscard]] ShortText read_text(const std::string& symbol, nvml::Device device) const;
  void read_memory(nvml::Device device, GpuState& state) const;
  void read_usage(nvml::Device device, GpuState& state) const;
  bool read_processes(const std::string& list, nvml::Device device, GpuState& state) const;
  void subscribe(nvml::Device device) const;

  void* library_ = nullptr;
  nvml::EventSet events_ = nullptr;
  ShortText driver_version_;
  std::vector<Card> cards_;
};

}  // namespace oomcast::collect
