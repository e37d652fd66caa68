// The helper process, which is the only one that loads NVML.
#include <dlfcn.h>
#include <sys/prctl.h>

#include <bit>
#include <csignal>
#include <cstring>

#include "collect/gpu/gpu_driver.hpp"

namespace oomcast::collect {
namespace {

constexpr unsigned largest_pid = 4'194'304;
constexpr unsigned first_list_size = 64;
constexpr int list_attempts = 4;
constexpr std::size_t most_faults_per_poll = 64;

std::vector<nvml::ProcessHead> decode_list(std::span<const std::byte> buffer, unsigned count, std::size_t stride) {
  std::vector<nvml::ProcessHead> entries(count);
  for (std::size_t i = 0; i < count; ++i) std::memcpy(&entries[i], &buffer[i * stride], sizeof entries[i]);
  return entries;
}

bool is_plausible(const nvml::ProcessHead& entry) { return entry.pid > 0 && entry.pid <= largest_pid; }

/// A process that both computes and draws is in two lists, with the same memory in each.
void merge(const nvml::ProcessHead& entry, GpuState& state) {
  const auto pid = static_cast<int>(entry.pid);
  const auto place =
      static_cast<std::size_t>(std::ranges::find(state.processes(), pid, &GpuProcess::pid) - state.processes().begin());
  if (place == state.process_slots.size()) return;
  state.process_count = std::max(state.process_count, place + 1);
  GpuProcess& process = state.process_slots.at(place);
  process.pid = pid;
  if (entry.used != nvml::value_not_available)
    process.used = std::max(process.used.value_or(Bytes()), bytes(entry.used));
}

/// NVIDIA's management library, loaded at run time. Any call may block for ever if the driver hangs.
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

template <typename... Arguments>
nvml::Status NvmlLibrary::call(const std::string& symbol, Arguments... arguments) const {
  const auto function = std::bit_cast<nvml::Status (*)(Arguments...)>(::dlsym(library_, symbol.c_str()));
  return function != nullptr ? function(arguments...) : nvml::function_not_found;
}

bool NvmlLibrary::exports(const std::string& symbol) const { return ::dlsym(library_, symbol.c_str()) != nullptr; }

nvml::Status NvmlLibrary::open() {
  library_ = ::dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library_ == nullptr) return nvml::driver_not_loaded;
  unsigned count = 0;
  if (const auto status = call("nvmlInit_v2"); status != nvml::success) return status;
  if (const auto status = call("nvmlDeviceGetCount_v2", &count); status != nvml::success) return status;
  if (call("nvmlEventSetCreate", &events_) != nvml::success) events_ = nullptr;
  if (call("nvmlSystemGetDriverVersion", driver_version_.characters.data(), unsigned{nvml::text_size}) != nvml::success)
    driver_version_ = {};

  for (unsigned index = 0; index < count; ++index) {
    // A GPU that belongs to another job is counted, but gives no handle.
    nvml::Device handle = nullptr;
    if (call("nvmlDeviceGetHandleByIndex_v2", index, &handle) != nvml::success) continue;
    cards_.push_back({index, handle, read_text("nvmlDeviceGetUUID", handle), read_text("nvmlDeviceGetName", handle)});
    if (ComputeCapability capability;
        call("nvmlDeviceGetCudaComputeCapability", handle, &capability.major, &capability.minor) == nvml::success) {
      cards_.back().capability = capability;
    }
    subscribe(handle);
  }
  return nvml::success;
}

void NvmlLibrary::subscribe(nvml::Device device) const {
  // One unsupported bit would fail the whole registration.
  std::uint64_t supported = 0;
  if (events_ == nullptr || call("nvmlDeviceGetSupportedEventTypes", device, &supported) != nvml::success) return;
  const std::uint64_t wanted = supported & (nvml::event_xid | nvml::event_uncorrected_ecc);
  if (wanted != 0) call("nvmlDeviceRegisterEvents", device, wanted, events_);
}

std::vector<GpuState> NvmlLibrary::read_states() const {
  std::vector<GpuState> states;
  for (const Card& card : cards_) {
    GpuState state{.index = card.index,
                   .uuid = card.uuid,
                   .model = card.model,
                   .driver_version = driver_version_,
                   .capability = card.capability};
    if (unsigned degrees = 0;
        call("nvmlDeviceGetTemperature", card.handle, nvml::temperature_gpu, &degrees) == nvml::success) {
      state.temperature_c = degrees;
    }
    unsigned mode = 0;
    unsigned pending = 0;
    unsigned slots = 0;
    if (call("nvmlDeviceGetMigMode", card.handle, &mode, &pending) != nvml::success || mode != nvml::mig_enabled ||
        call("nvmlDeviceGetMaxMigDeviceCount", card.handle, &slots) != nvml::success) {
      read_usage(card.handle, states.emplace_back(state));
      continue;
    }
    // Instances are looked up each time, since reconfiguring a card invalidates their handles.
    for (unsigned slot = 0; slot < slots; ++slot) {
      nvml::Device instance = nullptr;
      if (call("nvmlDeviceGetMigDeviceHandleByIndex", card.handle, slot, &instance) != nvml::success) continue;
      state.mig_slot = slot;
      state.uuid = read_text("nvmlDeviceGetUUID", instance);
      state.model = read_text("nvmlDeviceGetName", instance);
      read_usage(instance, states.emplace_back(state));
    }
  }
  return states;
}

void NvmlLibrary::read_memory(nvml::Device device, GpuState& state) const {
  nvml::MemoryV2 memory{.version = nvml::memory_v2_version};
  nvml::Status status = call("nvmlDeviceGetMemoryInfo_v2", device, &memory);
  if (status != nvml::success) {
    nvml::Memory old{};
    status = call("nvmlDeviceGetMemoryInfo", device, &old);
    memory = {.total = old.total, .free = old.free, .used = old.used};
  }
  state.lost = status == nvml::gpu_is_lost || status == nvml::reset_required;
  const bool is_known = status == nvml::success && memory.total > 0;
  state.used = is_known ? std::optional(bytes(memory.used)) : std::nullopt;
  state.free = is_known ? std::optional(bytes(memory.free)) : std::nullopt;
  state.unified = !is_known && (status == nvml::success || status == nvml::not_supported);
}

/// A job's limit is what it holds plus what is free, and these come from different calls. An allocation between the
/// calls would count twice, so the processes are listed again if the free memory has changed meanwhile.
void NvmlLibrary::read_usage(nvml::Device device, GpuState& state) const {
  read_memory(device, state);
  if (state.lost) return;
  if (nvml::Utilization rates{}; call("nvmlDeviceGetUtilizationRates", device, &rates) == nvml::success) {
    state.utilization_percent = rates.gpu;
  }
  for (int attempt = 0; attempt < list_attempts; ++attempt) {
    const auto free_before = state.free;
    state.process_count = 0;
    state.process_slots = {};
    state.lists_processes = read_processes("Compute", device, state);
    read_processes("Graphics", device, state);
    read_processes("MPSCompute", device, state);
    read_memory(device, state);
    if (state.free == free_before) return;
  }
}

bool NvmlLibrary::read_processes(const std::string& list, nvml::Device device, GpuState& state) const {
  // Driver 535.98 lacks `_v3`. The name without a suffix is the oldest interface, not the newest.
  std::string symbol = "nvmlDeviceGet" + list + "RunningProcesses";
  std::size_t stride = nvml::process_v2_size;
  if (exports(symbol + "_v3")) {
    symbol += "_v3";
    const bool early_535 =
        exports("nvmlDeviceGetConfComputeMemSizeInfo") && !exports("nvmlDeviceGetRunningProcessDetailList");
    if (early_535) stride = nvml::process_535_size;
  } else if (exports(symbol + "_v2")) {
    symbol += "_v2";
  } else {
    stride = nvml::process_v1_size;
  }

  unsigned capacity = first_list_size;
  for (int attempt = 0; attempt < list_attempts; ++attempt) {
    std::vector<std::byte> buffer(capacity * nvml::process_535_size);
    unsigned count = capacity;
    const nvml::Status status = call(symbol, device, &count, buffer.data());
    if (status == nvml::insufficient_size) {
      capacity = 2 * std::max(count, capacity);  // The list may grow before the next try.
      continue;
    }
    if (status != nvml::success || count > capacity) return false;
    auto entries = decode_list(buffer, count, stride);
    // It is not known whether `_v2` has the longer entries too. Read with too short a stride, they give a pid of 0.
    if (!std::ranges::all_of(entries, is_plausible)) {
      auto longer = decode_list(buffer, count, nvml::process_535_size);
      if (std::ranges::all_of(longer, is_plausible)) entries = std::move(longer);
    }
    for (const auto& entry : entries) merge(entry, state);
    return true;
  }
  return false;
}

std::vector<GpuFault> NvmlLibrary::read_faults() const {
  std::vector<GpuFault> faults;
  for (std::size_t i = 0; i < most_faults_per_poll && events_ != nullptr; ++i) {
    nvml::EventData event{};
    if (call("nvmlEventSetWait_v2", events_, &event, 0U) != nvml::success) break;
    const auto card = std::ranges::find(cards_, event.device, &Card::handle);
    if (card == cards_.end()) continue;
    faults.push_back(
        {card->index, event.type == nvml::event_xid ? EventKind::gpu_xid : EventKind::gpu_ecc, event.data});
  }
  return faults;
}

ShortText NvmlLibrary::read_text(const std::string& symbol, nvml::Device device) const {
  ShortText text;
  return call(symbol, device, text.characters.data(), unsigned{nvml::text_size}) == nvml::success ? text : ShortText();
}

}  // namespace

void serve_nvml(Seconds period) {
  ::prctl(PR_SET_NAME, "oomcast-nvml");
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  Descriptor watcher(STDIN_FILENO);
  NvmlLibrary library;
  if (const nvml::Status status = library.open(); status != nvml::success) {
    send_message(watcher, GpuMessage(GpuUnavailable{status}));
    return;
  }
  while (watcher) {
    const auto begun = std::chrono::steady_clock::now();
    for (const GpuState& state : library.read_states()) send_message(watcher, GpuMessage(state));
    for (const GpuFault& fault : library.read_faults()) send_message(watcher, GpuMessage(fault));
    send_message(watcher, GpuMessage(GpuPollEnd{begun}));
    // Pause even after a slow poll, since the job needs the driver's lock too. The watcher never sends anything, so
    // this returns early only if the socket is closed.
    receive_message<char>(watcher, std::max<Seconds>(period / 2, period - (std::chrono::steady_clock::now() - begun)));
  }
}

}  // namespace oomcast::collect
