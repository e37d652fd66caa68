#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "alerts/compose/composer.hpp"
#include "analyzer/job_analyzer.hpp"
#include "base/masker/masker.hpp"
#include "cluster/peers/leak_signatures.hpp"

namespace oomcast::agent {

/// Where the alerts of an agent's jobs go.
struct AgentOutput {
  std::function<void(const JobIdentity&, const std::string& line, const std::string& below)> log;
  std::function<void(alerts::AlertUpdate)> send;
  std::string run;  ///< The id under which the agent's sender runs.
};

/// One of an agent's jobs: the analyzer of `run`, without a probe, a hook or a recording. It reads no clock and no
/// file.
class TrackedJob {
 public:
  /// `origin` is the moment at which the times of its ticks begin. `output` must outlive the job.
  TrackedJob(JobIdentity identity, const forecast::Options& options, Moment origin, const AgentOutput& output);
  TrackedJob(const TrackedJob&) = delete;
  TrackedJob& operator=(const TrackedJob&) = delete;
  ~TrackedJob() = default;

  JobIdentity& identity() { return identity_; }
  [[nodiscard]] const JobIdentity& identity() const { return identity_; }

  /// `masker` knows the job's secrets.
  void describe(std::string command, int pid, Masker masker);

  /// Carries on the event counts and the signatures of an earlier job that had the same name.
  void continue_from(const JobView& earlier);

  void restore(const std::vector<SavedSeries>& saved) { analyzer_.restore(saved); }
  [[nodiscard]] std::vector<SavedSeries> save() const { return analyzer_.save(); }

  /// Returns whether the tick has led to an alert or an event.
  bool take(const Tick& tick);

  /// While this is true, ticks should bring evidence, and `take_ranks` should be called.
  [[nodiscard]] bool is_growing() const { return signatures_.wants_ranks(); }
  void take_ranks(Seconds time, const std::map<int, Bytes>& by_rank) { signatures_.observe_ranks(time, by_rank); }

  /// A job starts muted. When it is unmuted, it sends the alerts that stand.
  void set_muted(bool is_muted);

  /// An `oomcast run` watches the job too and does the alerting, so the job stays muted here.
  void leave_to_run(bool is_left) { is_left_to_run_ = is_left; }

  void repeat_standing_alerts();

  JobView review();
  [[nodiscard]] const std::vector<LeakRecord>& candidates() const { return signatures_.candidates(); }
  void compare(const cluster::PeerFacts& facts);

  /// Sends the job's last messages, and returns what remains of it.
  JobView conclude();

 private:
  [[nodiscard]] Run run() const;
  alerts::AlertComposer& composer();
  void send(const analyzer::RaisedAlert& raised);

  JobIdentity identity_;
  std::string command_;
  Masker masker_;
  int pid_ = 0;
  const AgentOutput* output_;

  analyzer::JobAnalyzer analyzer_;
  cluster::LeakSignatures signatures_;
  std::unique_ptr<alerts::AlertComposer> composer_;  ///< Only once there has been something to send.

  std::map<EventKind, int> events_;
  Seconds latest_{};
  bool is_muted_ = true;
  bool is_left_to_run_ = false;
};

}  // namespace oomcast::agent
