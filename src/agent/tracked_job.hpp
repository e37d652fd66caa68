#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "alerts/compose/composer.hpp"
#include "analyzer/pipeline.hpp"
#include "base/masker/masker.hpp"
#include "cluster/peers/leak_signatures.hpp"
#include "diagnose/host/diagnoser.hpp"

namespace oomcast::agent {

/// Where an agent's jobs have their say.
struct AgentOutput {
  std::function<void(const JobIdentity&, const std::string& line, const std::string& below)> log;
  std::function<void(alerts::AlertUpdate)> send;
  std::string run;  ///< The courier's.
};

/// One job of many: the pipeline of `run`, without a probe, a hook or a recording. It reads no clock and no file.
class TrackedJob {
 public:
  /// `origin` is when the times of its samples begin. `output` must outlive it.
  TrackedJob(JobIdentity identity, const forecast::Options& options, Moment origin, const AgentOutput& output);

  JobIdentity& identity() { return identity_; }
  [[nodiscard]] const JobIdentity& identity() const { return identity_; }
  void describe(std::string command, int pid);
  /// For the names in its findings.
  void mask_with(Masker masker) { masker_ = std::move(masker); }

  /// When its scheduler will end it.
  void expect_end(Moment end) { pipeline_.expect_end(end - identity_.started); }

  /// Carries on the counts and signatures of an earlier job that had the same name.
  void succeed(const JobView& earlier);
  void restore(const std::vector<SavedSeries>& saved_series) { pipeline_.restore(saved_series); }
  [[nodiscard]] std::vector<SavedSeries> save() const { return pipeline_.save(); }

  /// Returns whether it has led to an alert or an event.
  bool take(const Observation& observation);

  /// For memory that is no longer the job's. Its alert is withdrawn.
  void drop(const SeriesId& series);

  /// Worth calling only while `is_growing`.
  void take(const HostEvidence& evidence, const std::map<int, Bytes>& by_rank);
  [[nodiscard]] bool is_growing() const { return signatures_.wants_ranks(); }

  /// It starts silent. When it may speak again, it tells of the alerts that stand.
  void let_speak(bool may_speak);
  void leave_to_run(bool is_left) { is_left_to_run_ = is_left; }
  void repeat_standing();

  JobView review();
  [[nodiscard]] const std::vector<LeakRecord>& leads() const { return signatures_.leads(); }
  void compare(const cluster::PeerFacts& knowledge);

  /// Says its last words. Returns what remains of it.
  JobView conclude();

 private:
  [[nodiscard]] Run run() const;
  [[nodiscard]] std::vector<Finding> findings() const;
  alerts::AlertComposer& reporter();
  void tell(const Series& series, const Alert& alert);

  JobIdentity identity_;
  std::string command_;
  Masker masker_;
  int pid_ = 0;
  const AgentOutput* output_;
  analyzer::Pipeline pipeline_;
  cluster::LeakSignatures signatures_;
  std::unique_ptr<diagnose::Diagnoser> diagnoser_;   ///< Only while host memory grows.
  std::unique_ptr<alerts::AlertComposer> reporter_;  ///< Only once there has been something to say.
  std::map<EventKind, int> events_;
  Seconds latest_{};
  std::optional<Seconds> last_kill_;
  bool is_speaking_ = false;
  bool is_left_to_run_ = false;
};

}  // namespace oomcast::agent
