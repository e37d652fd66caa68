#include "collect/probe/evidence_collector.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "probe/wire.hpp"

namespace oomcast::collect {
namespace {

/// Each connection takes a descriptor until its tables have been received.
constexpr std::size_t most_pending_connections = 64;
/// Bounds the time spent on accepting connections, and the tables that other users can make the watcher map between two
/// samples.
constexpr std::size_t most_received_tables = 16384;

bool has_ended(int pid) { return ::kill(pid, 0) != 0 && errno == ESRCH; }

/// Returns nothing if no message has arrived yet, and a closed descriptor if the message had no descriptor.
std::optional<Descriptor> receive_descriptor(const Descriptor& socket) {
  char nothing = 0;
  iovec data{.iov_base = &nothing, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  // With room for exactly one descriptor, the kernel closes any others.
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = CMSG_LEN(sizeof(int))};
  if (::recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC) < 0)
    return errno == EAGAIN ? std::nullopt : std::optional(Descriptor());
  const cmsghdr* const header = CMSG_FIRSTHDR(&message);
  if (header == nullptr || header->cmsg_type != SCM_RIGHTS || header->cmsg_len != CMSG_LEN(sizeof(int)))
    return Descriptor();
  int number = -1;
  std::memcpy(&number, CMSG_DATA(header), sizeof number);
  return Descriptor(number);
}

static_assert(sample_weight == bytes(wire::sampling_interval));

/// A process gets a notice once it has had no probe for this long. A job's short-lived helpers are not worth one.
constexpr Seconds longest_unprobed = 5s;

/// Why a process has no tables. Empty if that is normal, as it is for a static program.
std::optional<std::string> explain_missing_probe(const SystemFiles& files, int pid) {
  bool has_probe = false;
  bool has_python = false;
  for_each_mapping(files, pid, "/", [&](const MapEntry& entry) {
    has_probe = has_probe || contains(entry.name, "/liboomcast_probe");
    has_python = has_python || contains(entry.name, "/python3");
  });
  if (has_probe) {
    return "its probe could not report, so findings will name no line in this process. The usual causes are a seccomp "
           "filter, a low `ulimit -f`, or too many open files";
  }
  if (!has_python) return std::nullopt;
  return "it runs without the probe, so its lines, steps and GPU counters are not seen. This happens in a sandbox, or "
         "when a static program or a Go program starts it. To fix it, put `oomcast run --` directly before the Python "
         "command";
}

/// The share of one core for reading the probes' tables. Reading the lists of mappings gets the same share again. A
/// leak in a young job must be found from few samples, so the share starts high and falls with the job's age.
double cpu_share_at(Seconds age) { return std::max(0.0005, 0.01 * std::min(1.0, 30s / std::max<Seconds>(age, 1s))); }

/// A list of mappings is read again once the process's memory has changed by this much.
constexpr Bytes notable_memory_change = 512_KiB;

}  // namespace

void ProbeListener::accept_pending() {
  for (std::size_t count = 0; count < most_received_tables; ++count) {
    auto connection = accept_connection(socket_);
    if (!connection) return;
    if (connection->peer.pid > 0) connections_.push_back(std::move(*connection));
    if (connections_.size() >= most_pending_connections) receive();
    if (connections_.size() >= most_pending_connections) connections_.pop_front();
  }
}

void ProbeListener::receive() {
  // A shell script may start thousands of brief programs between two samples.
  std::erase_if(connections_, [&](const LocalConnection& connection) {
    if (has_ended(connection.peer.pid)) return true;
    const auto file = receive_descriptor(connection.socket);
    auto tables = file && received_.size() < most_received_tables ? ProbeTables::open(*file) : std::nullopt;
    if (tables) received_.push_back({connection.peer.pid, std::move(*tables)});
    return file.has_value();
  });
}

std::vector<ProbeListener::ReceivedTables> ProbeListener::take() {
  accept_pending();
  receive();
  return std::exchange(received_, {});
}

ProbeCollector::ProbeCollector(SystemFiles files, Descriptor socket)
    : files_(std::move(files)), listener_(std::move(socket)) {}

void ProbeCollector::update_processes(Seconds now, const std::vector<Process>& processes) {
  std::map<int, ProcessKey> members;
  for (const Process& process : processes) members.emplace(process.stat.key.pid, process.stat.key);
  std::erase_if(probes_, [&](const auto& entry) {
    const auto member = members.find(entry.first.pid);
    return member == members.end() || member->second != entry.first;
  });

  // After an exec, a process sends new tables, which replace the old.
  const auto adopt = [&](ProbeListener::ReceivedTables& received) {
    const auto member = members.find(received.pid);
    if (member == members.end()) return false;
    probes_.insert_or_assign(member->second, Probe{std::move(received.tables)});
    return true;
  };
  for (auto& received : std::exchange(unmatched_, {})) adopt(received);
  for (auto& received : listener_.take()) {
    if (!adopt(received)) unmatched_.push_back(std::move(received));
  }
  drop_stale_tables(processes);
  report_unprobed(now, processes);
}

void ProbeCollector::report_unprobed(Seconds now, const std::vector<Process>& processes) {
  std::map<ProcessKey, Seconds> due;
  for (const auto& [stat, counters] : processes) {
    if (reported_unprobed_ || probes_.contains(stat.key)) continue;
    const auto known = unprobed_due_.find(stat.key);
    Seconds& time = due[stat.key] = known != unprobed_due_.end() ? known->second : now + longest_unprobed;
    if (now < time) continue;
    time = Seconds::max();
    if (const auto why = explain_missing_probe(files_, stat.key.pid))
      notice_once(reported_unprobed_, fmt::format("pid {} ({}): {}", stat.key.pid, stat.name, *why));
  }
  unprobed_due_ = std::move(due);
}

/// After an exec without the probe, the old tables describe a heap that has gone, and would make the new one seem
/// covered.
void ProbeCollector::drop_stale_tables(const std::vector<Process>& processes) {
  for (const auto& [stat, counters] : processes) {
    const auto found = probes_.find(stat.key);
    if (found == probes_.end() || stat.forked || found->second.stack_start == stat.stack_start) continue;
    found->second.stack_start = stat.stack_start;
    bool has_tables = false;
    const bool is_readable = for_each_mapping(files_, stat.key.pid, std::string("/memfd:") + wire::memfd_name,
                                              [&](const MapEntry&) { has_tables = true; });
    if (is_readable && !has_tables) probes_.erase(found);
  }
}

void ProbeCollector::read(SiteCatalog& catalog, HostEvidence& evidence) {
  for (auto& [key, probe] : probes_) {
    const auto contents = probe.tables.read(catalog);
    if (!contents.misses_malloc) evidence.probed.insert(key.pid);
    probe.is_complete = contents.is_complete && contents.sees_every_malloc;
    std::map<SiteId, Bytes> own;
    for (const auto& [site, live] : contents.live) own[site] += live;
    for (const auto& [site, live] : own) {
      SiteUsage& usage = evidence.sites[site];
      usage.live += live;
      ++usage.processes;
      if (live > usage.heaviest) std::tie(usage.heaviest_pid, usage.heaviest) = std::pair(key.pid, live);
    }
    if (contents.has_unknown_python) {
      notice_once(reported_python_,
                  "this Python is not CPython 3.9 to 3.14 with the GIL, so findings will name libraries but no lines");
    }
    if (!contents.is_complete) {
      notice_once(reported_drops_,
                  "the job allocates at more places than the probe can record, so findings cannot name new places");
    }
  }
}

bool ProbeCollector::covers(ProcessKey key) const {
  const auto found = probes_.find(key);
  return found != probes_.end() && found->second.is_complete;
}

void ProbeCollector::ask_for_objects(Seconds time) const {
  for (const auto& [key, probe] : probes_) probe.tables.ask_for_objects(time);
}

void ProbeCollector::ask_for_census(int pid) const {
  for (const auto& [key, probe] : probes_) {
    if (key.pid == pid) probe.tables.ask_for_census();
  }
}

void ProbeCollector::ask_for_survey() const {
  for (const auto& [key, probe] : probes_) probe.tables.ask_for_survey();
}

std::vector<Bound> ProbeCollector::read_blocks() const {
  std::vector<Bound> bounds;
  for (const auto& [key, probe] : probes_) {
    for (const auto& [address, size, site] : probe.tables.blocks()) {
      const double share = read_touched_share(files_, key.pid, address, size).value_or(1);
      if (share == 1) continue;
      // Forked processes get their blocks at the same addresses.
      bounds.push_back({.kind = BoundKind::block,
                        .number = static_cast<std::int64_t>(site),
                        .identity = static_cast<std::int64_t>(address) + key.pid,
                        .done = std::llround(share * static_cast<double>(size)),
                        .total = static_cast<std::int64_t>(size),
                        .host_item_size = Bytes(1)});
    }
  }
  return bounds;
}

void ProbeCollector::notice_once(bool& is_reported, std::string notice) {
  if (!std::exchange(is_reported, true)) notices_.push_back(std::move(notice));
}

std::optional<HostEvidence> EvidenceCollector::complete(HostEvidence evidence, const std::vector<Process>& processes) {
  const Seconds elapsed = evidence.time - previous_.value_or(evidence.time - 1s);
  previous_ = evidence.time;
  table_budget_.earn(elapsed, cpu_share_at(evidence.time));
  map_budget_.earn(elapsed, cpu_share_at(evidence.time));

  update_mappings(processes);
  if (probes_) {
    probes_->update_processes(evidence.time, processes);
    if (!table_budget_.spend([&] { probes_->read(catalog_, evidence); })) return std::nullopt;
  }
  for (const auto& [key, mappings] : mappings_) {
    if (!mappings.first) continue;
    const Bytes heap = mappings.latest.heap - mappings.first->heap;
    evidence.heap_added += heap;
    if (probes_ && probes_->covers(key)) evidence.probed_heap_added += heap;
    evidence.anonymous_added += mappings.latest.anonymous - mappings.first->anonymous;
  }
  return evidence;
}

void EvidenceCollector::update_mappings(const std::vector<Process>& processes) {
  std::map<ProcessKey, Mappings> living;
  std::multimap<Bytes, const Process*, std::greater<>> by_change;
  for (const Process& process : processes) {
    const auto known = mappings_.find(process.stat.key);
    const bool is_known = known != mappings_.end() && known->second.stack_start == process.stat.stack_start;
    const Mappings& mappings = living[process.stat.key] = is_known ? known->second : Mappings{process.stat.stack_start};
    const Bytes change(std::abs((process.counters.anonymous - mappings.resident).count()));
    if (change >= notable_memory_change) by_change.emplace(change, &process);
  }
  mappings_ = std::move(living);

  for (const auto& entry : by_change) {
    const Process& process = *entry.second;
    map_budget_.spend([&] {
      Mappings& mappings = mappings_.at(process.stat.key);
      mappings.resident = process.counters.anonymous;
      const auto sizes = read_mapped_sizes(files_, process.stat.key.pid);
      if (!sizes) return;
      mappings.latest = *sizes;
      if (!mappings.first) mappings.first = mappings.latest;
    });
  }
}

}  // namespace oomcast::collect
