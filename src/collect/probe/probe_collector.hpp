#pragma once

#include <map>
#include <string>
#include <vector>

#include "collect/probe/probe_listener.hpp"
#include "collect/probe/probe_tables.hpp"
#include "collect/procfs.hpp"
#include "core/evidence.hpp"

namespace oomcast::collect {

/// Follows the probes of a job's processes, and adds up what they say.
class ProbeCollector {
 public:
  /// Throws `std::system_error` if the socket cannot be opened.
  explicit ProbeCollector(const std::string& socket_name);

  [[nodiscard]] ProbeListener& listener() { return listener_; }

  /// Takes up the tables of the job's new processes, and lets go of those of the dead, whose memory is free.
  void follow(const std::vector<Process>& processes);

  /// Fills in `evidence.sites` and `evidence.is_probed`.
  void read(SiteCatalog& catalog, Evidence& evidence);

  /// Whether all that this process allocates is known, as of the last `read`.
  [[nodiscard]] bool covers(ProcessKey key) const;

  void ask_for_objects(Seconds time) const;

  /// What the user should know, each said once.
  std::vector<std::string> take_notices() { return std::exchange(notices_, {}); }

 private:
  struct Probe {
    ProbeTables tables;
    bool is_complete = true;
  };

  void notice_once(bool& said, std::string notice);

  ProbeListener listener_;
  std::vector<ProbeListener::Delivery> early_;  ///< From processes that the tree may not have met yet.
  std::map<ProcessKey, Probe> probes_;
  std::vector<std::string> notices_;
  bool told_of_python_ = false;
  bool told_of_drops_ = false;
};

}  // namespace oomcast::collect
