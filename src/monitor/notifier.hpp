#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collect/procfs.hpp"
#include "monitor/reporter.hpp"
#include "monitor/settings.hpp"
#include "notify/courier_link.hpp"

namespace oomcast::monitor {

/// Gets one job's alerts and events to the channels. Nothing but `finish` waits.
class Notifier {
 public:
  /// `root` is a process that has the job's working directory.
  Notifier(const Settings& settings, const Run& run, int root, const collect::Environment& environment);

  void note_start(int pid) { reporter_.note_start(pid); }

  void tell(const Series& series, const Alert& alert, std::vector<Finding> findings,
            const std::optional<Event>& rescue) {
    link_.post(reporter_.tell(series, alert, std::move(findings), rescue));
  }
  void tell(const Event& event);

  /// To be called now and then. Returns notices for the user.
  std::vector<std::string> look_after() { return link_.look_after(); }

  /// Events from now on are the job's last words.
  void note_end() { has_ended_ = true; }

  /// Posts the last messages, and starts the few seconds that they are given.
  void conclude(const Report& report);

  /// Waits for the rest of those. Returns notices of what is undelivered.
  std::vector<std::string> finish();

 private:
  Reporter reporter_;
  notify::CourierLink link_;
  bool has_ended_ = false;
};

}  // namespace oomcast::monitor
