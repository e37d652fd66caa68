#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace oomcast::probe {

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

  /// Where the neighbourhood is full, another entry is forgotten.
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
