#pragma once

#include <map>
#include <optional>
#include <string>

#include "collect/cpu_budget.hpp"
#include "collect/probe/probe_collector.hpp"
#include "collect/proc/procfs.hpp"

namespace oomcast::collect {

/// Adds to the kernel's figures what takes a closer look: the kinds of mapping, and what the probes say.
class EvidenceCollector {
 public:
  explicit EvidenceCollector(SystemFiles files) : files_(std::move(files)) {}

  void listen_for_probes(Descriptor socket) { probes_.emplace(files_, std::move(socket)); }

  /// Null without the probe.
  [[nodiscard]] ProbeCollector* probes() { return probes_ ? &*probes_ : nullptr; }
  [[nodiscard]] const SiteCatalog& catalog() const { return catalog_; }

  /// Gives nothing if this sample cannot be afforded.
  std::optional<HostEvidence> complete(HostEvidence evidence, const std::vector<Process>& processes);

 private:
  struct Mappings {
    std::uint64_t family = 0;  ///< Changes at an exec.
    std::optional<MappedSizes> first;
    MappedSizes latest;
    Bytes resident;  ///< When `latest` was read.
  };

  void follow_mappings(const std::vector<Process>& processes);

  SystemFiles files_;
  SiteCatalog catalog_;
  std::optional<ProbeCollector> probes_;
  std::map<ProcessKey, Mappings> mappings_;
  CpuBudget table_budget_;
  CpuBudget map_budget_;
  std::optional<Seconds> previous_;
};

}  // namespace oomcast::collect
