#pragma once

#include <cstddef>
#include <functional>

namespace oomcast::training {

/// How to run a long computation.
struct Execution {
  std::size_t threads = 1;
  /// Gets the share that is done, always on the caller's thread. May be empty.
  std::function<void(double)> progress;
};

/// How many processors this process may use.
std::size_t usable_processors();

/// Calls `work` for each number below `count`, on several threads that include the caller's. An exception in any thread
/// is rethrown here.
void in_parallel(std::size_t count, const Execution& execution, const std::function<void(std::size_t)>& work);

}  // namespace oomcast::training
