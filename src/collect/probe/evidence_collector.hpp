#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collect/cpu_budget.hpp"
#include "collect/local_socket.hpp"
#include "collect/probe/probe_tables.hpp"
#include "collect/proc/procfs.hpp"
#include "data/bound.hpp"
#include "data/evidence.hpp"

namespace oomcast::collect {

/// The socket over which each probe sends its tables. Any user can connect, so the caller must check each sender's pid.
class ProbeListener {
 public:
  struct ReceivedTables {
    int pid = 0;  ///< From the kernel, so the sender cannot fake it.
    ProbeTables tables;
  };

  explicit ProbeListener(Descriptor socket) : socket_(std::move(socket)) {}

  /// Becomes readable when connections are waiting.
  [[nodiscard]] int descriptor() const { return socket_.get(); }

  /// Accepts the waiting connections. Call it promptly, because a probe does not wait if the kernel's queue is full.
  void accept_pending();

  /// The tables that have arrived since the last call, in order of connection.
  std::vector<ReceivedTables> take();

 private:
  void receive();

  Descriptor socket_;
  std::deque<LocalConnection> connections_;
  std::vector<ReceivedTables> received_;
};

/// Keeps the probe tables of a job's processes, and adds up their sites.
class ProbeCollector {
 public:
  ProbeCollector(SystemFiles files, Descriptor socket);

  [[nodiscard]] ProbeListener& listener() { return listener_; }

  /// Adopts the tables of the job's new processes, and drops the tables of processes that have ended.
  void update_processes(Seconds now, const std::vector<Process>& processes);

  /// Fills in `evidence.sites` and `evidence.probed`.
  void read(SiteCatalog& catalog, HostEvidence& evidence);

  /// Whether the probe sees all the allocations of this process, as of the last `read`.
  [[nodiscard]] bool covers(ProcessKey key) const;

  void ask_for_objects(Seconds time) const;
  void ask_for_census(int pid) const;
  void ask_for_survey() const;

  /// How much of each large block the job has touched. The blocks that are full are left out.
  [[nodiscard]] std::vector<Bound> read_blocks() const;

  /// The new notices for the user. Each is given only once.
  std::vector<std::string> take_notices() { return std::exchange(notices_, {}); }

 private:
  struct Probe {
    ProbeTables tables;
    bool is_complete = true;
    std::uint64_t stack_start = 0;  ///< Identifies the program that was last seen to map the tables.
  };

  void drop_stale_tables(const std::vector<Process>& processes);
  void report_unprobed(Seconds now, const std::vector<Process>& processes);
  void notice_once(bool& is_reported, std::string notice);

  SystemFiles files_;
  ProbeListener listener_;
  std::vector<ProbeListener::ReceivedTables> unmatched_;  ///< From processes that the tree may not have found yet.
  std::map<ProcessKey, Probe> probes_;
  std::map<ProcessKey, Seconds> unprobed_due_;  ///< When to check each process that has no tables.
  std::vector<std::string> notices_;
  bool reported_unprobed_ = false;
  bool reported_python_ = false;
  bool reported_drops_ = false;
};

/// Adds the more expensive evidence to the kernel's figures: the growth of each kind of mapping, and the probes' sites.
class EvidenceCollector {
 public:
  explicit EvidenceCollector(SystemFiles files) : files_(std::move(files)) {}

  void listen_for_probes(Descriptor socket) { probes_.emplace(files_, std::move(socket)); }

  /// Null without the probe.
  [[nodiscard]] ProbeCollector* probes() { return probes_ ? &*probes_ : nullptr; }
  /// The sites that the evidence has been the first to mention since the last call.
  NewSites take_new_sites() { return catalog_.take_new(); }

  /// Returns nothing if the CPU budget does not allow reading the probes in this sample.
  std::optional<HostEvidence> complete(HostEvidence evidence, const std::vector<Process>& processes);

 private:
  struct Mappings {
    std::uint64_t stack_start = 0;  ///< Changes at an exec.
    std::optional<MappedSizes> first;
    MappedSizes latest;
    Bytes resident;  ///< The process's anonymous memory when `latest` was read.
  };

  void update_mappings(const std::vector<Process>& processes);

  SystemFiles files_;
  SiteCatalog catalog_;
  std::optional<ProbeCollector> probes_;
  std::map<ProcessKey, Mappings> mappings_;
  CpuBudget table_budget_;
  CpuBudget map_budget_;
  std::optional<Seconds> previous_;
};

}  // namespace oomcast::collect
