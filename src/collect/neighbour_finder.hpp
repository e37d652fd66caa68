#pragma once

#include <map>
#include <optional>

#include "collect/proc/system_files.hpp"
#include "data/forecast.hpp"

namespace oomcast::collect {

/// Finds the process outside the job that grows fastest in one kind of memory, by comparing searches.
class NeighbourFinder {
 public:
  /// `usage` is the memory of each such process, by pid. The first call finds nothing.
  std::optional<Neighbour> find(const SystemFiles& files, Seconds now, const std::map<int, Bytes>& usage);

 private:
  struct Search {
    Seconds time{};
    std::map<int, Bytes> usage;
  };

  Search baseline_;
  Search next_baseline_;
  unsigned searches_ = 0;
};

}  // namespace oomcast::collect
