// What this process holds on the cards. It lives in libcuda.so.1, which libcudart links to, so both see the same.

#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "cards.hpp"
#include "ledger.hpp"

namespace simulated_gpu {

using Address = std::uintptr_t;

constexpr std::size_t mebibyte = 1 << 20;
constexpr std::size_t device_page = 2 * mebibyte;

constexpr std::size_t round_up(std::size_t bytes, std::size_t unit) { return (bytes + unit - 1) / unit * unit; }

struct Block {
  enum class Kind : std::uint8_t { plain, pooled, mapped, pinned };
  Kind kind = Kind::plain;
  int device = 0;
  std::size_t bytes = 0;
  /// For a mapped block, the handle of its physical memory.
  std::uint64_t handle = 0;
};

/// Memory from cuMemCreate. It is freed when its handle has been released and nothing maps it.
struct PhysicalMemory {
  int device = 0;
  std::size_t bytes = 0;
  int references = 1;
};

/// A device's pool for cudaMallocAsync.
struct Pool {
  std::size_t used = 0;
  std::size_t reserved = 0;
  std::size_t most_used = 0;
  std::size_t most_reserved = 0;
};

class Process {
 public:
  /// Returns false if the card has no room for the context.
  bool make_context(int device);
  [[nodiscard]] bool has_context(int device) const { return held_.contains(device); }

  /// Counts the bytes against the card, or returns false if they do not fit.
  bool take(int device, std::size_t bytes);
  void give_back(int device, std::size_t bytes);
  std::size_t free_bytes(int device);

  std::optional<Address> allocate(int device, std::size_t bytes);
  /// Frees a plain or a pooled block. Returns false if none starts at the address.
  bool free(Address address);
  [[nodiscard]] std::optional<Block> block_around(Address address) const;

  void close_ledger() const { ledger_.close(); }

  ScenarioReader scenario;
  std::map<Address, Block> blocks;
  std::map<std::uint64_t, PhysicalMemory> physical_memory;
  std::map<int, Pool> pools;
  /// The id of the capture that each capturing stream is in.
  std::map<const void*, std::uint64_t> captures;

 private:
  bool charge(int device, std::size_t bytes);

  LedgerWriter ledger_;
  std::map<int, std::size_t> held_;
};

/// Gives one thread at a time the process's state.
class LockedProcess {
 public:
  LockedProcess();
  Process* operator->() const { return process_; }

 private:
  std::unique_lock<std::mutex> lock_;
  Process* process_;
};

/// The calling thread's device.
int& current_device();

/// cudaFree and cuMemFree, which take the scenario's `free_seconds`.
bool free_and_wait(Address address);

}  // namespace simulated_gpu
