#include "collect/hook/hook_collector.hpp"

#include <fmt/format.h>
#include <sys/epoll.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/text.hpp"
#include "data/outcome.hpp"

namespace oomcast::collect {
namespace {

constexpr std::size_t longest_field = 300;
constexpr std::size_t longest_key = 40;
constexpr std::size_t most_list_items = 64;
constexpr std::size_t most_frames = 2048;
constexpr std::size_t deepest_stack = 256;
constexpr std::size_t longest_summary = 16384;
constexpr std::size_t longest_final_output = 65536;

/// Cuts a long field at its start, since the end of a path is the useful part.
std::string end_of(std::string_view text) {
  const std::size_t surplus = text.size() - std::min(text.size(), longest_field);
  return std::string(text.substr(whole_characters(text, surplus).size()));
}

/// `path` with each long dict key in it cut short, as in `cache['a long ke...']`.
std::string with_short_keys(std::string_view path) {
  std::string shown;
  while (!path.empty()) {
    const std::size_t open = std::min(path.find("['"), path.find("[\""));
    if (open == std::string_view::npos) break;
    const std::string closer{path[open + 1], ']'};
    shown += path.substr(0, open + 2);
    path.remove_prefix(open + 2);
    const std::string_view key = path.substr(0, path.find(closer));
    shown += shortened(key, longest_key);
    path.remove_prefix(key.size());
  }
  return shown.append(path);
}

/// Reads the tab-separated fields of one line, from left to right. An empty or missing field is unknown.
class Fields {
 public:
  Fields(std::string_view line, const Masker& masker) : rest_(line), masker_(&masker) {}

  [[nodiscard]] bool are_left() const { return !rest_.empty(); }

  std::string_view raw() {
    const std::string_view field = rest_.substr(0, rest_.find('\t'));
    rest_.remove_prefix(std::min(rest_.size(), field.size() + 1));
    return field;
  }

  std::string text() { return end_of(printable(masker_->text(raw()))); }

  [[nodiscard]] std::string shown_path(std::string_view path) const {
    return end_of(with_short_keys(printable(masker_->text(path))));
  }

  Container container() {
    const std::string_view path = raw();
    return {.path = shown_path(path),
            .type = text(),
            .items = number<std::int64_t>().value_or(0),
            .item_size = number<Bytes>().value_or(Bytes()),
            .path_hash = std::hash<std::string_view>()(path)};
  }

  /// Accepts numbers from `least` up to `largest_size`, so that sums of them cannot overflow.
  template <typename Value>
  std::optional<Value> number(std::int64_t least = 0) {
    const auto value = to_number<std::int64_t>(raw());
    if (!value || *value < least || bytes(*value) > largest_size) return std::nullopt;
    if constexpr (std::is_same_v<Value, Bytes>) {
      return bytes(*value);
    } else {
      return static_cast<Value>(*value);
    }
  }

  /// A long text is sent as several fields, up to the end of the line. It is not masked here, so its user must mask it.
  std::string long_text() {
    std::string joined;
    while (are_left()) joined += printable(raw());
    return joined;
  }

  Bytes change() { return number<Bytes>(-largest_size.rounded()).value_or(Bytes()); }

  Frame frame() { return {.function = text(), .file = text(), .line = number<int>().value_or(0)}; }

  std::optional<Source> framework() {
    const auto source = from_name<Source>(raw());
    return is_framework(source) ? source : std::nullopt;
  }

 private:
  std::string_view rest_;
  const Masker* masker_;
};

void read_device(Fields& fields, std::vector<DeviceUsage>& devices) {
  const auto framework = fields.framework();
  const auto index = fields.number<unsigned>();
  std::string identity = fields.text();
  const auto allocated = fields.number<Bytes>();
  if (!framework || !index || *index >= most_list_items || !allocated || devices.size() == most_list_items) return;
  devices.push_back({.framework = *framework,
                     .index = *index,
                     .identity = std::move(identity),
                     .allocated = *allocated,
                     .high = fields.number<Bytes>().value_or(*allocated),
                     .peak = fields.number<Bytes>(),
                     .reserved = fields.number<Bytes>(),
                     .split = fields.number<Bytes>(),
                     .cap = fields.number<Bytes>(1),
                     .retries = fields.number<double>(),
                     .ooms = fields.number<double>(),
                     .idle_private = fields.number<Bytes>(),
                     .allocations = fields.number<double>()});
}

/// A site's stack is a list of indices into the `known` frames, which come before it in the packet.
void read_site(Fields& fields, const std::vector<Frame>& known, GpuSnapshot& snapshot) {
  const auto live = fields.number<Bytes>();
  std::vector<Frame> frames;
  while (fields.are_left() && frames.size() < deepest_stack) {
    const auto number = fields.number<std::size_t>();
    if (number && *number < known.size()) frames.push_back(known[*number]);
  }
  if (live && !frames.empty() && snapshot.size() < most_list_items) snapshot[frames] += *live;
}

void read_bound(Fields& fields, std::vector<Bound>& bounds) {
  const auto kind = from_name<BoundKind>(fields.raw());
  const auto certainty = from_name<Certainty>(fields.raw());
  std::string name = fields.shown_path(fields.raw());
  const auto number = fields.number<std::int64_t>();
  const auto identity = fields.number<std::int64_t>();
  const auto done = fields.number<std::int64_t>();
  const auto total = fields.number<std::int64_t>();
  if (!kind || !certainty || !number || !identity || !done || !total || bounds.size() == most_list_items) return;
  bounds.push_back({*kind, std::move(name), *number, *identity, *done, *total, fields.number<Bytes>().value_or(Bytes()),
                    fields.number<Bytes>().value_or(Bytes()), *certainty});
}

std::optional<FrameworkOom> read_oom(Fields& fields) {
  const auto framework = fields.framework();
  if (!framework) return std::nullopt;
  const auto size = [&] { return fields.number<Bytes>(); };
  return FrameworkOom{.framework = *framework,
                      .index = fields.number<unsigned>(),
                      .figures = {.requested = size(),
                                  .allocated = size(),
                                  .reserved = size(),
                                  .free = size(),
                                  .capacity = size(),
                                  .allowed = size()}};
}

/// The lines of a census or a survey.
void read_object_line(std::string_view keyword, Fields& fields, HookReport& report) {
  if (keyword == "census") {
    report.census.emplace();
  } else if (keyword == "container" && report.census && report.census->size() < most_list_items) {
    report.census->push_back(fields.container());
  } else if (keyword == "survey") {
    report.survey.emplace();
  } else if (keyword == "bound" && report.survey) {
    read_bound(fields, *report.survey);
  }
}

void read_state_line(std::string_view keyword, Fields& fields, HookState& state) {
  if (keyword == "step") {
    state.step = fields.number<std::int64_t>();
    state.last_step = fields.number<std::int64_t>();
  } else if (keyword == "batches") {
    state.batches = fields.number<std::int64_t>();
  } else if (keyword == "phase") {
    state.phase = fields.text();
  } else if (keyword == "device") {
    read_device(fields, state.devices);
  } else if (keyword == "gained" && state.gains.size() < most_list_items) {
    std::string phase = fields.text();
    state.gains[std::move(phase)] = {fields.change(), fields.change()};
  } else if (keyword == "generator") {
    state.generator = fields.frame();
  }
}

/// The most connections that are accepted at a time, so that a flood of them cannot delay a sample.
constexpr std::size_t most_accepted_at_once = 256;

constexpr std::size_t most_waiting_reports = 32;

/// The process tree may need this many samples to find a new process. After that, a client outside it is dropped.
constexpr int samples_to_join_tree = 3;

/// If a process still exists this long after its hook has disconnected, it has called exec and is not shutting down.
constexpr Seconds longest_shutdown = 30s;

constexpr std::size_t most_final_outputs = 32;

void add_to_epoll(const Descriptor& events, const Descriptor& socket) {
  epoll_event event{.events = EPOLLIN};
  ::epoll_ctl(events.get(), EPOLL_CTL_ADD, socket.get(), &event);
}

bool has_only_state(const HookReport& report) {
  return !report.snapshot && !report.census && !report.survey && !report.oom && !report.has_stopped;
}

/// Merges two reports from one sampling interval. It keeps the higher peak, and within one step the lower level.
void keep_extremes(const HookState& earlier, HookState& later) {
  const bool is_same_step = later.step && later.step == earlier.step && later.batches == earlier.batches;
  for (DeviceUsage& device : later.devices) {
    for (const DeviceUsage& old : earlier.devices) {
      if (old.framework != device.framework || old.index != device.index) continue;
      device.high = std::max(device.high, old.high);
      if (is_same_step) device.allocated = std::min(device.allocated, old.allocated);
    }
  }
}

}  // namespace

HookReport parse_report(std::string_view packet, Masker& masker) {
  HookReport report;
  std::vector<Frame> frames;
  for (const std::string_view line : words(packet, "\n")) {
    Fields fields(line, masker);
    const std::string_view keyword = fields.raw();
    if (keyword == "variable") {
      const std::string_view name = fields.raw();
      masker.add_variable(name, fields.long_text());
    } else if (keyword == "sample") {
      report.wants_sample = true;
    } else if (keyword == "loop") {
      report.is_from_loop = true;
    } else if (keyword == "stopped") {
      report.has_stopped = true;
    } else if (keyword == "snapshot") {
      report.snapshot.emplace();
    } else if (keyword == "frame" && frames.size() < most_frames) {
      frames.push_back(fields.frame());
    } else if (keyword == "site" && report.snapshot) {
      read_site(fields, frames, *report.snapshot);
    } else if (keyword == "summary" && report.memory_summary.size() < longest_summary) {
      report.memory_summary += fields.text() + "\n";
    } else if (keyword == "said" && report.final_output.size() < longest_final_output) {
      report.final_output += fields.long_text() + '\n';
    } else if (keyword == "notice" && report.notices.size() < most_list_items) {
      report.notices.push_back(fields.text());
    } else if (keyword == "oom") {
      report.oom = read_oom(fields);
    } else if (keyword == "uncaught" && report.oom) {
      report.oom->uncaught = fields.long_text();
    } else {
      read_object_line(keyword, fields, report);
      read_state_line(keyword, fields, report.state);
    }
  }
  return report;
}

std::string format_status(const Resource* worst, std::int64_t incident) {
  std::string text = fmt::format("incident\t{}\n", incident);
  if (worst == nullptr) return text;
  const auto add = [&](std::string_view name, const auto& value) { text += fmt::format("{}\t{}\n", name, value); };
  const Forecast& forecast = worst->forecast;
  if (worst->level() != Level::resolved) add("level", name_of(worst->level()));
  add("verdict", name_of(forecast.verdict));
  add("kind", name_of(worst->series.id.kind()));
  add("resource", worst->series.id.name());
  add("used_bytes", worst->used.count());
  if (worst->limit) add("limit_bytes", worst->limit->count());
  const Alert* const by_neighbours = worst->neighbour_alert();
  for (const ForecastFigure& figure : figures_of(by_neighbours != nullptr ? by_neighbours->forecast : forecast)) {
    if (figure.value) add(figure.name, *figure.value);
  }
  return text;
}

HookCollector::HookCollector(Descriptor listener, Masker& masker)
    : masker_(&masker),
      listener_(std::move(listener)),
      events_(::epoll_create1(EPOLL_CLOEXEC)),
      most_clients_(raise_descriptor_limit() / 2) {
  add_to_epoll(events_, listener_);
}

bool HookCollector::receive(Seconds now) {
  bool wants_sample = accept_new();
  for (Client& client : clients_) wants_sample = read_from(client, now) || wants_sample;
  return wants_sample;
}

bool HookCollector::accept_new() {
  const std::size_t before = clients_.size();
  for (std::size_t count = 0; count < most_accepted_at_once; ++count) {
    auto connection = accept_connection(listener_);
    if (!connection) break;
    const bool may_be_the_job = connection->peer.uid == ::geteuid() || ::geteuid() == 0;
    if (!may_be_the_job) continue;
    if (clients_.size() >= most_clients_) {
      has_refused_ = true;
      continue;
    }
    add_to_epoll(events_, connection->socket);
    clients_.push_back({std::move(*connection)});
  }
  return clients_.size() > before;
}

bool HookCollector::read_from(Client& client, Seconds now) {
  Descriptor& socket = client.connection.socket;
  auto& reports = client.reports;
  bool wants_sample = false;
  bool expects_status = false;
  for (std::size_t count = 0; socket && count < most_waiting_reports; ++count) {
    const ssize_t size = ::recv(socket.get(), packet_->data(), packet_->size(), 0);
    // If a hook exits with unread statuses, the connection is reset. Its last packets can still be read after that.
    if (size < 0 && errno == ECONNRESET) continue;
    if (size == 0 || (size < 0 && errno != EAGAIN)) socket.reset();
    if (size <= 0) break;
    HookReport report = parse_report({packet_->data(), static_cast<std::size_t>(size)}, *masker_);
    report.pid = client.connection.peer.pid;
    report.time = now;
    if (!report.final_output.empty()) {
      keep_final_output(client, std::move(report));
      continue;
    }
    expects_status = true;
    wants_sample = wants_sample || report.wants_sample || report.oom;
    if (!reports.empty()) {
      keep_extremes(reports.back().state, report.state);
      report.is_from_loop = report.is_from_loop || reports.back().is_from_loop;
    }
    if (!reports.empty() && (has_only_state(reports.back()) || reports.size() == most_waiting_reports))
      reports.pop_back();
    reports.push_back(std::move(report));
  }
  if (expects_status && client.is_member) send_to(client);
  return wants_sample && client.is_member;
}

void HookCollector::keep_final_output(const Client& client, HookReport report) {
  // The output comes over a connection of its own, from a process that may exit before any sample has seen it.
  if (!client.is_member && client.connection.peer.uid != ::geteuid()) return;
  final_outputs_.emplace_front(report.time, std::move(report.final_output));
  final_outputs_.resize(std::min(final_outputs_.size(), most_final_outputs));
}

std::vector<HookReport> HookCollector::take(Seconds now, const std::vector<Process>& processes) {
  std::set<int> members;
  for (const Process& process : processes) members.insert(process.stat.key.pid);
  std::vector<HookReport> taken;
  for (Client& client : clients_) {
    const int pid = client.connection.peer.pid;
    client.is_member = client.is_member || members.contains(pid);
    if (!client.is_member) {
      if (++client.samples_outside_tree >= samples_to_join_tree) client.connection.socket.reset();
      continue;
    }
    // A child that was forked without Python's knowledge keeps the socket open after the hook's process has ended.
    if (!members.contains(pid)) client.connection.socket.reset();
    if (!client.reports.empty()) states_[pid] = client.reports.back().state;
    if (client.connection.socket) disconnected_at_.erase(pid);
    if (!client.connection.socket) disconnected_at_.emplace(pid, now);
    std::ranges::move(std::exchange(client.reports, {}), std::back_inserter(taken));
  }
  std::erase_if(clients_, [](const Client& client) { return !client.connection.socket; });
  std::erase_if(disconnected_at_, [&](const auto& entry) {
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
  for (const auto& [time, output] : final_outputs_) log += now - time < rank_timeout ? output : "";
  return log;
}

void HookCollector::set_status(std::string status, bool is_urgent, const std::set<int>& traced) {
  status_ = std::move(status);
  for (Client& client : clients_) {
    const bool is_traced = traced.contains(client.connection.peer.pid);
    const bool has_changed = std::exchange(client.is_traced, is_traced) != is_traced;
    if (client.is_member && (is_urgent || has_changed || !client.has_status)) send_to(client);
  }
}

void HookCollector::send_to(Client& client) const {
  const std::string text = status_ + (client.is_traced ? "trace\t1\n" : "");
  client.has_status = ::send(client.connection.socket.get(), text.data(), text.size(), MSG_NOSIGNAL) > 0;
}

}  // namespace oomcast::collect
