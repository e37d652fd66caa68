#include "ledger.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace simulated_gpu {
namespace {

constexpr std::int64_t entry_size = sizeof(LedgerEntry);
/// This slot holds no entry. Its lock is the one that writers take in turn.
constexpr std::int64_t writers_slot = 0;

std::string ledger_path() { return scenario_path() + ".ledger"; }

/// These locks belong to the open file, so a process can read the ledger through another descriptor and keep its own.
short lock_slot(int file, int command, short type, std::int64_t slot) {
  struct flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = slot * entry_size, .l_len = entry_size};
  while (::fcntl(file, command, &range) != 0) {
    if (errno != EINTR) throw std::system_error(errno, std::generic_category(), ledger_path());
  }
  return range.l_type;
}

bool is_locked(int file, std::int64_t slot) { return lock_slot(file, F_OFD_GETLK, F_WRLCK, slot) != F_UNLCK; }

}  // namespace

std::string scenario_path() {
  const char* path = std::getenv("FAKE_NVML_SCENARIO");
  return path != nullptr ? path : "";
}

std::vector<LedgerEntry> read_ledger(std::size_t card) {
  std::vector<LedgerEntry> entries;
  const int file = ::open(ledger_path().c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return entries;
  const std::int64_t slots = ::lseek(file, 0, SEEK_END) / entry_size;
  for (std::int64_t slot = writers_slot + 1; slot < slots; ++slot) {
    LedgerEntry entry;
    if (is_locked(file, slot) && ::pread(file, &entry, sizeof entry, slot * entry_size) > 0 && entry.card == card) {
      entries.push_back(entry);
    }
  }
  ::close(file);
  return entries;
}

std::uint64_t ledger_bytes(std::size_t card) {
  std::uint64_t sum = 0;
  for (const LedgerEntry& entry : read_ledger(card)) sum += entry.bytes;
  return sum;
}

void LedgerWriter::lock() {
  if (file_ < 0) file_ = ::open(ledger_path().c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644);
  lock_slot(file_, F_OFD_SETLKW, F_WRLCK, writers_slot);
}

void LedgerWriter::unlock() const { lock_slot(file_, F_OFD_SETLK, F_UNLCK, writers_slot); }

void LedgerWriter::write(std::size_t card, std::uint64_t bytes) {
  using Slot = decltype(slots_)::value_type;
  const auto known = std::ranges::find(slots_, card, &Slot::first);
  const bool is_new = known == slots_.end();
  std::int64_t slot = is_new ? writers_slot + 1 : known->second;
  while (is_new && (is_locked(file_, slot) || std::ranges::count(slots_, slot, &Slot::second) > 0)) ++slot;

  const LedgerEntry entry{static_cast<std::uint32_t>(::getpid()), static_cast<std::uint32_t>(card), bytes};
  if (::pwrite(file_, &entry, sizeof entry, slot * entry_size) < 0) {
    throw std::system_error(errno, std::generic_category(), ledger_path());
  }
  if (!is_new) return;
  // The lock comes last, so that no reader takes what an ended process left in the slot for a living entry.
  lock_slot(file_, F_OFD_SETLK, F_WRLCK, slot);
  slots_.emplace_back(card, slot);
}

void LedgerWriter::close() const { ::close(file_); }

}  // namespace simulated_gpu
