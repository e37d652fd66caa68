// Messages for someone who has only a phone at hand. The id and the place in a thread are the caller's to add.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "alerts/message.hpp"
#include "base/translator.hpp"
#include "data/report.hpp"

namespace oomcast::alerts {

/// The last alert of a series.
struct LastAlert {
  Series series;
  Alert alert;
};

/// What is known of one kind of memory in one job.
struct AlertContext {
  Run run;
  std::string job;
  bool is_recorded = false;
  bool is_by_agent = false;
  Moment origin;  ///< What the times of alerts and events count from.
  Kind kind = Kind::host;
  std::vector<LastAlert> alerts;  ///< The most pressing first.
  std::vector<Finding> findings;
  std::string rescue;  ///< What was done to get a checkpoint saved.
};

/// `situation` must have an alert.
AlertMessage forecast_message(const AlertContext& situation);

/// For when nothing more is heard of the job. Likewise.
AlertMessage lost_message(const AlertContext& situation);

AlertMessage event_message(const AlertContext& situation, const Event& event);

/// For a job that has ended, but not plainly for lack of memory.
AlertMessage end_message(const AlertContext& situation, Level level);

/// `blow` is the OOM kill or the framework's error, if one was seen.
AlertMessage death_message(const AlertContext& situation, const std::optional<Event>& blow);

AlertMessage test_message(const std::string& host, Moment now);

/// The findings that a message has room for.
std::span<const Finding> main_findings(const AlertContext& situation);

/// Puts a message's lines together, in one language. A part of which nothing is known adds none.
class MessageLines {
 public:
  MessageLines(const AlertContext& situation, Translator translator) : situation_(&situation), tongue_(translator) {}

  void add(const std::string& line);

  /// The job, the host and the time.
  void add_job(Moment time);
  /// The use, the forecast and the steps.
  void add_figures();
  /// The same in one line, for when they are no longer current.
  void add_last_forecast();
  void add_suspects();

  /// Numbers it, under a heading.
  void add_action(const std::string& action);
  void add_advice();

  /// Ends with where the report is.
  Wording finish(const std::string& headline);

  /// The time of day, with the date unless that is soon.
  [[nodiscard]] std::string time_after(const Alert& alert, Seconds later) const;

 private:
  void add_forecast(const Alert& alert);
  void add_steps(const StepForecast& steps);

  const AlertContext* situation_;
  Translator tongue_;
  std::vector<std::string> lines_;
  int actions_ = 0;
};

}  // namespace oomcast::alerts
