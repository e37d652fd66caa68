// libcuda: devices, contexts and plain allocations. A context's handle is its device, counted from 1.

#include <cuda.h>

#include <bit>

#include "process.hpp"

using namespace simulated_gpu;

CUresult cuInit(unsigned /*flags*/) { return visible_cards().empty() ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS; }

CUresult cuDriverGetVersion(int* version) {
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  *text = error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "the simulated GPU refused the call";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = static_cast<int>(visible_cards().size());
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return is_device(ordinal) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  if (!is_device(device)) return CUDA_ERROR_INVALID_DEVICE;
  *value = device_attribute(device, attribute);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  if (!is_device(device)) return CUDA_ERROR_INVALID_DEVICE;
  *context = std::bit_cast<CUcontext>(std::intptr_t{device} + 1);
  return LockedProcess()->make_context(device) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  *flags = 0;
  *active = LockedProcess()->has_context(device) ? 1 : 0;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  if (context != nullptr) current_device() = static_cast<int>(std::bit_cast<std::intptr_t>(context) - 1);
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  const int device = current_device();
  *context = LockedProcess()->has_context(device) ? std::bit_cast<CUcontext>(std::intptr_t{device} + 1) : nullptr;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  *device = current_device();
  return LockedProcess()->has_context(*device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
  const LockedProcess process;
  if (!process->has_context(current_device())) return CUDA_ERROR_INVALID_CONTEXT;
  *free = process->free_bytes(current_device());
  *total = visible_cards().at(static_cast<std::size_t>(current_device())).total;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  const LockedProcess process;
  if (!process->has_context(current_device())) return CUDA_ERROR_INVALID_CONTEXT;
  const auto block = process->allocate(current_device(), bytes);
  *address = block.value_or(0);
  return block ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree(CUdeviceptr address) { return free_and_wait(address) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }
