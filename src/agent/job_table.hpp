#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "agent/tracked_job.hpp"
#include "run/settings.hpp"

namespace oomcast::agent {

/// All of an agent's jobs, and what remains of those that have ended. It reads no clock and no file.
class JobTable {
 public:
  /// For how long an ended job stays in the metrics, and how many do.
  static constexpr Seconds linger_time = 5min;
  static constexpr std::size_t most_lingering = 1000;
  /// Ended leaks are remembered here too, so that they are recognised without Prometheus.
  static constexpr std::size_t most_past_leaks = 256;
  static constexpr Seconds past_leak_life = 7 * 24h;

  using Ask = std::function<cluster::PeerFacts(cluster::PeerQuestions)>;

  JobTable(forecast::Options options, AgentOutput output);
  JobTable(const JobTable&) = delete;
  JobTable& operator=(const JobTable&) = delete;
  ~JobTable() = default;

  /// For the jobs that are yet to come.
  void configure(forecast::Options options);

  /// No job of that id may be there.
  TrackedJob& admit(const JobIdentity& identity, Moment origin);
  void dismiss(const std::string& id, Moment now);

  /// Null if there is none.
  [[nodiscard]] TrackedJob* find(const std::string& id);
  [[nodiscard]] std::size_t size() const { return jobs_.size(); }

  /// For channels that have not heard them.
  void repeat_standing_alerts();

  /// Tells each job what the others say of its leaks, and returns them all. `is_shown` may leave some out.
  std::vector<JobView> review(Moment now, const Ask& ask, const std::function<bool(const std::string&)>& is_shown = {});

 private:
  struct Past {
    JobView view;
    Moment ended;
  };

  forecast::Options options_;
  AgentOutput output_;
  std::map<std::string, TrackedJob> jobs_;
  std::deque<Past> lingering_;  ///< Both oldest first.
  std::deque<Past> past_leaks_;
};

/// Where an agent's jobs and their samples come from.
class JobSource {
 public:
  struct Outcome {
    bool is_complete = false;  ///< Every job has been sampled up to now.
    bool has_more = false;     ///< The next round should follow at once.
    bool has_news = false;     ///< There was an alert or an event.
  };

  JobSource() = default;
  JobSource(const JobSource&) = delete;
  JobSource& operator=(const JobSource&) = delete;
  virtual ~JobSource() = default;

  virtual void configure(const run::Settings& settings) = 0;
  [[nodiscard]] virtual Seconds interval() const = 0;
  /// How long a round may take before the agent counts as hung.
  [[nodiscard]] virtual Seconds longest_round() const = 0;

  virtual Outcome round(JobTable& job_table) = 0;

  /// Between rounds, at least once a second and whenever `descriptor` can be read.
  virtual void attend() {}
  [[nodiscard]] virtual int descriptor() const { return -1; }

  /// False for a job whose samples have stopped, but may yet go on.
  [[nodiscard]] virtual bool is_current(const std::string& /*id*/) const { return true; }

  /// Adds what it knows to the board's `errors`, and to `health`.
  virtual void report(std::map<ErrorSource, std::size_t>& errors, AgentHealth& health) = 0;

  virtual void finish(JobTable& /*job_table*/) {}

  std::vector<std::string> take_notices() { return std::exchange(notices_, {}); }

 protected:
  /// Applies `agent.limit`.
  static void cap(Reading& reading, std::optional<Bytes> most) {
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
