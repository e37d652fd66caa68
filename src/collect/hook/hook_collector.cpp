#include "collect/hook/hook_collector.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "collect/hook/hook_protocol.hpp"

namespace oomcast::collect {
namespace {

/// The most connections that are accepted at a time, so that a flood of them cannot delay a sample.
constexpr std::size_t most_new_hooks = 256;
constexpr std::size_t longest_packet = 192 * 1024;
constexpr std::size_t most_waiting_reports = 32;

/// The process tree may take this many samples to meet a new process.
constexpr int samples_to_be_known = 3;

/// A process that is still there this long after its hook has hung up has become another program.
constexpr Seconds longest_shutdown = 30s;

/// When one rank fails, the others may wait for it for half an hour.
constexpr Seconds longest_death = 35min;
constexpr std::size_t most_last_words = 32;

void wake_for(const Descriptor& events, const Descriptor& socket) {
  epoll_event event{.events = EPOLLIN};
  ::epoll_ctl(events.get(), EPOLL_CTL_ADD, socket.get(), &event);
}

bool says_only_state(const HookReport& report) {
  return !report.snapshot && !report.census && !report.oom && !report.has_stopped;
}

/// A peak between two samples counts, whichever report had it, and so does the low of the present step.
void keep_extremes(const HookState& earlier, HookState& later) {
  for (DeviceUsage& device : later.devices) {
    for (const DeviceUsage& old : earlier.devices) {
      if (old.framework != device.framework || old.index != device.index) continue;
      device.high = std::max(device.high, old.high);
      if (later.step && later.step == earlier.step) device.allocated = std::min(device.allocated, old.allocated);
    }
  }
}

}  // namespace

HookCollector::HookCollector(Descriptor listener, Masker& masker)
    : masker_(&masker),
      listener_(std::move(listener)),
      events_(::epoll_create1(EPOLL_CLOEXEC)),
      most_connections_(raise_descriptor_limit() / 2) {
  wake_for(events_, listener_);
}

bool HookCollector::receive(Seconds now) {
  bool wants_sample = admit();
  for (Connection& connection : connections_) wants_sample = read_from(connection, now) || wants_sample;
  return wants_sample;
}

bool HookCollector::admit() {
  const std::size_t before = connections_.size();
  for (std::size_t count = 0; count < most_new_hooks; ++count) {
    auto caller = accept_caller(listener_);
    if (!caller) break;
    const bool may_be_the_job = caller->peer.uid == ::geteuid() || ::geteuid() == 0;
    if (!may_be_the_job) continue;
    if (connections_.size() >= most_connections_) {
      has_refused_ = true;
      continue;
    }
    wake_for(events_, caller->socket);
    connections_.push_back({std::move(*caller)});
  }
  return connections_.size() > before;
}

bool HookCollector::read_from(Connection& connection, Seconds now) {
  Descriptor& socket = connection.caller.socket;
  auto& reports = connection.reports;
  packet_.resize(longest_packet);
  bool wants_sample = false;
  bool has_asked = false;
  for (std::size_t count = 0; socket && count < most_waiting_reports; ++count) {
    const ssize_t size = ::recv(socket.get(), packet_.data(), packet_.size(), 0);
    // A hook that ends with answers unread resets the connection. What it sent last still follows.
    if (size < 0 && errno == ECONNRESET) continue;
    if (size == 0 || (size < 0 && errno != EAGAIN)) socket.reset();
    if (size <= 0) break;
    HookReport report = parse_report(std::string_view(packet_).substr(0, static_cast<std::size_t>(size)), *masker_);
    report.pid = connection.caller.peer.pid;
    report.time = now;
    if (!report.final_output.empty()) {
      keep_last_words(connection, std::move(report));
      continue;
    }
    has_asked = true;
    wants_sample = wants_sample || report.wants_sample || report.oom;
    if (!reports.empty()) {
      keep_extremes(reports.back().state, report.state);
      report.is_from_loop = report.is_from_loop || reports.back().is_from_loop;
    }
    if (!reports.empty() && (says_only_state(reports.back()) || reports.size() == most_waiting_reports))
      reports.pop_back();
    reports.push_back(std::move(report));
  }
  if (has_asked && connection.is_member) answer(connection);
  return wants_sample && connection.is_member;
}

void HookCollector::keep_last_words(const Connection& connection, HookReport report) {
  // They come over a connection of their own, from a Python that may be gone before a sample can see it.
  if (!connection.is_member && connection.caller.peer.uid != ::geteuid()) return;
  last_words_.emplace_front(report.time, std::move(report.final_output));
  last_words_.resize(std::min(last_words_.size(), most_last_words));
}

std::vector<HookReport> HookCollector::take(Seconds now, const std::vector<Process>& processes) {
  std::set<int> members;
  for (const Process& process : processes) members.insert(process.stat.key.pid);
  std::vector<HookReport> taken;
  for (Connection& connection : connections_) {
    const int pid = connection.caller.peer.pid;
    connection.is_member = connection.is_member || members.contains(pid);
    if (!connection.is_member) {
      if (++connection.samples_as_stranger >= samples_to_be_known) connection.caller.socket.reset();
      continue;
    }
    // A fork that Python was not told of keeps the socket open after its owner has gone.
    if (!members.contains(pid)) connection.caller.socket.reset();
    if (!connection.reports.empty()) states_[pid] = connection.reports.back().state;
    if (connection.caller.socket) hung_up_at_.erase(pid);
    if (!connection.caller.socket) hung_up_at_.emplace(pid, now);
    std::ranges::move(std::exchange(connection.reports, {}), std::back_inserter(taken));
  }
  std::erase_if(connections_, [](const Connection& connection) { return !connection.caller.socket; });
  std::erase_if(hung_up_at_, [&](const auto& entry) {
    const auto [pid, time] = entry;
    if (const auto state = states_.find(pid); state != states_.end()) state->second.is_final = true;
    if (members.contains(pid) && now - time < longest_shutdown) return false;
    states_.erase(pid);
    return true;
  });
  return taken;
}

std::string HookCollector::final_output(Seconds now) const {
  std::string log;
  for (const auto& [time, words] : last_words_) log += now - time < longest_death ? words : "";
  return log;
}

void HookCollector::answer_with(std::string status, bool is_news, const std::set<int>& traced) {
  status_ = std::move(status);
  for (Connection& connection : connections_) {
    const bool is_traced = traced.contains(connection.caller.peer.pid);
    const bool has_changed = std::exchange(connection.is_traced, is_traced) != is_traced;
    if (connection.is_member && (is_news || has_changed || !connection.is_answered)) answer(connection);
  }
}

void HookCollector::answer(Connection& connection) const {
  const std::string text = status_ + (connection.is_traced ? "trace\t1\n" : "");
  connection.is_answered = ::send(connection.caller.socket.get(), text.data(), text.size(), MSG_NOSIGNAL) > 0;
}

}  // namespace oomcast::collect
