#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "cluster/peers/peer_facts.hpp"
#include "data/curve.hpp"

namespace oomcast::cluster {

/// Finds which of a job's ranks on one node is growing, by fitting a straight line to each rank's memory.
class RankTrends {
 public:
  struct OddRank {
    int rank = 0;
    int steady_peers = 0;
  };

  void observe(Seconds time, const std::map<int, Bytes>& by_rank);

  /// Empty unless one rank has most of the job's `growth`, and most others have little.
  [[nodiscard]] std::optional<OddRank> odd_rank(BytesPerSecond growth) const;

 private:
  std::map<int, Curve> curves_;
};

/// One job's leaks as signatures. A candidate is growth that may be a leak, and is looked up among other jobs. A
/// confirmed leak is published for other jobs to look up. No I/O.
///
/// A leak is confirmed when it has earned a warning on its own evidence, so that a false signature cannot spread from
/// job to job. If the alert is withdrawn, the growth was probably a cache, and the signature is withdrawn too.
class LeakSignatures {
 public:
  /// A finding may change as the evidence grows, and each change is a new series in Prometheus.
  static constexpr std::size_t most_for_resource = 3;

  /// Gives a library's build id from its path, or nothing.
  using BuildIdOf = std::function<std::string(const std::string&)>;

  /// Keeps publishing the leaks of an earlier job that had the same name.
  void inherit(const std::vector<LeakRecord>& leaks);

  void review(Seconds now, const JobIdentity& identity, const Report& report, const BuildIdOf& build_id_of = {});

  /// Worth calling only while `wants_ranks`.
  void observe_ranks(Seconds now, const std::map<int, Bytes>& by_rank) { ranks_.observe(now, by_rank); }
  [[nodiscard]] bool wants_ranks() const { return histories_.contains(host_memory); }

  [[nodiscard]] const std::vector<LeakRecord>& candidates() const { return candidates_; }
  [[nodiscard]] std::vector<LeakRecord> confirmed() const;

  /// What `facts` says about one of the candidates.
  [[nodiscard]] PeerEvidence peer_evidence_for(const LeakRecord& candidate, const JobIdentity& identity,
                                               const PeerFacts& facts) const;

 private:
  /// The forecast rate, kept at growing intervals of age.
  struct RateHistory {
    Seconds began{};
    std::map<Seconds, BytesPerSecond> rates;

    GrowthShape follow(Seconds now, BytesPerSecond rate);
  };

  struct Confirmed {
    LeakRecord leak;
    bool is_final = false;  ///< It has killed a process or is inherited, so it is never withdrawn.
  };

  void note_kills(const std::vector<Event>& events);
  void confirm(const LeakRecord& candidate);
  void withdraw(const SeriesId& resource);

  std::map<SeriesId, RateHistory> histories_;
  std::vector<LeakRecord> candidates_;
  std::vector<Confirmed> confirmed_;
  RankTrends ranks_;
  std::size_t events_seen_ = 0;
};

}  // namespace oomcast::cluster
