#pragma once

#include "collect/host_collector.hpp"
#include "fleet/dossier.hpp"
#include "monitor/outpost/identity.hpp"
#include "monitor/outpost/outpost.hpp"
#include "monitor/pipeline.hpp"
#include "monitor/settings.hpp"

namespace oomcast::monitor {

/// The outpost of `run` and `watch`, which have one job.
class JobOutpost {
 public:
  /// Throws `std::runtime_error` if the network library cannot be loaded.
  JobOutpost(const Settings& settings, std::optional<net::Listener> listener, const Run& run,
             const collect::Environment& environment, const Masker& masker);

  /// Has the next update come at once, and be pushed.
  void note_news() { has_news_ = true; }
  [[nodiscard]] bool is_due(Seconds now) const { return has_news_ || now >= next_update_; }

  /// Publishes `report`, and tells `pipeline` what other jobs say of its leaks. Returns notices for the user.
  std::vector<std::string> update(Seconds now, Report report, const collect::HostCollector& host, Pipeline& pipeline);

  /// Likewise, and waits a moment for the last push.
  std::vector<std::string> finish(Seconds now, Report report);

 private:
  void identify(const std::vector<collect::Process>& processes);
  JobView view_of(Seconds now, Report report);
  void publish(JobView view);

  Outpost outpost_;
  const Masker* masker_;
  Seconds interval_;
  JobIdentity identity_;
  std::optional<std::pair<collect::ProcessKey, std::uint64_t>> identified_;
  fleet::Dossier dossier_;
  RankSums ranks_{collect::SystemFiles()};
  std::map<std::string, std::string> build_ids_;
  Seconds next_update_{};
  bool has_news_ = false;
};

}  // namespace oomcast::monitor
