#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/roster.hpp"
#include "monitor/settings.hpp"

namespace oomcast::agent {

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

  virtual void configure(const monitor::Settings& settings) = 0;
  [[nodiscard]] virtual Seconds interval() const = 0;
  /// How long a round may take before the agent counts as hung.
  [[nodiscard]] virtual Seconds longest_round() const = 0;

  virtual Outcome round(Roster& roster) = 0;

  /// Between rounds, at least once a second and whenever `descriptor` can be read.
  virtual void attend() {}
  [[nodiscard]] virtual int descriptor() const { return -1; }

  /// False for a job whose samples have stopped, but may yet go on.
  [[nodiscard]] virtual bool is_current(const std::string& /*id*/) const { return true; }

  /// Adds what it knows to the board's `errors`, and to `health`.
  virtual void report(std::map<Part, std::size_t>& errors, AgentHealth& health) = 0;

  virtual void finish(Roster& /*roster*/) {}

  std::vector<std::string> take_notices() { return std::exchange(notices_, {}); }

 protected:
  /// Applies `agent.limit`.
  static void cap(Reading& reading, std::optional<Bytes> most) {
    auto& limit = reading.sample.limit;
    if (!most || reading.series.kind != Kind::host || (limit && limit <= most)) return;
    limit = most;
    reading.series.labels["limit_source"] = "--limit";
  }

  void notice(std::string text) { notices_.push_back(std::move(text)); }

 private:
  std::vector<std::string> notices_;
};

}  // namespace oomcast::agent
