// The kernel's clocks that the standard library lacks.
#pragma once

#include <ctime>

#include "core/units.hpp"

namespace oomcast::collect {

inline Seconds read_clock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

inline Seconds thread_cpu_time() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }
inline Seconds process_cpu_time() { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

/// It goes on through a suspend, and means the same to every process.
inline Seconds time_since_boot() { return read_clock(CLOCK_BOOTTIME); }

}  // namespace oomcast::collect
