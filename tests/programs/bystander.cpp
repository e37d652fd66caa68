// Someone else's preloaded library, which hooks malloc and mmap too, and counts the calls that it sees.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>

namespace {

std::atomic<int> odd_calls;
constexpr std::size_t odd_size = 1234567;

}  // namespace

extern "C" {

void* __libc_malloc(std::size_t size);  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)

void* malloc(std::size_t size) noexcept {
  if (size == odd_size) ++odd_calls;
  return __libc_malloc(size);
}

void* mmap(void* address, std::size_t size, int protection, int flags, int file, off_t offset) noexcept {
  if (size == odd_size) ++odd_calls;
  return reinterpret_cast<void*>(::syscall(SYS_mmap, address, size, protection, flags, file, offset));
}

int bystander_count() { return odd_calls; }
}
