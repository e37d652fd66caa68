// The scenario's cards, as CUDA shows them to this process.

#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

namespace simulated_gpu {

struct Card {
  /// NVML's index, which CUDA_VISIBLE_DEVICES does not change.
  std::size_t index = 0;
  std::string name;
  std::string uuid;
  int pci_bus = 0;
  std::array<int, 2> capability{};
  /// NVML's total, less what is reserved.
  std::size_t total = 0;
  std::size_t scripted_bytes = 0;
};

struct Scenario {
  std::vector<Card> cards;
  std::chrono::duration<double> free_time{};
};

/// Reads the scenario at each call, and parses it only if it has changed.
class ScenarioReader {
 public:
  const Scenario& read();

 private:
  std::string text_;
  Scenario scenario_;
};

/// The cards that CUDA_VISIBLE_DEVICES leaves, in CUDA's order. They are chosen once, as a real driver chooses them.
const std::vector<Card>& visible_cards();
bool is_device(int device);

/// A cudaDeviceAttr or a CUdevice_attribute, which are numbered alike.
int device_attribute(int device, int attribute);

}  // namespace simulated_gpu
