// Why a job's memory grows, and when that cause should be shown.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "analyzer/decisions.hpp"
#include "data/tick.hpp"
#include "diagnose/gpu/gpu_diagnoser.hpp"
#include "diagnose/hook_details.hpp"
#include "diagnose/host/diagnoser.hpp"

namespace oomcast::analyzer {

/// The growth that the findings about `resource` explain, if there is any.
std::optional<Growth> growth_of(const SeriesId& resource, std::span<const Leak> leaks);

/// Keeps a job's findings up to date, and works them out again as seldom as possible.
class Diagnosis {
 public:
  Diagnosis();
  Diagnosis(const Diagnosis&) = delete;
  Diagnosis& operator=(const Diagnosis&) = delete;
  ~Diagnosis() = default;

  /// Call this with every tick.
  void observe(const Tick& tick);

  /// Call this after each sample. It refreshes the findings if that is due or `needs_findings` is set, and asks for the
  /// evidence that they still lack.
  void review(Seconds now, std::span<const Leak> leaks, bool needs_findings, Requests& requests);

  /// Works the findings out again. Symbols and ranks that have not been asked for yet are added to `requests`.
  void refresh(std::span<const Leak> leaks, Requests& requests);

  /// Fastest first.
  [[nodiscard]] const std::vector<Finding>& findings() const { return findings_; }
  [[nodiscard]] std::vector<Finding> findings_of(const SeriesId& resource) const;

  /// The host memory that imports have taken, as of the latest evidence.
  [[nodiscard]] Bytes imported() const { return imported_; }

  /// The pids that should record where they allocate GPU memory.
  [[nodiscard]] const std::set<int>& traced_pids() const { return traced_pids_; }

 private:
  void add_up_imports(const HostEvidence& evidence);
  void add_symbols(std::span<Frame* const> frames);
  void add_ranks(Requests& requests);

  SiteCatalog catalog_;
  diagnose::Diagnoser host_;
  diagnose::GpuDiagnoser gpu_;
  diagnose::Holders holders_;
  diagnose::Phases phases_;
  bool has_hooks_ = false;
  std::vector<std::optional<bool>> is_import_;  ///< By site.
  Bytes imported_;

  /// By module and offset. It has every frame that has been requested, even a frame that has no symbol.
  std::map<std::pair<std::string, std::uint32_t>, Frame> symbols_;
  std::vector<Frame> unknown_symbols_;
  std::map<int, std::optional<int>> ranks_;  ///< Each pid of the latest findings, with its rank if it has one.

  std::set<int> traced_pids_;
  std::vector<Finding> findings_;
  Seconds next_refresh_{};
};

/// Decides when the cause of one resource's growth is printed. That happens whenever an alert rises to a warning or
/// above, and otherwise under any alert when the cause is new or has changed.
class CausePolicy {
 public:
  /// Call this with every alert that the cause explains. Returns whether the cause should be shown under the alert.
  bool shows_with_alert(const SeriesId& series, const Alert& alert);

  void note_shown(Seconds time, const std::vector<Finding>& findings);

  /// Whether the findings should be shown without an alert. If so, they count as shown.
  bool shows_without_alert(const Growth& growth, const std::vector<Finding>& findings);

 private:
  std::map<SeriesId, Level> levels_;
  std::optional<Finding> shown_;
  Seconds shown_at_{};
};

}  // namespace oomcast::analyzer
