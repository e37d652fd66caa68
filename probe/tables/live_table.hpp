#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "probe/tables/hash.hpp"

namespace oomcast::probe {

/// A sampled allocation that is still live. All zero is no sample.
struct Sample {
  std::uint64_t site : 16 = 0;
  std::uint64_t bytes : 48 = 0;  ///< How many live bytes it stands for.

  explicit operator bool() const { return site != 0; }
};

/// The sampled addresses, exactly, in bounded memory and without a lock. Zeroed memory is an empty table.
///
/// Every free calls `may_hold`, which reads one byte: a count of the samples near that address. Neighbouring blocks
/// share that byte, so it is nearly always in the CPU's cache. In the table itself, a key is in one of two buckets, so
/// removal leaves no tombstone. A thread takes a slot by swapping its key in, and the thread that swaps the sample out
/// frees the slot.
class LiveTable {
 public:
  static constexpr std::size_t capacity = 65536;

  [[nodiscard]] bool may_hold(std::uintptr_t key) const {
    return nearby_[region_of(key)].load(std::memory_order_relaxed) != 0;
  }

  /// Returns false if there is no room. `key` must not be 0.
  bool put(std::uintptr_t key, Sample sample) {
    const auto buckets = buckets_of(key);
    // Filling both buckets from the front keeps them level.
    for (std::size_t i = 0; i < 2 * bucket_size; ++i) {
      Slot& slot = buckets[i % 2][i / 2];
      std::uintptr_t empty = 0;
      if (slot.key.load(std::memory_order_relaxed) != 0 || !slot.key.compare_exchange_strong(empty, key)) continue;
      count(key, +1);
      slot.sample.store(sample);
      return true;
    }
    return false;
  }

  /// Removes the sample for `key`, and returns it if there was one.
  Sample take(std::uintptr_t key) {
    for (const auto bucket : buckets_of(key)) {
      for (Slot& slot : bucket) {
        if (slot.key.load(std::memory_order_relaxed) != key) continue;
        if (const Sample sample = slot.sample.exchange({})) {
          vacate(slot);
          return sample;
        }
      }
    }
    return {};
  }

  /// Replaces the sample for `key` with `revised(sample)`, which must not be empty, and then calls `changed(before,
  /// after)`. Unlike `take` and `put`, it is safe while the block's owner may be freeing it.
  template <typename Revised, typename Changed>
  void revise(std::uintptr_t key, const Revised& revised, const Changed& changed) {
    for (const auto bucket : buckets_of(key)) {
      for (Slot& slot : bucket) {
        Sample before = slot.sample.load();
        if (!before || slot.key.load() != key) continue;
        if (const Sample after = revised(before); slot.sample.compare_exchange_strong(before, after))
          changed(before, after);
      }
    }
  }

  /// Replaces each sample with `revised(key, sample)`, which may be empty, and then calls `changed(before, after)`.
  template <typename Revised, typename Changed>
  void revise(const Revised& revised, const Changed& changed) {
    for (Slot& slot : slots_) {
      Sample before = slot.sample.load();
      if (!before) continue;
      const Sample after = revised(slot.key.load(), before);
      if (!slot.sample.compare_exchange_strong(before, after)) continue;
      if (!after) vacate(slot);
      changed(before, after);
    }
  }

  [[nodiscard]] std::size_t size() const { return size_.load(std::memory_order_relaxed); }

 private:
  struct Slot {
    std::atomic<std::uintptr_t> key;
    std::atomic<Sample> sample{Sample()};
  };

  static constexpr std::size_t bucket_size = 8;
  static constexpr std::size_t regions = 262144;
  static constexpr int region_bits = 9;

  static std::size_t region_of(std::uintptr_t key) { return (key >> region_bits) % regions; }

  std::array<std::span<Slot>, 2> buckets_of(std::uintptr_t key) {
    const auto bucket = [this](std::uint64_t hash) {
      return std::span(slots_).subspan(hash % (capacity / bucket_size) * bucket_size, bucket_size);
    };
    const std::uint64_t hash = mix(0, key);
    return {bucket(hash), bucket(hash >> 32)};
  }

  void vacate(Slot& slot) { count(slot.key.exchange(0), -1); }

  /// A count that reaches its maximum stays there. That costs extra lookups, but loses no sample.
  void count(std::uintptr_t key, int change) {
    size_ += static_cast<std::size_t>(change);
    auto& counter = nearby_[region_of(key)];
    std::uint8_t seen = counter.load();
    while (seen != UINT8_MAX && !counter.compare_exchange_weak(seen, static_cast<std::uint8_t>(seen + change))) {
    }
  }

  std::array<std::atomic<std::uint8_t>, regions> nearby_{};
  std::array<Slot, capacity> slots_{};
  std::atomic<std::size_t> size_;
};

}  // namespace oomcast::probe
