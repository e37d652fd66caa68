#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "collect/local_socket.hpp"
#include "collect/probe/probe_tables.hpp"
#include "collect/proc/procfs.hpp"
#include "data/evidence.hpp"

namespace oomcast::collect {

/// The socket over which each probe hands in its tables. Anyone can connect, so it only says who sent what.
class ProbeListener {
 public:
  struct Delivery {
    int pid = 0;  ///< The kernel's word, not the sender's.
    ProbeTables tables;
  };

  explicit ProbeListener(Descriptor socket) : socket_(std::move(socket)) {}

  /// Can be read when `admit` has work.
  [[nodiscard]] int descriptor() const { return socket_.get(); }

  /// Empties the kernel's queue of connections, in which a probe never waits for room.
  void admit();

  /// What has arrived, in order of connection.
  std::vector<Delivery> take();

 private:
  void receive();

  Descriptor socket_;
  std::deque<Caller> callers_;
  std::vector<Delivery> deliveries_;
};

/// Follows the probes of a job's processes, and adds up what they say.
class ProbeCollector {
 public:
  ProbeCollector(SystemFiles files, Descriptor socket);

  [[nodiscard]] ProbeListener& listener() { return listener_; }

  /// Takes up the tables of the job's new processes, and lets go of those of the dead, whose memory is free.
  void follow(Seconds now, const std::vector<Process>& processes);

  /// Fills in `evidence.sites` and `evidence.probed`.
  void read(SiteCatalog& catalog, HostEvidence& evidence);

  /// Whether all that this process allocates is known, as of the last `read`.
  [[nodiscard]] bool covers(ProcessKey key) const;

  void ask_for_objects(Seconds time) const;
  void ask_for_census(int pid) const;

  /// What the user should know, each said once.
  std::vector<std::string> take_notices() { return std::exchange(notices_, {}); }

 private:
  struct Probe {
    ProbeTables tables;
    bool is_complete = true;
    std::uint64_t family = 0;  ///< Of the program that was last seen to map the tables. An exec changes it.
  };

  void drop_abandoned(const std::vector<Process>& processes);
  void look_for_unprobed(Seconds now, const std::vector<Process>& processes);
  void notice_once(bool& said, std::string notice);

  SystemFiles files_;
  ProbeListener listener_;
  std::vector<ProbeListener::Delivery> early_;  ///< From processes that the tree may not have met yet.
  std::map<ProcessKey, Probe> probes_;
  std::map<ProcessKey, Seconds> unprobed_due_;  ///< When each process without tables is to be looked at.
  std::vector<std::string> notices_;
  bool told_of_unprobed_ = false;
  bool told_of_python_ = false;
  bool told_of_drops_ = false;
};

}  // namespace oomcast::collect
