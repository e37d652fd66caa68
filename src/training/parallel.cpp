#include "training/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace oomcast::training {

std::size_t usable_processors() {
  cpu_set_t allowed;
  return ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? static_cast<std::size_t>(CPU_COUNT(&allowed)) : 1;
}

void in_parallel(std::size_t count, const Execution& execution, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_work = [&](bool reports_progress) {
    for (std::size_t number = next++; number < count; number = next++) {
      work(number);
      if (reports_progress) execution.progress(static_cast<double>(number + 1) / static_cast<double>(count));
    }
  };
  std::vector<std::future<void>> workers;
  for (std::size_t i = 1; i < std::min(count, execution.threads); ++i)
    workers.push_back(std::async(std::launch::async, take_work, false));
  take_work(execution.progress != nullptr);
  for (auto& worker : workers) worker.get();
}

}  // namespace oomcast::training
