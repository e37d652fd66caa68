#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "cluster/peers/peer_facts.hpp"

namespace oomcast::cluster {

/// Tells which of a job's ranks on one node does the growing, by a straight line through each one's memory.
class RankTrends {
 public:
  struct Odd {
    int rank = 0;
    int steady_peers = 0;
  };

  void observe(Seconds time, const std::map<int, Bytes>& by_rank);

  /// Empty unless one rank has most of the job's `growth`, and most others have little.
  [[nodiscard]] std::optional<Odd> odd_one(BytesPerSecond growth) const;

 private:
  /// Welford's running sums.
  struct Line {
    double count = 0;
    double mean_time = 0;
    double mean_size = 0;
    double variation = 0;
    double covariation = 0;
  };

  std::map<int, Line> lines_;
};

/// One job's leaks as signatures: those that it may have, to ask the others about, and those that it does have, to
/// tell them of. No I/O.
///
/// A leak is confirmed when it has earned a warning on its own evidence, so that hearsay cannot breed. If its alert is
/// withdrawn, it was a cache after all, and the signature is taken back.
class LeakSignatures {
 public:
  /// A finding may change as the evidence grows, and each change is a new series.
  static constexpr std::size_t most_for_resource = 3;

  /// Gives a library's build id from its path, or nothing.
  using BuildIdOf = std::function<std::string(const std::string&)>;

  /// Keeps on telling of the leaks of an earlier job that had the same name.
  void inherit(const std::vector<LeakRecord>& leaks);

  void review(Seconds now, const JobIdentity& identity, const Report& report, const BuildIdOf& build_id_of = {});

  /// Worth calling only while `wants_ranks`.
  void observe_ranks(Seconds now, const std::map<int, Bytes>& by_rank) { ranks_.observe(now, by_rank); }
  [[nodiscard]] bool wants_ranks() const { return courses_.contains(host_memory); }

  [[nodiscard]] const std::vector<LeakRecord>& leads() const { return leads_; }
  [[nodiscard]] std::vector<LeakRecord> confirmed() const;

  /// What `knowledge` says of one of the leads.
  [[nodiscard]] PeerEvidence peer_evidence_for(const LeakRecord& lead, const JobIdentity& identity,
                                               const PeerFacts& knowledge) const;

 private:
  /// The rate as it was forecast, at growing intervals.
  struct Course {
    Seconds began{};
    std::map<Seconds, BytesPerSecond> rates;

    GrowthShape follow(Seconds now, BytesPerSecond rate);
  };

  struct Entry {
    LeakRecord leak;
    bool is_final = false;  ///< It has killed a process, or is inherited.
  };

  void note_kills(const std::vector<Event>& events);
  void confirm(const LeakRecord& lead);
  void take_back(const SeriesId& resource);

  std::map<SeriesId, Course> courses_;
  std::vector<LeakRecord> leads_;
  std::vector<Entry> entries_;
  RankTrends ranks_;
  std::size_t events_seen_ = 0;
};

}  // namespace oomcast::cluster
