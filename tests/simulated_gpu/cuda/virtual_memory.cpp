// libcuda: addresses and physical memory that are managed apart, as PyTorch's expandable segments do it.

#include <cuda.h>

#include "device_memory.hpp"
#include "handles.hpp"
#include "process.hpp"

using namespace simulated_gpu;

namespace {

CUresult drop_reference(const LockedProcess& process, std::uint64_t handle) {
  const auto found = process->physical_memory.find(handle);
  if (found == process->physical_memory.end()) return CUDA_ERROR_INVALID_VALUE;
  if (--found->second.references == 0) {
    process->give_back(found->second.device, found->second.bytes);
    process->physical_memory.erase(found);
  }
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuMemGetAllocationGranularity(std::size_t* bytes, const CUmemAllocationProp* /*properties*/,
                                       CUmemAllocationGranularity_flags /*option*/) {
  *bytes = device_page;
  return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr* address, std::size_t bytes, std::size_t /*alignment*/, CUdeviceptr /*hint*/,
                             unsigned long long /*flags*/) {
  const auto range = reserve_addresses(bytes);
  *address = range.value_or(0);
  return range ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemAddressFree(CUdeviceptr address, std::size_t bytes) {
  release_addresses(address, bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, std::size_t bytes, const CUmemAllocationProp* properties,
                     unsigned long long /*flags*/) {
  const int device = properties->location.id;
  if (!is_device(device)) return CUDA_ERROR_INVALID_DEVICE;
  if (bytes == 0 || bytes % device_page != 0) return CUDA_ERROR_INVALID_VALUE;
  const LockedProcess process;
  if (!process->take(device, bytes)) return CUDA_ERROR_OUT_OF_MEMORY;
  *handle = new_handle<CUmemGenericAllocationHandle>();
  process->physical_memory[*handle] = {device, bytes};
  return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) { return drop_reference(LockedProcess(), handle); }

CUresult cuMemMap(CUdeviceptr address, std::size_t bytes, std::size_t /*offset*/, CUmemGenericAllocationHandle handle,
                  unsigned long long /*flags*/) {
  const LockedProcess process;
  const auto found = process->physical_memory.find(handle);
  if (found == process->physical_memory.end() || process->block_around(address)) return CUDA_ERROR_INVALID_VALUE;
  ++found->second.references;
  process->blocks[address] = {Block::Kind::mapped, found->second.device, bytes, handle};
  return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr address, std::size_t bytes) {
  const LockedProcess process;
  auto block = process->blocks.lower_bound(address);
  while (block != process->blocks.end() && block->first < address + bytes) {
    if (const auto status = drop_reference(process, block->second.handle); status != CUDA_SUCCESS) return status;
    block = process->blocks.erase(block);
  }
  return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr address, std::size_t /*bytes*/, const CUmemAccessDesc* /*access*/,
                        std::size_t /*count*/) {
  return LockedProcess()->block_around(address) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
