#pragma once

#include <deque>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "data/hook_report.hpp"

namespace oomcast::diagnose {

/// Finds the container that keeps a finding's memory, by comparing censuses of the leaking process.
class Holders {
 public:
  void observe(const HookReport& report);

  /// The pids that should take a census now. Each pauses its process, so they come ever more seldom.
  std::vector<int> review(Seconds now, std::span<const Finding> findings);

  /// Fills in `holder`, where a container grows by about as many bytes as a finding does.
  void name(std::span<Finding> findings) const;

 private:
  struct Census {
    Seconds time{};
    std::vector<Container> containers;
  };

  struct Search {
    std::deque<Census> censuses;
    std::set<std::optional<Frame>> places;
    Seconds next{};
    Seconds pause{};
    Seconds last_wanted{};
  };

  /// 0 for one that has shrunk: a buffer that is being filled for the hundredth time is not the holder.
  static double items_per_second(const Container& container, const std::deque<Census>& censuses);

  std::map<int, Search> searches_;
};

}  // namespace oomcast::diagnose
