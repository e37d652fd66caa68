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
  std::optional<Moment> eldest;  ///< The start of the first job that has a group.

  void add(const JobIdentity& identity, const LeakRecord& lead);

  friend bool operator==(const PeerQuestions&, const PeerQuestions&) = default;
};

/// What is known of other jobs, on this node or any other.
class PeerFacts {
 public:
  /// With `ended`, a leak counts for a later job of the same name, such as a container that is restarted.
  void add_leak(const JobIdentity& identity, const LeakRecord& leak, std::optional<Moment> ended = std::nullopt);

  /// Zero for memory that is stable. It replaces what was known of the same memory.
  void add_growth(const JobIdentity& identity, const Series& series, BytesPerSecond rate);

  /// Both of the above.
  void add(const JobView& job, std::optional<Moment> ended = std::nullopt);

  /// How many jobs, besides this one and its own parts, have had a leak like `lead`.
  [[nodiscard]] int seen_in(const JobIdentity& identity, const LeakRecord& lead) const;

  /// How many other memories of the same kind in the same job grow far less than `lead`. Zero unless most do.
  [[nodiscard]] int steady_peers(const JobIdentity& identity, const LeakRecord& lead) const;

 private:
  struct Precedent {
    std::string family;
    LeakRecord leak;
    std::optional<Moment> ended;
  };

  std::vector<Precedent> precedents_;
  std::map<std::pair<std::string, Kind>, std::map<std::string, BytesPerSecond>> peers_;
};

/// How many of `others` grow far less than `rate`. Zero unless there are several, and most do.
int count_steady(BytesPerSecond rate, const std::vector<BytesPerSecond>& others);

}  // namespace oomcast::cluster
