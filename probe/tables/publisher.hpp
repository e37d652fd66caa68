#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <span>

#include "probe/tables/hash.hpp"
#include "probe/wire.hpp"

namespace oomcast::probe {

/// One more than an index into `wire::Tables::sites`. 0 is no site.
using SiteId = std::uint32_t;

/// Writes the tables that the watcher reads. It takes no lock, so two threads may both write the same new stack. That
/// is harmless, because the watcher merges equal stacks.
class Publisher {
 public:
  /// `tables` must be zeroed, as must this object.
  void open(wire::Tables& tables, wire::Python support, wire::Coverage coverage) {
    tables.header = {.magic = wire::magic,
                     .words_used = 1,
                     .python = static_cast<std::uint32_t>(support),
                     .coverage = static_cast<std::uint32_t>(coverage)};
    tables_.store(&tables, std::memory_order_release);
  }

  void close() { tables_ = nullptr; }

  [[nodiscard]] bool is_open() const { return tables() != nullptr; }

  /// The record that holds `items`. 0 if `items` is empty, or if there is no room.
  template <typename Item>
  wire::Ref record(std::span<const Item> items) {
    const auto data = std::as_bytes(items);
    wire::Tables* const to = tables();
    if (data.empty() || to == nullptr) return 0;
    return known_.find_or(hash_of(data), [&]() -> wire::Ref {
      const auto words = static_cast<std::uint32_t>(1 + (data.size() + 3) / 4);
      const std::uint32_t end = reserve(to->header.words_used, words, wire::most_words);
      if (end == 0) return 0;
      to->words[end - words] = static_cast<std::uint32_t>(data.size());
      std::memcpy(&to->words[end - words + 1], data.data(), data.size());
      return end - words;
    });
  }

  SiteId site(wire::SiteKey key) {
    wire::Tables* const to = tables();
    if (to == nullptr) return 0;
    return known_.find_or(mix(0x5173, std::bit_cast<std::uint64_t>(key)), [&] {
      const SiteId id = reserve(to->header.sites_used, 1, wire::most_sites);
      if (id != 0) to->sites[id - 1].key = key;
      return id;
    });
  }

  [[nodiscard]] wire::SiteKey key_of(SiteId site) const {
    const wire::Tables* const from = tables();
    return from != nullptr ? from->sites[site - 1].key : wire::SiteKey();
  }

  void charge(SiteId site, std::int64_t bytes) {
    if (wire::Tables* const to = tables()) std::atomic_ref(to->sites[site - 1].bytes) += bytes;
  }

  void note_coverage(wire::Coverage coverage) {
    if (wire::Tables* const to = tables()) std::atomic_ref(to->header.coverage) = static_cast<std::uint32_t>(coverage);
  }

  void count_drop() {
    if (wire::Tables* const to = tables()) ++std::atomic_ref(to->header.dropped);
  }

  [[nodiscard]] std::int64_t sample_objects_until() const {
    wire::Tables* const from = tables();
    return from != nullptr ? std::atomic_ref(from->header.sample_objects_until).load(std::memory_order_relaxed) : 0;
  }

  /// Returns each of the watcher's requests only once.
  std::uint64_t take_requests() {
    wire::Tables* const from = tables();
    if (from == nullptr) return 0;
    const std::atomic_ref requests(from->header.requests);
    return requests.load(std::memory_order_relaxed) != 0 ? requests.exchange(0) : 0;
  }

  /// Replaces the smallest block. If two threads race for a slot, the watcher only misjudges how full one block is.
  void add_block(const wire::Block& block) {
    wire::Tables* const to = tables();
    if (to == nullptr) return;
    wire::Block& smallest = *std::ranges::min_element(to->blocks, {}, &wire::Block::size);
    if (smallest.size <= block.size) smallest = block;
  }

  void remove_block(std::uint64_t address) {
    if (wire::Tables* const to = tables()) {
      for (wire::Block& block : to->blocks) {
        if (block.address == address) block = {};
      }
    }
  }

 private:
  /// Each use must check for null again. If a signal handler forks, this object is zeroed while the interrupted code is
  /// still using it.
  [[nodiscard]] wire::Tables* tables() const { return tables_.load(std::memory_order_acquire); }

  /// Adds `count` to `used` and returns the sum, or 0 if that would pass `most`.
  std::uint32_t reserve(std::uint32_t& used, std::uint32_t count, std::size_t most) {
    const std::atomic_ref counter(used);
    for (std::uint32_t start = counter.load(); std::size_t{start} + count <= most;) {
      if (counter.compare_exchange_weak(start, start + count)) return start + count;
    }
    count_drop();
    return 0;
  }

  std::atomic<wire::Tables*> tables_;
  Memo<131072> known_;
};

}  // namespace oomcast::probe
