// A stand-in for libnvidia-ml.so.1, compiled against NVIDIA's header. It is for tests and is never installed.
//
// It answers from the JSON file that $FAKE_NVML_SCENARIO names, read anew at each call:
//
//   init_status   what nvmlInit returns
//   version       the driver's
//   hang          the name of a function that never returns
//   entry_bytes   32 for the long process entries of early 535 drivers
//   free_seconds  how long each cudaFree takes
//   growth        {calls, bytes}: each listed compute process takes so many more bytes after every so many calls
//   gpus          a list of: name, uuid, total, reserved, unlisted (bytes that no listed process holds), utilization,
//                 temperature, capability ([major, minor]);
//                 compute, graphics, mps (lists of {pid, used}, with null for unknown);
//                 mig (a list of such GPUs, with null for an empty slot); supported_events, events ({type, data});
//                 status (for every call), handle_status, memory_status, memory_v2_status, list_status
//
// What processes hold through the simulated CUDA is added to each card's memory and to its `compute` list.

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <unistd.h>

#include <bit>
#include <cstring>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <span>

#include "ledger.hpp"
#include "scenario.hpp"

namespace {

using Json = nlohmann::json;
using Count = unsigned long long;

constexpr std::uintptr_t slots_per_gpu = 16;
constexpr unsigned no_instance = 0xFFFFFFFF;

struct State {
  bool initialised = false;
  Count calls = 0;
  std::map<nvmlDevice_t, Count> subscriptions;
  std::map<nvmlDevice_t, std::size_t> events_seen;
};

State& state() {
  static State only;
  return only;
}

Json scenario(const char* function) {
  Json loaded = Json::parse(std::ifstream(simulated_gpu::scenario_path()));
  while (loaded.value("hang", "") == function) ::pause();
  if (!loaded.contains("growth")) return loaded;
  const Json& growth = loaded.at("growth");
  const Count grown = ++state().calls / growth.at("calls").get<Count>() * growth.at("bytes").get<Count>();
  for (Json& gpu : loaded.at("gpus")) {
    for (Json& process : gpu.at("compute")) process.at("used") = process.at("used").get<Count>() + grown;
  }
  return loaded;
}

nvmlReturn_t status_in(const Json& object, const char* key) { return static_cast<nvmlReturn_t>(object.value(key, 0)); }

/// A handle is the GPU's index and the MIG slot, each counted from 1.
nvmlDevice_t handle_of(std::uintptr_t gpu, std::uintptr_t slot_from_1 = 0) {
  return std::bit_cast<nvmlDevice_t>((gpu + 1) * slots_per_gpu + slot_from_1);
}

/// CUDA runs on whole cards only, so a MIG instance has no entries.
std::vector<simulated_gpu::LedgerEntry> cuda_processes(nvmlDevice_t device) {
  const auto number = std::bit_cast<std::uintptr_t>(device);
  if (number % slots_per_gpu != 0) return {};
  return simulated_gpu::read_ledger(number / slots_per_gpu - 1);
}

Json list_processes(nvmlDevice_t device, const Json& gpu, const std::string& list) {
  Json processes = gpu.value(list, Json::array());
  if (list != "compute") return processes;
  for (const auto& entry : cuda_processes(device)) {
    const auto scripted =
        std::ranges::find_if(processes, [&](const Json& each) { return each.at("pid") == entry.pid; });
    if (scripted == processes.end()) {
      processes.push_back({{"pid", entry.pid}, {"used", entry.bytes}});
    } else if (Json& used = scripted->at("used"); !used.is_null()) {
      used = used.get<Count>() + entry.bytes;
    }
  }
  return processes;
}

template <typename Answer>
nvmlReturn_t ask(const char* function, nvmlDevice_t device, const Answer& answer) {
  if (!state().initialised) return NVML_ERROR_UNINITIALIZED;
  const Json gpus = scenario(function).at("gpus");
  const auto number = std::bit_cast<std::uintptr_t>(device);
  if (number / slots_per_gpu - 1 >= gpus.size()) return NVML_ERROR_INVALID_ARGUMENT;
  const Json& gpu = gpus.at(number / slots_per_gpu - 1);
  if (const auto status = status_in(gpu, "status"); status != NVML_SUCCESS) return status;
  return answer(number % slots_per_gpu == 0 ? gpu : gpu.at("mig").at(number % slots_per_gpu - 1));
}

template <typename Value>
nvmlReturn_t give(const Json& gpu, const char* key, Value* out) {
  if (!gpu.contains(key)) return NVML_ERROR_NOT_SUPPORTED;
  *out = gpu.at(key);
  return NVML_SUCCESS;
}

nvmlReturn_t copy_text(const std::string& text, std::span<char> out) {
  if (text.size() >= out.size()) return NVML_ERROR_INSUFFICIENT_SIZE;
  out[text.copy(out.data(), text.size())] = '\0';
  return NVML_SUCCESS;
}

nvmlReturn_t give_text(const char* function, nvmlDevice_t device, const char* key, std::span<char> out) {
  return ask(function, device, [&](const Json& gpu) { return copy_text(gpu.at(key), out); });
}

nvmlReturn_t read_memory(nvmlDevice_t device, const Json& gpu, nvmlMemory_v2_t& memory) {
  if (gpu.contains("mig")) return NVML_ERROR_NO_PERMISSION;
  memory.total = gpu.at("total");
  memory.reserved = gpu.value("reserved", Count());
  memory.used = simulated_gpu::scripted_bytes(gpu);
  for (const auto& entry : cuda_processes(device)) memory.used += entry.bytes;
  memory.free = memory.total - std::min(memory.total, memory.used + memory.reserved);
  return status_in(gpu, "memory_status");
}

template <typename Entry>
nvmlReturn_t give_processes(const char* function, nvmlDevice_t device, const char* list, unsigned* count, Entry* out) {
  constexpr bool has_instances = sizeof(Entry) > sizeof(nvmlProcessInfo_v1_t);
  const std::size_t stride = has_instances ? scenario(function).value("entry_bytes", sizeof(Entry)) : sizeof(Entry);
  return ask(function, device, [&](const Json& gpu) {
    if (gpu.contains("mig")) return NVML_ERROR_NO_PERMISSION;
    if (const auto status = status_in(gpu, "list_status"); status != NVML_SUCCESS) return status;
    const Json processes = list_processes(device, gpu, list);
    if (std::exchange(*count, static_cast<unsigned>(processes.size())) < processes.size())
      return NVML_ERROR_INSUFFICIENT_SIZE;
    const std::span bytes(std::bit_cast<std::byte*>(out), processes.size() * stride);
    std::ranges::fill(bytes, std::byte());
    for (std::size_t i = 0; i < processes.size(); ++i) {
      const Json& used = processes[i].at("used");
      const nvmlProcessInfo_v2_t entry{
          processes[i].at("pid"), used.is_null() ? static_cast<Count>(NVML_VALUE_NOT_AVAILABLE) : used.get<Count>(),
          no_instance, no_instance};
      std::memcpy(&bytes[i * stride], &entry, sizeof(Entry));
    }
    return NVML_SUCCESS;
  });
}

}  // namespace

nvmlReturn_t nvmlInit_v2() {
  const auto status = status_in(scenario(__func__), "init_status");
  state().initialised = status == NVML_SUCCESS;
  return status;
}

nvmlReturn_t nvmlInitWithFlags(unsigned /*flags*/) { return nvmlInit_v2(); }

// PyTorch counts cards through this name.
nvmlReturn_t nvmlInit() { return nvmlInit_v2(); }

nvmlReturn_t nvmlShutdown() { return NVML_SUCCESS; }

nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned length) {
  if (!state().initialised) return NVML_ERROR_UNINITIALIZED;
  return copy_text(scenario(__func__).value("version", ""), {version, length});
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int* major, int* minor) {
  return ask(__func__, device, [&](const Json& gpu) {
    if (!gpu.contains("capability")) return NVML_ERROR_NOT_SUPPORTED;
    *major = gpu.at("capability").at(0);
    *minor = gpu.at("capability").at(1);
    return NVML_SUCCESS;
  });
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  if (!state().initialised) return NVML_ERROR_UNINITIALIZED;
  *count = static_cast<unsigned>(scenario(__func__).at("gpus").size());
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  *device = handle_of(index);
  return ask(__func__, *device, [](const Json& gpu) { return status_in(gpu, "handle_status"); });
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char* address, nvmlDevice_t* device) {
  // The address is DOMAIN:BUS:DEVICE.FUNCTION, in hexadecimal.
  const char* colon = std::strchr(address, ':');
  if (colon == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
  const auto bus = static_cast<unsigned>(std::strtoul(colon + 1, nullptr, 16));
  return nvmlDeviceGetHandleByIndex_v2(bus - simulated_gpu::first_pci_bus, device);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned length) {
  return give_text(__func__, device, "name", {name, length});
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned length) {
  return give_text(__func__, device, "uuid", {uuid, length});
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
  return ask(__func__, device, [&](const Json& gpu) {
    nvmlMemory_v2_t full{};
    const auto status = read_memory(device, gpu, full);
    *memory = {.total = full.total, .free = full.free, .used = full.used + full.reserved};
    return status;
  });
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* memory) {
  if (memory->version != nvmlMemory_v2) return NVML_ERROR_FUNCTION_NOT_FOUND;
  return ask(__func__, device, [&](const Json& gpu) {
    return gpu.contains("memory_v2_status") ? status_in(gpu, "memory_v2_status") : read_memory(device, gpu, *memory);
  });
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* utilization) {
  return ask(__func__, device, [&](const Json& gpu) { return give(gpu, "utilization", &utilization->gpu); });
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor, unsigned* degrees) {
  if (sensor != NVML_TEMPERATURE_GPU) return NVML_ERROR_INVALID_ARGUMENT;
  return ask(__func__, device, [&](const Json& gpu) { return give(gpu, "temperature", degrees); });
}

#define PROCESS_LIST(function, list, Entry)                                                      \
  nvmlReturn_t function(nvmlDevice_t device, unsigned* count, std::add_pointer_t<Entry> infos) { \
    return give_processes(__func__, device, list, count, infos);                                 \
  }
PROCESS_LIST(nvmlDeviceGetComputeRunningProcesses, "compute", nvmlProcessInfo_v1_t)
PROCESS_LIST(nvmlDeviceGetComputeRunningProcesses_v2, "compute", nvmlProcessInfo_v2_t)
PROCESS_LIST(nvmlDeviceGetComputeRunningProcesses_v3, "compute", nvmlProcessInfo_t)
PROCESS_LIST(nvmlDeviceGetGraphicsRunningProcesses, "graphics", nvmlProcessInfo_v1_t)
PROCESS_LIST(nvmlDeviceGetGraphicsRunningProcesses_v2, "graphics", nvmlProcessInfo_v2_t)
PROCESS_LIST(nvmlDeviceGetGraphicsRunningProcesses_v3, "graphics", nvmlProcessInfo_t)
PROCESS_LIST(nvmlDeviceGetMPSComputeRunningProcesses, "mps", nvmlProcessInfo_v1_t)
PROCESS_LIST(nvmlDeviceGetMPSComputeRunningProcesses_v2, "mps", nvmlProcessInfo_v2_t)
PROCESS_LIST(nvmlDeviceGetMPSComputeRunningProcesses_v3, "mps", nvmlProcessInfo_t)

// These two are here for their names alone, by which drivers of the 535 branch are told apart.
nvmlReturn_t nvmlDeviceGetConfComputeMemSizeInfo(nvmlDevice_t /*device*/, nvmlConfComputeMemSizeInfo_t* /*info*/) {
  return NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetRunningProcessDetailList(nvmlDevice_t /*device*/, nvmlProcessDetailList_t* /*list*/) {
  return NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned* current, unsigned* pending) {
  return ask(__func__, device, [&](const Json& gpu) {
    *current = *pending = NVML_DEVICE_MIG_ENABLE;
    return gpu.contains("mig") ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
  });
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned* count) {
  return ask(__func__, device, [&](const Json& gpu) {
    *count = static_cast<unsigned>(gpu.value("mig", Json::array()).size());
    return NVML_SUCCESS;
  });
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t* instance) {
  return ask(__func__, device, [&](const Json& gpu) {
    if (index >= gpu.value("mig", Json::array()).size()) return NVML_ERROR_INVALID_ARGUMENT;
    *instance = handle_of(std::bit_cast<std::uintptr_t>(device) / slots_per_gpu - 1, index + 1);
    return gpu.at("mig").at(index).is_null() ? NVML_ERROR_NOT_FOUND : NVML_SUCCESS;
  });
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t* set) {
  *set = std::bit_cast<nvmlEventSet_t>(&state());
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetSupportedEventTypes(nvmlDevice_t device, Count* types) {
  return ask(__func__, device, [&](const Json& gpu) { return give(gpu, "supported_events", types); });
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, Count types, nvmlEventSet_t /*set*/) {
  return ask(__func__, device, [&](const Json& gpu) {
    if ((types & ~gpu.value("supported_events", Count())) != 0) return NVML_ERROR_NOT_SUPPORTED;
    state().subscriptions[device] = types;
    return NVML_SUCCESS;
  });
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t /*set*/, nvmlEventData_t* data, unsigned /*timeout_ms*/) {
  const Json gpus = scenario(__func__).at("gpus");
  for (const auto& [device, types] : state().subscriptions) {
    const Json events =
        gpus.at(std::bit_cast<std::uintptr_t>(device) / slots_per_gpu - 1).value("events", Json::array());
    for (std::size_t& seen = state().events_seen[device]; seen < events.size();) {
      const Json& event = events[seen++];
      *data = {device, event.at("type"), event.value("data", Count()), no_instance, no_instance};
      if ((data->eventType & types) != 0) return NVML_SUCCESS;
    }
  }
  return NVML_ERROR_TIMEOUT;
}
