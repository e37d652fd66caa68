// libcudart: errors, devices and kernels.

#include "runtime.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <span>
#include <utility>

#include "process.hpp"

using namespace simulated_gpu;

namespace {

struct Launch {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
  void* stream = nullptr;
};

thread_local cudaError_t last_error = cudaSuccess;
thread_local Launch next_launch;

std::pair<const char*, const char*> name_and_text(cudaError_t error) {
  switch (error) {
    case cudaSuccess: return {"cudaSuccess", "no error"};
    case cudaErrorInvalidValue: return {"cudaErrorInvalidValue", "invalid argument"};
    case cudaErrorMemoryAllocation: return {"cudaErrorMemoryAllocation", "out of memory"};
    case cudaErrorNoDevice: return {"cudaErrorNoDevice", "no CUDA-capable device is detected"};
    case cudaErrorInvalidDevice: return {"cudaErrorInvalidDevice", "invalid device ordinal"};
    default: return {"cudaErrorUnknown", "unknown error"};
  }
}

cudaUUID_t parse_uuid(std::string text) {
  cudaUUID_t uuid{};
  std::erase_if(text, [](unsigned char letter) { return std::isxdigit(letter) == 0; });
  text.resize(2 * sizeof uuid, '0');
  for (std::size_t i = 0; i < sizeof uuid; ++i) {
    uuid.bytes[i] = static_cast<char>(std::stoi(text.substr(2 * i, 2), nullptr, 16));
  }
  return uuid;
}

CUresult unsupported_driver_call() { return CUDA_ERROR_NOT_SUPPORTED; }

}  // namespace

cudaError_t simulated_gpu::fail(cudaError_t error) { return last_error = error; }

cudaError_t simulated_gpu::use_context() {
  if (visible_cards().empty()) return fail(cudaErrorNoDevice);
  return LockedProcess()->make_context(current_device()) ? cudaSuccess : fail(cudaErrorMemoryAllocation);
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }
const char* cudaGetErrorName(cudaError_t error) { return name_and_text(error).first; }
const char* cudaGetErrorString(cudaError_t error) { return name_and_text(error).second; }

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version) { return cudaRuntimeGetVersion(version); }

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned /*version*/,
                                             unsigned long long /*flags*/, cudaDriverEntryPointQueryResult* result) {
  static void* const driver = ::dlopen("libcuda.so.1", RTLD_NOW);
  *function = ::dlsym(driver, name);
  // PyTorch insists on finding many functions that it seldom calls.
  if (*function == nullptr) *function = std::bit_cast<void*>(&unsupported_driver_call);
  if (result != nullptr) *result = cudaDriverEntryPointSuccess;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = static_cast<int>(visible_cards().size());
  return *count > 0 ? cudaSuccess : fail(cudaErrorNoDevice);
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (!is_device(device)) return fail(cudaErrorInvalidDevice);
  current_device() = device;
  return use_context();
}

cudaError_t cudaDeviceSynchronize() { return use_context(); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* out, int device) {
  if (!is_device(device)) return fail(cudaErrorInvalidDevice);
  const Card& card = visible_cards().at(static_cast<std::size_t>(device));
  *out = {};
  card.name.copy(out->name, sizeof out->name - 1);
  out->uuid = parse_uuid(card.uuid);
  out->pciBusID = card.pci_bus;
  out->totalGlobalMem = card.total;
  out->major = card.capability[0];
  out->minor = card.capability[1];
  out->multiProcessorCount = device_attribute(device, cudaDevAttrMultiProcessorCount);
  out->warpSize = device_attribute(device, cudaDevAttrWarpSize);
  out->maxGridSize[0] = device_attribute(device, cudaDevAttrMaxGridDimX);
  // These are an A100's.
  out->maxGridSize[1] = out->maxGridSize[2] = 65535;
  out->maxThreadsPerBlock = out->maxThreadsDim[0] = out->maxThreadsDim[1] = 1024;
  out->maxThreadsDim[2] = 64;
  out->maxThreadsPerMultiProcessor = 2048;
  out->maxBlocksPerMultiProcessor = 32;
  out->sharedMemPerBlock = 48 << 10;
  out->sharedMemPerBlockOptin = out->sharedMemPerMultiprocessor = 163 << 10;
  out->regsPerBlock = out->regsPerMultiprocessor = 65536;
  out->l2CacheSize = 40 << 20;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  if (!is_device(device)) return fail(cudaErrorInvalidDevice);
  *value = device_attribute(device, attribute);
  return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int size, int device) {
  if (!is_device(device)) return fail(cudaErrorInvalidDevice);
  const auto bus = static_cast<unsigned>(device_attribute(device, cudaDevAttrPciBusId));
  std::snprintf(text, static_cast<std::size_t>(size), "0000:%02X:00.0", bus);
  return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int /*device*/, int /*peer*/) {
  *can = 0;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* out, const void* /*kernel*/) {
  *out = {};
  out->ptxVersion = out->binaryVersion = 80;
  out->maxThreadsPerBlock = 1024;
  out->numRegs = 32;
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* /*kernel*/, int /*threads*/,
                                                          std::size_t /*shared_bytes*/) {
  *blocks = 2;
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel, int threads,
                                                                   std::size_t shared_bytes, unsigned /*flags*/) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared_bytes);
}

// The code that nvcc generates calls these, and no public header declares them.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void** __cudaRegisterFatBinary(void* /*binary*/) {
  static void* handle = nullptr;
  return &handle;
}

extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_bytes, void* stream) {
  next_launch = {grid, block, shared_bytes, stream};
  return 0;
}

extern "C" cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_bytes, void** stream) {
  *grid = next_launch.grid;
  *block = next_launch.block;
  *shared_bytes = next_launch.shared_bytes;
  *stream = next_launch.stream;
  return cudaSuccess;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
