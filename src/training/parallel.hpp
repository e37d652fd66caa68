#pragma once

#include <cstddef>
#include <functional>

namespace oomcast::training {

/// How long work is done.
struct Effort {
  std::size_t threads = 1;
  std::function<void(double)>
      progress;  ///< Is told the share that is done, always on the caller's thread. May be empty.
};

/// How many processors this process may use.
std::size_t usable_processors();

/// Calls `work` for each number below `count`, on threads of which the caller's is one. An exception in any of them is
/// thrown here.
void in_parallel(std::size_t count, const Effort& effort, const std::function<void(std::size_t)>& work);

}  // namespace oomcast::training
