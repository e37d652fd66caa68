#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/evidence.hpp"
#include "diagnose/host/object_bursts.hpp"
#include "diagnose/host/suspects.hpp"
#include "diagnose/ledger.hpp"

namespace oomcast::diagnose {

/// Evidence in, ranked findings out. It reads no clock and no file.
class Diagnoser {
 public:
  /// Fills in the symbols of native frames.
  using NameFrames = std::function<void(std::span<Frame* const>)>;

  /// `catalog` is the one that the evidence's sites are numbered in, and must outlive this.
  Diagnoser(const SiteCatalog& catalog, NameFrames name_frames)
      : catalog_(&catalog), name_frames_(std::move(name_frames)) {}

  void observe(const HostEvidence& evidence);

  /// Decides whether small Python objects should be sampled, given the growth that there is now.
  void review(Seconds now, const std::optional<Growth>& growth);
  [[nodiscard]] bool wants_objects() const { return spells_.is_on(); }

  /// Fastest first. Empty if there are too few samples.
  [[nodiscard]] std::vector<Finding> explain(const Growth& seen) const;

 private:
  struct KnownProcess {
    std::string name;
    Seconds last_seen{};
    bool is_probed = false;
  };

  void remember_processes(const HostEvidence& evidence);
  void add_stacks(Suspect suspect, Finding& finding) const;
  void add_outside_view(const Window& window, Finding& finding) const;
  void name_process(int pid, Finding& finding) const;

  const SiteCatalog* catalog_;
  NameFrames name_frames_;
  Ledger ledger_;
  ObjectBursts spells_;
  std::map<SiteId, SiteUsage> at_highest_;
  std::map<int, KnownProcess> processes_;
  bool is_probed_ = false;
};

}  // namespace oomcast::diagnose
