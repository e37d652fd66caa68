#pragma once

#include "cluster/cluster_link.hpp"
#include "cluster/peers/job_identity.hpp"
#include "cluster/peers/leak_signatures.hpp"
#include "collect/proc/process_tree.hpp"
#include "data/tick.hpp"
#include "run/settings.hpp"

namespace oomcast::run {

/// The link to the cluster for `run` and `watch`, which have one job.
class JobClusterLink {
 public:
  /// Throws `std::runtime_error` if the network library cannot be loaded.
  JobClusterLink(const Settings& settings, std::optional<http::Listener> listener, const Run& run,
                 const collect::Environment& environment, const Masker& masker);

  /// Makes the next update due at once. That update is also pushed to Prometheus.
  void request_update() { is_update_requested_ = true; }
  [[nodiscard]] bool is_due(Seconds now) const { return is_update_requested_ || now >= next_update_; }

  /// Publishes `report`, and compares its leaks with those of other jobs. Returns notices for the user.
  std::vector<std::string> update(Seconds now, Report report, const std::vector<collect::Process>& processes);

  /// The results of those comparisons since the last call.
  std::map<SeriesId, PeerEvidence> take_peer_evidence() { return std::exchange(peer_evidence_, {}); }

  /// Call this with each sample, so that the job's ranks can be compared.
  void observe(const Tick& sample);

  void mask(const Masker& secrets) { identity_.process = secrets.text(identity_.process); }

  /// Publishes the last report, and waits a moment for the last push.
  std::vector<std::string> finish(Seconds now, Report report);

 private:
  void identify(const std::vector<collect::Process>& processes);
  JobView view_of(Seconds now, Report report);
  void publish(JobView view);

  cluster::ClusterLink cluster_;
  const Masker* masker_;
  Seconds interval_;
  JobIdentity identity_;
  std::optional<std::pair<collect::ProcessKey, std::uint64_t>> identified_;
  cluster::LeakSignatures signatures_;
  cluster::RankSums ranks_{collect::SystemFiles()};
  std::map<std::string, std::string> build_ids_;
  std::map<SeriesId, PeerEvidence> peer_evidence_;
  Seconds next_update_{};
  bool is_update_requested_ = false;
};

}  // namespace oomcast::run
