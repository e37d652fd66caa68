#include "collect/probe/probe_collector.hpp"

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

/// Each caller takes a descriptor until its tables have been received.
constexpr std::size_t most_callers = 64;
/// Bounds the time of one `admit`, and what strangers can make the watcher map between two samples.
constexpr std::size_t most_deliveries = 16384;

bool has_ended(int pid) { return ::kill(pid, 0) != 0 && errno == ESRCH; }

/// Empty while nothing has been sent, and no descriptor if something else was.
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

}  // namespace

void ProbeListener::admit() {
  for (std::size_t count = 0; count < most_deliveries; ++count) {
    auto caller = accept_caller(socket_);
    if (!caller) return;
    if (caller->peer.pid > 0) callers_.push_back(std::move(*caller));
    if (callers_.size() >= most_callers) receive();
    if (callers_.size() >= most_callers) callers_.pop_front();
  }
}

void ProbeListener::receive() {
  // A shell script may start thousands of brief programs between two samples.
  std::erase_if(callers_, [&](const Caller& caller) {
    if (has_ended(caller.peer.pid)) return true;
    const auto file = receive_descriptor(caller.socket);
    auto tables = file && deliveries_.size() < most_deliveries ? ProbeTables::open(*file) : std::nullopt;
    if (tables) deliveries_.push_back({caller.peer.pid, std::move(*tables)});
    return file.has_value();
  });
}

std::vector<ProbeListener::Delivery> ProbeListener::take() {
  admit();
  receive();
  return std::exchange(deliveries_, {});
}

namespace {

static_assert(sample_weight == bytes(wire::sampling_interval));

/// A process that has had no probe for this long is worth a notice. Brief helpers of a job are not.
constexpr Seconds longest_unprobed = 5s;

/// Why a process has no tables, given its mappings. Empty if that is to be expected, as of a static program.
std::optional<std::string> explain_missing_probe(std::string_view maps) {
  if (contains(maps, "/liboomcast_probe")) {
    return "its probe could not report, as happens under a seccomp filter, a low `ulimit -f`, or with no descriptor "
           "to spare. Findings will name no line in it";
  }
  if (!contains(maps, "/python3")) return std::nullopt;
  return "it runs without the probe, as happens in a sandbox or when a static program or one written in Go has "
         "started it. Its lines, steps and GPU counters are not seen; put `oomcast run --` directly before the Python "
         "command";
}

}  // namespace

ProbeCollector::ProbeCollector(SystemFiles files, Descriptor socket)
    : files_(std::move(files)), listener_(std::move(socket)) {}

void ProbeCollector::follow(Seconds now, const std::vector<Process>& processes) {
  std::map<int, ProcessKey> members;
  for (const Process& process : processes) members.emplace(process.stat.key.pid, process.stat.key);
  std::erase_if(probes_, [&](const auto& entry) {
    const auto member = members.find(entry.first.pid);
    return member == members.end() || member->second != entry.first;
  });

  // After an exec, a process sends new tables, which replace the old.
  const auto take_up = [&](ProbeListener::Delivery& delivery) {
    const auto member = members.find(delivery.pid);
    if (member == members.end()) return false;
    probes_.insert_or_assign(member->second, Probe{std::move(delivery.tables)});
    return true;
  };
  for (auto& delivery : std::exchange(early_, {})) take_up(delivery);
  for (auto& delivery : listener_.take()) {
    if (!take_up(delivery)) early_.push_back(std::move(delivery));
  }
  drop_abandoned(processes);
  look_for_unprobed(now, processes);
}

void ProbeCollector::look_for_unprobed(Seconds now, const std::vector<Process>& processes) {
  std::map<ProcessKey, Seconds> due;
  for (const auto& [stat, counters] : processes) {
    if (told_of_unprobed_ || probes_.contains(stat.key)) continue;
    const auto known = unprobed_due_.find(stat.key);
    Seconds& time = due[stat.key] = known != unprobed_due_.end() ? known->second : now + longest_unprobed;
    if (now < time) continue;
    time = Seconds::max();
    if (const auto why = explain_missing_probe(files_.read(proc_path(stat.key.pid, "maps")).value_or("")))
      notice_once(told_of_unprobed_, fmt::format("pid {} ({}): {}", stat.key.pid, stat.name, *why));
  }
  unprobed_due_ = std::move(due);
}

/// After an exec without the probe, the old tables would vouch for a heap that they know nothing of.
void ProbeCollector::drop_abandoned(const std::vector<Process>& processes) {
  for (const auto& [stat, counters] : processes) {
    const auto found = probes_.find(stat.key);
    if (found == probes_.end() || stat.forked || found->second.family == stat.stack_start) continue;
    found->second.family = stat.stack_start;
    const std::string maps = files_.read(proc_path(stat.key.pid, "maps")).value_or("");
    if (!maps.empty() && maps.find(std::string("/memfd:") + wire::memfd_name) == std::string::npos)
      probes_.erase(found);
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
      notice_once(told_of_python_,
                  "this Python is not CPython 3.9 to 3.14 with the GIL, so findings will name libraries but no lines");
    }
    if (!contents.is_complete)
      notice_once(told_of_drops_, "the job allocates at more places than the probe can hold; new ones go unnamed");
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

void ProbeCollector::notice_once(bool& said, std::string notice) {
  if (!std::exchange(said, true)) notices_.push_back(std::move(notice));
}

}  // namespace oomcast::collect
