#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "data/node_snapshot.hpp"

namespace oomcast::cluster {

/// What to ask the rest of the cluster about. Empty while nothing grows.
struct PeerQuestions {
  std::set<std::string> programs;
  std::set<std::string> build_ids;
  std::set<std::string> stacks;
  std::set<std::string> groups;
  std::optional<Moment> earliest_start;  ///< Among the jobs that have a group.

  void add(const JobIdentity& identity, const LeakRecord& candidate);

  friend bool operator==(const PeerQuestions&, const PeerQuestions&) = default;
};

/// What is known about other jobs, on this node or any other.
class PeerFacts {
 public:
  /// With `ended`, a leak counts for a later job of the same name, such as a container that is restarted.
  void add_leak(const JobIdentity& identity, const LeakRecord& leak, std::optional<Moment> ended = std::nullopt);

  /// `rate` is zero for stable memory. It replaces any earlier rate for the same resource.
  void add_growth(const JobIdentity& identity, const Series& series, BytesPerSecond rate);

  /// Adds the job's leaks and its growth.
  void add(const JobView& job, std::optional<Moment> ended = std::nullopt);

  /// How many jobs, besides this one and its own parts, have had a leak like `candidate`.
  [[nodiscard]] int seen_in(const JobIdentity& identity, const LeakRecord& candidate) const;

  /// How many other resources of the same kind in the same job grow far less than `candidate`. Zero unless most do.
  [[nodiscard]] int steady_peers(const JobIdentity& identity, const LeakRecord& candidate) const;

 private:
  struct KnownLeak {
    std::string job_key;
    LeakRecord leak;
    std::optional<Moment> ended;
  };

  std::vector<KnownLeak> known_leaks_;
  std::map<std::pair<std::string, Kind>, std::map<std::string, BytesPerSecond>> peers_;
};

/// How many of `others` grow far less than `rate`. Zero unless there are several, and most do.
int count_steady(BytesPerSecond rate, const std::vector<BytesPerSecond>& others);

}  // namespace oomcast::cluster
