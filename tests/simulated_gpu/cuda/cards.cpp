#include "cards.hpp"

#include <cuda.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <utility>

#include "ledger.hpp"
#include "scenario.hpp"

namespace simulated_gpu {
namespace {

Scenario parse_scenario(const std::string& text) {
  const auto json = nlohmann::json::parse(text);
  Scenario scenario{.free_time = std::chrono::duration<double>(json.value("free_seconds", 0.0))};
  for (const auto& gpu : json.at("gpus")) {
    const std::size_t index = scenario.cards.size();
    scenario.cards.push_back({.index = index,
                              .name = gpu.at("name"),
                              .uuid = gpu.at("uuid"),
                              .pci_bus = static_cast<int>(first_pci_bus + index),
                              .capability = gpu.value("capability", std::array{8, 0}),
                              .total = gpu.at("total").get<std::size_t>() - gpu.value("reserved", std::size_t()),
                              .scripted_bytes = scripted_bytes(gpu)});
  }
  return scenario;
}

/// The list ends at the first entry that names no card.
std::vector<Card> choose_cards(const std::vector<Card>& cards, const char* wanted) {
  if (wanted == nullptr) return cards;
  std::vector<Card> chosen;
  std::istringstream list(wanted);
  for (std::string name; std::getline(list, name, ',');) {
    const auto card = std::ranges::find_if(cards, [&](const Card& each) {
      return name.starts_with("GPU-") ? each.uuid.starts_with(name) : name == std::to_string(each.index);
    });
    if (card == cards.end()) break;
    chosen.push_back(*card);
  }
  return chosen;
}

}  // namespace

const Scenario& ScenarioReader::read() {
  std::string text;
  std::getline(std::ifstream(scenario_path()), text, '\0');
  if (text != text_) {
    scenario_ = parse_scenario(text);
    text_ = std::move(text);
  }
  return scenario_;
}

const std::vector<Card>& visible_cards() {
  // Never destroyed, because PyTorch calls CUDA from destructors at exit.
  static const auto* const cards =
      new std::vector(choose_cards(ScenarioReader().read().cards, std::getenv("CUDA_VISIBLE_DEVICES")));
  return *cards;
}

bool is_device(int device) { return device >= 0 && std::cmp_less(device, visible_cards().size()); }

int device_attribute(int device, int attribute) {
  const Card& card = visible_cards().at(static_cast<std::size_t>(device));
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return card.capability[0];
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return card.capability[1];
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID: return card.pci_bus;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return 108;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return 0x7fffffff;
    case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID:
    case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED: return 0;
    // The others are limits on kernels, or say that a feature is there. Any number above zero will do.
    default: return 1024;
  }
}

}  // namespace simulated_gpu
