// The text of each kind of message, written for someone who has only a phone at hand. The caller adds the id, and the
// message's place in its incident.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "alerts/message.hpp"
#include "data/report.hpp"

namespace oomcast::alerts {

/// The last alert of a series.
struct LastAlert {
  Series series;
  Alert alert;
};

/// What is known about one kind of memory in one job.
struct AlertContext {
  Run run;
  std::string job;
  bool is_recorded = false;
  bool is_by_agent = false;
  Moment origin;  ///< The times of alerts and events count from this moment.
  Kind kind = Kind::host;
  std::vector<LastAlert> alerts;  ///< The most urgent first.
  std::vector<Finding> findings;
  std::string rescue;  ///< What was done to get a checkpoint saved.

  [[nodiscard]] bool warns_of_neighbours() const {
    return !alerts.empty() && alerts.front().alert.warns_of_neighbours();
  }
};

/// `context` must have an alert.
AlertMessage forecast_message(const AlertContext& context);

/// The message to send if the watcher disappears. `context` must have an alert.
AlertMessage lost_message(const AlertContext& context);

AlertMessage event_message(const AlertContext& context, const Event& event);

/// For a job that has ended, but not clearly for lack of memory.
AlertMessage end_message(const AlertContext& context, Level level);

/// `oom` is the OOM kill or the framework's error, if one was seen.
AlertMessage death_message(const AlertContext& context, const std::optional<Event>& oom);

AlertMessage test_message(const std::string& host, Moment now);

}  // namespace oomcast::alerts
