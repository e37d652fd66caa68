#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collect/evidence_collector.hpp"
#include "collect/host_collector.hpp"
#include "collect/symbols.hpp"
#include "diagnose/diagnoser.hpp"

namespace oomcast::monitor {

/// Keeps the findings of a live job up to date, as seldom as will do.
class Attribution {
 public:
  /// An empty `probe_socket` means that the job has no probe.
  explicit Attribution(const std::string& probe_socket);

  /// Can be read when `admit_probes` has work. Negative without the probe.
  [[nodiscard]] int descriptor();
  void admit_probes();

  /// After each sample of `host`. `growth` is what the forecaster sees, if anything. Returns notices for the user.
  std::vector<std::string> observe(const collect::HostCollector& host, const std::optional<Growth>& growth);

  /// Works the findings out anew.
  void refresh(const std::optional<Growth>& growth);

  [[nodiscard]] const std::vector<Finding>& findings() const { return findings_; }

 private:
  collect::EvidenceCollector collector_;
  collect::Symbols symbols_;
  diagnose::Diagnoser diagnoser_;
  std::vector<Finding> findings_;
  std::vector<std::string> notices_;
  Seconds last_sample_{};
  Seconds next_review_{};
};

}  // namespace oomcast::monitor
