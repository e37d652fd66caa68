#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

namespace oomcast::probe {

/// Whether the word at `address` can be read without a fault. It changes `errno`.
inline bool is_readable(std::uintptr_t address) {
  // The kernel reads the signal set before it rejects the unknown operation, and changes nothing.
  return address != 0 && ::syscall(SYS_rt_sigprocmask, -1, address, nullptr, sizeof address) != 0 && errno == EINVAL;
}

}  // namespace oomcast::probe
