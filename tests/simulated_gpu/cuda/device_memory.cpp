#include "device_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <system_error>

namespace simulated_gpu {
namespace {

/// The contents are in a sparse file with no name, which is never mapped.
int contents_file() {
  static const int file = ::open(P_tmpdir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  return file;
}

/// ext4 has no file as long as the address space, and one process's mappings lie within far less than these 8 TiB.
off_t offset_of(std::uintptr_t address) { return static_cast<off_t>(address % (1ULL << 43)); }

void check_transfer(ssize_t result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "simulated device memory in " P_tmpdir);
}

}  // namespace

std::optional<std::uintptr_t> reserve_addresses(std::size_t bytes) {
  const long address = ::syscall(SYS_mmap, nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return address == -1 ? std::nullopt : std::optional(static_cast<std::uintptr_t>(address));
}

void release_addresses(std::uintptr_t address, std::size_t bytes) {
  ::fallocate(contents_file(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset_of(address),
              static_cast<off_t>(bytes));
  ::syscall(SYS_munmap, address, bytes);
}

void write_device(std::uintptr_t to, std::span<const std::byte> from) {
  if (from.size() > longest_kept_copy) return;
  check_transfer(::pwrite(contents_file(), from.data(), from.size(), offset_of(to)));
}

void read_device(std::span<std::byte> to, std::uintptr_t from) {
  // A real copy makes all of its destination resident.
  std::memset(to.data(), 0, to.size());
  if (to.size() > longest_kept_copy) return;
  check_transfer(::pread(contents_file(), to.data(), to.size(), offset_of(from)));
}

}  // namespace simulated_gpu
