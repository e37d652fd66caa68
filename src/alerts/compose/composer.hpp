#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "alerts/compose/alert_text.hpp"
#include "alerts/queue/incidents.hpp"
#include "collect/proc/procfs.hpp"

namespace oomcast::alerts {

/// Turns what happens to one job into news for the channels: one story of host memory and one of GPU memory, each told
/// by its most pressing series. No I/O.
class AlertComposer {
 public:
  /// `common` has what all messages share. `topic` is the `job_topic`.
  AlertComposer(const AlertContext& common, std::string topic);

  /// Gives later messages the job's pid.
  void note_start(int pid);

  /// `findings` explain the series' growth. `rescue` is what the alert has set off.
  AlertUpdate tell(const Series& series, const Alert& alert, std::vector<Finding> findings,
                   const std::optional<Event>& rescue);
  AlertUpdate tell(const Event& event);

  /// Keeps an event that comes with the job's end, so that a death gives one message.
  void hold(const Event& event);

  /// All that is left to say.
  std::vector<AlertUpdate> conclude(const Report& report);

 private:
  AlertUpdate news_of(AlertUpdate::Kind kind, AlertMessage bulletin);
  [[nodiscard]] std::optional<Kind> cause_of_death(const Run& run) const;

  std::string topic_;
  std::map<Kind, AlertContext> situations_;
  std::map<Kind, Event> blows_;  ///< The last time that memory ran out.
  std::vector<Event> held_;
  int count_ = 0;
};

/// The same for the ranks of one job on a host, also if each has an oomcast of its own, and different for the jobs of a
/// sweep. `folder` is the working directory.
std::string job_topic(const std::string& command, const std::optional<std::string>& name, const std::string& folder,
                      const collect::Environment& environment);

}  // namespace oomcast::alerts
