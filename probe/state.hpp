// All that the probe remembers about allocations. Both structs are valid when zeroed, so neither needs code to run
// before the first malloc.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>

#include "probe/sampler.hpp"
#include "probe/tables/hash.hpp"
#include "probe/tables/live_table.hpp"
#include "probe/tables/publisher.hpp"

namespace oomcast::probe {

struct RecentSample {
  std::atomic<std::uintptr_t> key;
  std::atomic<std::int64_t> time_ms;
};

/// The kernel zeroes this in a forked child, however it was forked, so a child neither counts what it inherited nor
/// writes to its parent's tables. That takes whole pages, of the largest size that Linux uses.
struct alignas(65536) ProcessState {
  LiveTable live;
  Publisher publisher;
  Memo<512> modules;
  Memo<8192> python_frames;
  std::atomic<unsigned> thinnings;  ///< How many times the sampling interval is currently doubled.
  std::atomic<bool> is_thinning;
  std::uint64_t salt = 0;  ///< Gives forked siblings different random numbers.
  std::atomic<std::uint32_t> threads_seen;
  std::atomic<std::int64_t> latest_thread_start_ms;
  std::array<RecentSample, 32> recent;
  std::atomic<std::uint32_t> recent_count;
  std::atomic<int> python_walkers;
  pthread_mutex_t shell_mutex{};  ///< For `system` and `popen`. It is here so that a forked child finds it unlocked.
};

/// This is kept small, since its space is taken from the stack of every thread.
struct ThreadState {
  Sampler sampler;
  std::int64_t started_ms = 0;  ///< When it first allocated. 0 for the first thread.
  bool is_taking_stack = false;
  bool is_resolving = false;
};

[[gnu::visibility("hidden")]] inline constinit ProcessState process;
[[gnu::visibility("hidden"), gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadState thread;

/// Under a seccomp filter of the job's own, the probe makes no system call. Forked children inherit this.
[[gnu::visibility("hidden")]] inline constinit std::atomic<bool> is_confined;

[[gnu::visibility("hidden")]] inline constinit std::atomic<wire::Coverage> malloc_coverage;

/// The job must find `errno` as the real function left it.
class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

}  // namespace oomcast::probe
