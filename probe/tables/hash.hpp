#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace oomcast::probe {

/// Mixes `value` into `hash`, so that every bit of the result depends on both.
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

/// Remembers a 24-bit value for a hash. An entry is one word, with 40 bits of the hash beside the value, so threads and
/// signal handlers share the memo without a lock. Zero is "not known", and zeroed memory is an empty memo.
template <std::size_t Size>
class Memo {
 public:
  [[nodiscard]] std::uint32_t find(std::uint64_t hash) const {
    for (std::size_t i = 0; i < reach; ++i) {
      const std::uint64_t entry = entries_[(hash + i) % Size].load(std::memory_order_acquire);
      if (entry == 0 || same_hash(entry, hash)) return static_cast<std::uint32_t>(entry & value_mask);
    }
    return 0;
  }

  /// If all slots within reach are taken, this overwrites another entry.
  void keep(std::uint64_t hash, std::uint32_t value) {
    std::size_t place = hash % Size;
    for (std::size_t i = 0; i < reach; ++i) {
      const std::uint64_t entry = entries_[(hash + i) % Size].load(std::memory_order_relaxed);
      if (entry != 0 && !same_hash(entry, hash)) continue;
      place = (hash + i) % Size;
      break;
    }
    entries_[place].store((hash & ~value_mask) | value, std::memory_order_release);
  }

  template <typename Make>
  std::uint32_t find_or(std::uint64_t hash, const Make& make) {
    if (const std::uint32_t known = find(hash)) return known;
    const std::uint32_t value = make();
    if (value != 0) keep(hash, value);
    return value;
  }

 private:
  static constexpr std::size_t reach = 8;
  static constexpr std::uint64_t value_mask = (1U << 24U) - 1;

  static bool same_hash(std::uint64_t entry, std::uint64_t hash) { return (entry ^ hash) <= value_mask; }

  std::array<std::atomic<std::uint64_t>, Size> entries_{};
};

}  // namespace oomcast::probe
