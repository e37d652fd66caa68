#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/masker/masker.hpp"
#include "collect/host_collector.hpp"
#include "collect/probe/evidence_collector.hpp"
#include "collect/symbols/symbols.hpp"
#include "diagnose/gpu/gpu_diagnoser.hpp"
#include "diagnose/host/diagnoser.hpp"
#include "diagnose/host/holders.hpp"
#include "diagnose/phases.hpp"

namespace oomcast::run {

/// Keeps the findings of a live job up to date, as seldom as will do.
class Attribution {
 public:
  /// Without a socket, the job has no probe.
  Attribution(collect::LocalListener probes, const Masker& masker);

  /// Can be read when `admit_probes` has work. Negative without the probe.
  [[nodiscard]] int descriptor();
  void admit_probes();

  /// Must see every observation, and what the Python hooks say.
  void note(const Observation& observation) { gpu_diagnoser_.observe(observation); }
  void note(Seconds now, std::span<const HookReport> reports, const HookStates& states);

  /// After each sample of `host`. `leaks` is what the forecaster sees. Returns notices for the user.
  std::vector<std::string> observe(const collect::HostCollector& host, std::span<const Leak> leaks);

  /// Works the findings out anew.
  void refresh(std::span<const Leak> leaks);

  /// The pids that should record where they allocate GPU memory.
  [[nodiscard]] const std::set<int>& traced() const { return traced_; }

  [[nodiscard]] std::vector<Finding> findings_of(const SeriesId& resource) const;
  [[nodiscard]] const std::vector<Finding>& findings() const { return findings_; }

 private:
  void name_ranks();

  const Masker* masker_;
  collect::EvidenceCollector collector_;
  collect::Symbols symbols_;
  diagnose::Diagnoser diagnoser_;
  diagnose::GpuDiagnoser gpu_diagnoser_;
  diagnose::Holders holders_;
  diagnose::Phases phases_;
  std::map<int, int> ranks_;  ///< By the pids of the latest findings.
  std::set<int> traced_;
  std::vector<Finding> findings_;
  std::vector<std::string> notices_;
  Seconds last_sample_{};
  Seconds next_review_{};
};

}  // namespace oomcast::run
