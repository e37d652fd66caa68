// Device addresses and their contents. As with a real card, the host cannot read them, they add nothing to its
// resident memory, and libc's mmap is not called for them.

#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace simulated_gpu {

std::optional<std::uintptr_t> reserve_addresses(std::size_t bytes);
void release_addresses(std::uintptr_t address, std::size_t bytes);

/// Longer copies to a device are dropped, and read back as zeros, so that a card of any size is cheap.
constexpr std::size_t longest_kept_copy = 256 << 10;

void write_device(std::uintptr_t to, std::span<const std::byte> from);
void read_device(std::span<std::byte> to, std::uintptr_t from);

}  // namespace simulated_gpu
