#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "fleet/knowledge.hpp"
#include "fleet/rank_trends.hpp"

namespace oomcast::fleet {

/// One job's leaks as signatures: those that it may have, to ask the others about, and those that it does have, to
/// tell them of. No I/O.
///
/// A leak is confirmed when it has earned a warning on its own evidence, so that hearsay cannot breed. If its alert is
/// withdrawn, it was a cache after all, and the signature is taken back.
class Dossier {
 public:
  /// A finding may change as the evidence grows, and each change is a new series.
  static constexpr std::size_t most_for_resource = 3;

  /// Gives a library's build id from its path, or nothing.
  using BuildIdOf = std::function<std::string(const std::string&)>;

  /// Keeps on telling of the leaks of an earlier job that had the same name.
  void inherit(const std::vector<SignedLeak>& leaks);

  void review(Seconds now, const JobIdentity& identity, const Report& report, const BuildIdOf& build_id_of = {});

  /// Worth calling only while `wants_ranks`.
  void observe_ranks(Seconds now, const std::map<int, Bytes>& by_rank) { ranks_.observe(now, by_rank); }
  [[nodiscard]] bool wants_ranks() const { return courses_.contains(std::string(host_resource)); }

  [[nodiscard]] const std::vector<SignedLeak>& leads() const { return leads_; }
  [[nodiscard]] std::vector<SignedLeak> confirmed() const;

  /// What `knowledge` says of one of the leads.
  [[nodiscard]] Company company_of(const SignedLeak& lead, const JobIdentity& identity,
                                   const Knowledge& knowledge) const;

 private:
  /// The rate as it was forecast, at growing intervals.
  struct Course {
    Seconds began{};
    std::map<Seconds, BytesPerSecond> rates;

    Shape follow(Seconds now, BytesPerSecond rate);
  };

  struct Entry {
    SignedLeak leak;
    bool is_final = false;  ///< It has killed a process, or is inherited.
  };

  void note_kills(const std::vector<Event>& events);
  void confirm(const SignedLeak& lead);
  void take_back(const std::string& resource);

  std::map<std::string, Course> courses_;
  std::vector<SignedLeak> leads_;
  std::vector<Entry> entries_;
  RankTrends ranks_;
  std::size_t events_seen_ = 0;
};

}  // namespace oomcast::fleet
