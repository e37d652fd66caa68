// The kernel's clocks that the standard library lacks, and a budget of CPU time.
#pragma once

#include <algorithm>
#include <ctime>
#include <functional>
#include <utility>

#include "base/units.hpp"

namespace oomcast::collect {

inline Seconds read_clock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

inline Seconds thread_cpu_time() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }
inline Seconds process_cpu_time() { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

/// This clock keeps running during a suspend, and is the same in every process.
inline Seconds time_since_boot() { return read_clock(CLOCK_BOOTTIME); }

/// Limits expensive work to a share of one core. The cost of a piece of work is known only afterwards, so the credit
/// can become negative. No more work is done until it has recovered.
class CpuBudget {
 public:
  explicit CpuBudget(std::function<Seconds()> cpu_clock = thread_cpu_time) : cpu_clock_(std::move(cpu_clock)) {}

  /// A budget that allows no work.
  static CpuBudget spent() {
    CpuBudget budget;
    budget.credit_ = -1s;
    return budget;
  }

  /// Adds `share` of `elapsed` to the credit. At most one second's share is saved up, so that no sample takes long.
  void earn(Seconds elapsed, double share) {
    credit_ = std::min(credit_ + elapsed * share, std::max<Seconds>(elapsed, 1s) * share);
  }

  /// Does `work` and returns true, unless the credit is negative.
  template <typename Work>
  bool spend(const Work& work) {
    if (credit_ < 0s) return false;
    const Seconds before = cpu_clock_();
    work();
    credit_ -= cpu_clock_() - before;
    return true;
  }

 private:
  std::function<Seconds()> cpu_clock_;
  Seconds credit_{};
};

}  // namespace oomcast::collect
