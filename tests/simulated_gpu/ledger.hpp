// What each CUDA process holds on each card, in a file beside the scenario that NVML and every process read.
//
// An entry counts only while its process has a lock on it. The kernel drops the lock when the process ends, however it
// ends, and before it is reaped.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace simulated_gpu {

struct LedgerEntry {
  std::uint32_t pid = 0;
  std::uint32_t card = 0;
  std::uint64_t bytes = 0;
};

std::string scenario_path();

/// The entries of the living processes on the card with this NVML index.
std::vector<LedgerEntry> read_ledger(std::size_t card);
std::uint64_t ledger_bytes(std::size_t card);

/// This process's entries. They last until `close` or the end of the process.
class LedgerWriter {
 public:
  /// Keeps other writers out, so that two processes cannot both take the last free bytes.
  void lock();
  void unlock() const;
  /// Needs the lock.
  void write(std::size_t card, std::uint64_t bytes);
  /// A forked child calls this, or its copy of the descriptor would keep the parent's entries alive.
  void close() const;

 private:
  int file_ = -1;
  /// The card and the place in the file of each entry.
  std::vector<std::pair<std::size_t, std::int64_t>> slots_;
};

}  // namespace simulated_gpu
