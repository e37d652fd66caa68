// libcudart: cudaMallocAsync. Each device has one pool, whose handle is the device, counted from 1.
// A pool keeps what is freed until it is trimmed, which is how PyTorch sets it up, and it never fragments.

#include <algorithm>
#include <bit>

#include "device_memory.hpp"
#include "process.hpp"
#include "runtime.hpp"

using namespace simulated_gpu;

namespace {

constexpr std::size_t pool_growth = 32 * mebibyte;
constexpr std::size_t pool_alignment = 512;

int device_of(cudaMemPool_t pool) { return static_cast<int>(std::bit_cast<std::intptr_t>(pool) - 1); }

}  // namespace

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  *pool = std::bit_cast<cudaMemPool_t>(std::intptr_t{device} + 1);
  return is_device(device) ? cudaSuccess : fail(cudaErrorInvalidDevice);
}

cudaError_t cudaMallocAsync(void** pointer, std::size_t bytes, cudaStream_t /*stream*/) {
  *pointer = nullptr;
  if (const auto error = use_context(); error != cudaSuccess || bytes == 0) return error;
  bytes = round_up(bytes, pool_alignment);
  const LockedProcess process;
  Pool& pool = process->pools[current_device()];
  if (const std::size_t needed = round_up(pool.used + bytes, pool_growth); needed > pool.reserved) {
    if (!process->take(current_device(), needed - pool.reserved)) return fail(cudaErrorMemoryAllocation);
    pool.reserved = needed;
    pool.most_reserved = std::max(pool.most_reserved, needed);
  }
  const auto address = reserve_addresses(bytes);
  if (!address) return fail(cudaErrorMemoryAllocation);
  pool.used += bytes;
  pool.most_used = std::max(pool.most_used, pool.used);
  process->blocks[*address] = {Block::Kind::pooled, current_device(), bytes};
  *pointer = std::bit_cast<void*>(*address);
  return cudaSuccess;
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t /*stream*/) {
  if (pointer == nullptr || LockedProcess()->free(std::bit_cast<Address>(pointer))) return cudaSuccess;
  return fail(cudaErrorInvalidValue);
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t handle, std::size_t bytes_to_keep) {
  const LockedProcess process;
  Pool& pool = process->pools[device_of(handle)];
  if (const std::size_t kept = round_up(std::max(pool.used, bytes_to_keep), pool_growth); kept < pool.reserved) {
    process->give_back(device_of(handle), pool.reserved - kept);
    pool.reserved = kept;
  }
  return cudaSuccess;
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t handle, cudaMemPoolAttr attribute, void* value) {
  const Pool pool = LockedProcess()->pools[device_of(handle)];
  auto& bytes = *static_cast<std::uint64_t*>(value);
  switch (attribute) {
    case cudaMemPoolAttrUsedMemCurrent: bytes = pool.used; break;
    case cudaMemPoolAttrUsedMemHigh: bytes = pool.most_used; break;
    case cudaMemPoolAttrReservedMemCurrent: bytes = pool.reserved; break;
    case cudaMemPoolAttrReservedMemHigh: bytes = pool.most_reserved; break;
    default: return fail(cudaErrorInvalidValue);
  }
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t handle, cudaMemPoolAttr attribute, void* /*value*/) {
  const LockedProcess process;
  Pool& pool = process->pools[device_of(handle)];
  if (attribute == cudaMemPoolAttrUsedMemHigh) pool.most_used = pool.used;
  if (attribute == cudaMemPoolAttrReservedMemHigh) pool.most_reserved = pool.reserved;
  return cudaSuccess;
}
