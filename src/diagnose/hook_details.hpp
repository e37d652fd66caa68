// Adds to findings what only the Python hook can see: the container that holds the memory, and the phase of the job.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "data/forecast.hpp"
#include "data/tick.hpp"
#include "diagnose/metric_history.hpp"

namespace oomcast::diagnose {

/// Finds the container that keeps a finding's memory, by comparing censuses of the leaking process. A census lists the
/// process's containers with their sizes.
class Holders {
 public:
  void observe(const HookReport& report);

  /// The pids that should take a census now. A census pauses its process, so the time between them keeps doubling.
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

  /// Returns 0 for a container that has shrunk, since a buffer that is refilled again and again is not the holder.
  static double items_per_second(const Container& container, const std::deque<Census>& censuses);

  std::map<int, Search> searches_;
};

/// Finds the part of a job in which memory grows: the phase, and the input pipeline.
class Phases {
 public:
  void observe(Seconds now, const HookStates& states);

  /// Fills in `phase` and `generator`. `growth` is the growth of the finding's resource.
  void name(Finding& finding, const Growth& growth) const;

 private:
  struct Process {
    Seconds last_seen{};
    std::vector<std::string> phases;  ///< Phase i has the metrics 2i for the host and 2i + 1 for the GPU.
    MetricHistory history;
    std::optional<Frame> generator;
  };

  std::map<int, Process> processes_;
};

}  // namespace oomcast::diagnose
