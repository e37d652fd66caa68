#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace oomcast::probe {

/// Stirs `value` into `hash`, so that every bit of the result depends on both.
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  hash = (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93;
  return hash ^ (hash >> 32);
}

inline std::uint64_t hash_of(std::span<const std::byte> data) {
  std::uint64_t hash = mix(1, data.size());
  std::uint64_t word = 0;
  for (; data.size() >= sizeof word; data = data.subspan(sizeof word)) {
    std::memcpy(&word, data.data(), sizeof word);
    hash = mix(hash, word);
  }
  for (const std::byte rest : data) word = word << 8 | std::to_integer<std::uint64_t>(rest);
  return mix(hash, word);
}

inline std::uintptr_t address_of(const void* pointer) { return std::bit_cast<std::uintptr_t>(pointer); }

}  // namespace oomcast::probe
