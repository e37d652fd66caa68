#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/evidence.hpp"
#include "diagnose/burst_clock.hpp"
#include "diagnose/host/contributors.hpp"
#include "diagnose/metric_history.hpp"

namespace oomcast::diagnose {

/// Explains the growth of host memory from the evidence of each sample. It reads no clock and no file.
class Diagnoser {
 public:
  /// Fills in the symbols of native frames.
  using NameFrames = std::function<void(std::span<Frame* const>)>;

  /// `catalog` numbers the sites in the evidence, and must outlive this object.
  Diagnoser(const SiteCatalog& catalog, NameFrames name_frames)
      : catalog_(&catalog), name_frames_(std::move(name_frames)) {}

  void observe(const HostEvidence& evidence, std::span<const ProcessUsage> processes);

  /// Decides whether small Python objects should be sampled, given the present growth.
  void review(Seconds now, const std::optional<Growth>& growth);
  [[nodiscard]] bool wants_objects() const { return burst_clock_.is_on(); }

  /// The findings, fastest first. Empty if there are too few samples.
  [[nodiscard]] std::vector<Finding> explain(const Growth& seen) const;

 private:
  struct KnownProcess {
    std::string name;
    Seconds last_seen{};
    bool is_probed = false;
  };

  /// The small Python objects that were sampled in one burst.
  struct ObjectBurst {
    Seconds last{};
    MetricHistory history;
  };

  /// The longest burst that reaches into `growth`.
  [[nodiscard]] std::optional<Window> objects_during(const Growth& growth) const;
  void add_stacks(Contributor contributor, Finding& finding) const;
  void add_process_details(const Window& window, Finding& finding) const;
  void name_process(int pid, Finding& finding) const;

  const SiteCatalog* catalog_;
  NameFrames name_frames_;
  MetricHistory history_;
  BurstClock burst_clock_;
  ObjectBurst previous_burst_;
  ObjectBurst latest_burst_;
  std::map<SiteId, SiteUsage> at_highest_;
  std::map<int, KnownProcess> processes_;
  bool is_probed_ = false;
};

}  // namespace oomcast::diagnose
