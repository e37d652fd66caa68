// Messages for someone who has only a phone at hand. The id and the place in a thread are the caller's to add.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/bulletin.hpp"
#include "core/report.hpp"

namespace oomcast::present {

/// The last alert of a series.
struct Standing {
  Series series;
  Alert alert;
};

/// What is known of one kind of memory in one job.
struct Situation {
  Run run;
  std::string job;
  bool is_recorded = false;
  bool is_by_agent = false;
  Moment origin;  ///< What the times of alerts and events count from.
  Kind kind = Kind::host;
  std::vector<Standing> alerts;  ///< The most pressing first.
  std::vector<Finding> findings;
  std::string rescue;  ///< What was done to get a checkpoint saved.
};

/// `situation` must have an alert.
Bulletin forecast_bulletin(const Situation& situation);

/// For when nothing more is heard of the job. Likewise.
Bulletin lost_bulletin(const Situation& situation);

Bulletin event_bulletin(const Situation& situation, const Event& event);

/// For a job that has ended, but not plainly for lack of memory.
Bulletin end_bulletin(const Situation& situation, Level level);

/// `blow` is the OOM kill or the framework's error, if one was seen.
Bulletin death_bulletin(const Situation& situation, const std::optional<Event>& blow);

Bulletin test_bulletin(const std::string& host, Moment now);

}  // namespace oomcast::present
