#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "alerts/compose/alert_text.hpp"
#include "alerts/queue/incidents.hpp"
#include "base/masker/masker.hpp"
#include "collect/proc/procfs.hpp"

namespace oomcast::alerts {

/// Turns what happens to one job into updates for the channels. Host memory and GPU memory are separate topics, and
/// each is described by its most urgent series. No I/O.
class AlertComposer {
 public:
  /// `common` has what all messages share. `topic` is the `job_topic`.
  AlertComposer(const AlertContext& common, std::string topic);

  /// Gives later messages the job's pid.
  void note_start(int pid);

  /// Masks newly learned secrets in what later messages repeat.
  void mask(const Masker& secrets);

  /// `findings` explain the series' growth. `rescue` is what the alert has triggered.
  AlertUpdate update_for(const Series& series, const Alert& alert, std::vector<Finding> findings,
                         const std::optional<Event>& rescue);
  AlertUpdate update_for(const Event& event);

  /// Keeps an event that comes as the job ends for `conclude`, so that a death gives only one message.
  void defer(const Event& event);

  /// Returns the last updates, once the job or the watching has ended.
  std::vector<AlertUpdate> conclude(const Report& report);

 private:
  AlertUpdate update_of(AlertUpdate::Kind kind, AlertMessage message);

  std::string topic_;
  std::map<Kind, AlertContext> contexts_;
  std::vector<Event> deferred_;
  int count_ = 0;
};

/// An id that is the same for the ranks of one job on a host, even if each rank has its own oomcast, and that differs
/// between the jobs of a sweep. `folder` is the working directory.
std::string job_topic(const std::string& command, const std::optional<std::string>& name, const std::string& folder,
                      const collect::Environment& environment);

}  // namespace oomcast::alerts
