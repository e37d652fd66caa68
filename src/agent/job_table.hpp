// The jobs that an agent watches, and the interface of the sources that sample them.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "alerts/compose/composer.hpp"
#include "analyzer/job_analyzer.hpp"
#include "base/masker/masker.hpp"
#include "cluster/peers/leak_signatures.hpp"
#include "run/settings.hpp"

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

  /// Continues the event counts and the signatures of an earlier job that had the same name.
  void continue_from(const JobView& earlier);

  void restore(const std::vector<SavedSeries>& saved) { analyzer_.restore(saved); }
  [[nodiscard]] std::vector<SavedSeries> save() const { return analyzer_.save(); }

  /// Returns whether the tick has led to an alert or an event.
  bool take(const Tick& tick);

  /// While this is true, ticks should bring evidence, and `take_ranks` should be called.
  [[nodiscard]] bool is_growing() const { return signatures_.wants_ranks(); }
  void take_ranks(Seconds time, const std::map<int, Bytes>& by_rank) { signatures_.observe_ranks(time, by_rank); }

  /// A job starts muted. When it is unmuted, it sends its active alerts.
  void set_muted(bool is_muted);

  /// An `oomcast run` watches the job too and does the alerting, so the job stays muted here.
  void leave_to_run(bool is_left) { is_left_to_run_ = is_left; }

  void repeat_active_alerts();

  /// Updates the signatures of the job's leaks, and returns its present state.
  JobView review();
  [[nodiscard]] const std::vector<LeakRecord>& candidates() const { return signatures_.candidates(); }
  void compare(const cluster::PeerFacts& facts);

  /// Sends the job's last messages, and returns its final state.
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

/// All of an agent's jobs, and the final state of those that ended recently. It reads no clock and no file.
class JobTable {
 public:
  /// An ended job stays in the metrics for this long, and this many such jobs are kept.
  static constexpr Seconds retention = 5min;
  static constexpr std::size_t most_retained = 1000;

  /// The leaks of ended jobs are remembered here too, so that they are recognised without Prometheus.
  static constexpr std::size_t most_past_leaks = 256;
  static constexpr Seconds past_leak_retention = 7 * 24h;

  using Ask = std::function<cluster::PeerFacts(cluster::PeerQuestions)>;

  JobTable(forecast::Options options, AgentOutput output);
  JobTable(const JobTable&) = delete;
  JobTable& operator=(const JobTable&) = delete;
  ~JobTable() = default;

  /// The options apply only to jobs that are added later.
  void configure(forecast::Options options);

  /// The table must not have a job with this id yet.
  TrackedJob& add(const JobIdentity& identity, Moment origin);
  void remove(const std::string& id, Moment now);

  /// Null if there is no such job.
  [[nodiscard]] TrackedJob* find(const std::string& id);
  [[nodiscard]] std::size_t size() const { return jobs_.size(); }

  /// Sends all active alerts again, for new channels.
  void repeat_active_alerts();

  /// Compares each job's leaks with those of other jobs. Returns the state of each job that `is_shown` accepts.
  std::vector<JobView> review(Moment now, const Ask& ask, const std::function<bool(const std::string&)>& is_shown = {});

 private:
  struct EndedJob {
    JobView view;
    Moment ended;
  };

  forecast::Options options_;
  AgentOutput output_;
  std::map<std::string, TrackedJob> jobs_;
  std::deque<EndedJob> retained_;  ///< Oldest first, like `past_leaks_`.
  std::deque<EndedJob> past_leaks_;
};

/// Where an agent's jobs and their samples come from. In each round, a source samples all its jobs.
class JobSource {
 public:
  struct RoundResult {
    bool is_complete = false;  ///< Every job has been sampled up to now.
    bool has_more = false;     ///< The next round should follow at once.
    bool has_alerts = false;   ///< There was an alert or an event.
  };

  JobSource() = default;
  JobSource(const JobSource&) = delete;
  JobSource& operator=(const JobSource&) = delete;
  virtual ~JobSource() = default;

  virtual void configure(const run::Settings& settings) = 0;
  [[nodiscard]] virtual Seconds interval() const = 0;
  /// How long a round may take before the agent counts as hung.
  [[nodiscard]] virtual Seconds longest_round() const = 0;

  virtual RoundResult round(JobTable& job_table) = 0;

  /// Is called between rounds, at least once a second and whenever `descriptor` can be read.
  virtual void receive() {}
  [[nodiscard]] virtual int descriptor() const { return -1; }

  /// False for a job whose samples have stopped, but may still resume.
  [[nodiscard]] virtual bool is_current(const std::string& /*id*/) const { return true; }

  /// Adds the source's own counters to `errors` and `health`.
  virtual void report(std::map<ErrorSource, std::size_t>& errors, AgentHealth& health) = 0;

  virtual void finish(JobTable& /*job_table*/) {}

  std::vector<std::string> take_notices() { return std::exchange(notices_, {}); }

 protected:
  /// Applies `agent.limit`.
  static void apply_limit(Reading& reading, std::optional<Bytes> most) {
    auto& limit = reading.sample.limit;
    if (!most || reading.series.id.kind() != Kind::host || (limit && limit <= most)) return;
    limit = most;
    reading.series.labels["limit_source"] = "--limit";
  }

  void notice(std::string text) { notices_.push_back(std::move(text)); }

 private:
  std::vector<std::string> notices_;
};

}  // namespace oomcast::agent
