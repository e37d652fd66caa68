// libcudart: device memory, pinned memory, and copies between them.

#include <sys/mman.h>

#include <bit>
#include <cstring>

#include "device_memory.hpp"
#include "process.hpp"
#include "runtime.hpp"

using namespace simulated_gpu;

namespace {

bool is_on_device(const void* pointer) {
  const auto block = LockedProcess()->block_around(std::bit_cast<Address>(pointer));
  return block && block->kind != Block::Kind::pinned;
}

cudaMemcpyKind direction_of(const void* to, const void* from) {
  if (is_on_device(from)) return is_on_device(to) ? cudaMemcpyDeviceToDevice : cudaMemcpyDeviceToHost;
  return is_on_device(to) ? cudaMemcpyHostToDevice : cudaMemcpyHostToHost;
}

/// Returns the size of the block, if there was one.
std::optional<std::size_t> unpin(void* pointer) {
  const LockedProcess process;
  const auto found = process->blocks.find(std::bit_cast<Address>(pointer));
  if (found == process->blocks.end() || found->second.kind != Block::Kind::pinned) return std::nullopt;
  return process->blocks.extract(found).mapped().bytes;
}

}  // namespace

cudaError_t cudaMalloc(void** pointer, std::size_t bytes) {
  if (const auto error = use_context(); error != cudaSuccess) return error;
  const auto address = LockedProcess()->allocate(current_device(), bytes);
  *pointer = std::bit_cast<void*>(address.value_or(0));
  return address ? cudaSuccess : fail(cudaErrorMemoryAllocation);
}

cudaError_t cudaFree(void* pointer) {
  if (pointer == nullptr) return use_context();
  return free_and_wait(std::bit_cast<Address>(pointer)) ? cudaSuccess : fail(cudaErrorInvalidValue);
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  if (const auto error = use_context(); error != cudaSuccess) return error;
  *free = LockedProcess()->free_bytes(current_device());
  *total = visible_cards().at(static_cast<std::size_t>(current_device())).total;
  return cudaSuccess;
}

cudaError_t cudaHostRegister(void* pointer, std::size_t bytes, unsigned /*flags*/) {
  if (const auto error = use_context(); error != cudaSuccess) return error;
  LockedProcess()->blocks[std::bit_cast<Address>(pointer)] = {Block::Kind::pinned, current_device(), bytes};
  return cudaSuccess;
}

cudaError_t cudaHostUnregister(void* pointer) { return unpin(pointer) ? cudaSuccess : fail(cudaErrorInvalidValue); }

// With a real driver, pinned memory is resident at once, and counts as RssShmem with no file behind it.
cudaError_t cudaHostAlloc(void** pointer, std::size_t bytes, unsigned flags) {
  *pointer = nullptr;
  if (const auto error = use_context(); error != cudaSuccess || bytes == 0) return error;
  void* const mapping = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return fail(cudaErrorMemoryAllocation);
  *pointer = std::memset(mapping, 0, bytes);
  return cudaHostRegister(mapping, bytes, flags);
}

cudaError_t cudaMallocHost(void** pointer, std::size_t bytes) { return cudaHostAlloc(pointer, bytes, 0); }

cudaError_t cudaFreeHost(void* pointer) {
  if (pointer == nullptr) return cudaSuccess;
  const auto bytes = unpin(pointer);
  if (!bytes) return fail(cudaErrorInvalidValue);
  ::munmap(pointer, *bytes);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* out, const void* pointer) {
  *out = {};
  if (const auto block = LockedProcess()->block_around(std::bit_cast<Address>(pointer))) {
    const bool is_pinned = block->kind == Block::Kind::pinned;
    out->type = is_pinned ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
    out->device = block->device;
    out->devicePointer = std::bit_cast<void*>(pointer);
    out->hostPointer = is_pinned ? out->devicePointer : nullptr;
  }
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind direction) {
  if (direction == cudaMemcpyDefault) direction = direction_of(to, from);
  if (direction == cudaMemcpyHostToHost) {
    std::memmove(to, from, bytes);
  } else if (direction == cudaMemcpyHostToDevice) {
    write_device(std::bit_cast<Address>(to), {static_cast<const std::byte*>(from), bytes});
  } else if (direction == cudaMemcpyDeviceToHost) {
    read_device({static_cast<std::byte*>(to), bytes}, std::bit_cast<Address>(from));
  } else if (bytes <= longest_kept_copy) {
    std::vector<std::byte> buffer(bytes);
    read_device(buffer, std::bit_cast<Address>(from));
    write_device(std::bit_cast<Address>(to), buffer);
  }
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind direction,
                            cudaStream_t /*stream*/) {
  return cudaMemcpy(to, from, bytes, direction);
}

cudaError_t cudaMemcpyPeerAsync(void* to, int /*to_device*/, const void* from, int /*from_device*/, std::size_t bytes,
                                cudaStream_t /*stream*/) {
  return cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToDevice);
}
