#include "cli/top_sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "base/worker.hpp"
#include "cluster/http/listener.hpp"
#include "report/html/overview_json.hpp"
#include "report/top/terminal.hpp"
#include "store/recording/reader.hpp"
#include "store/recording_store.hpp"

namespace oomcast::top {
namespace {

constexpr Seconds server_timeout = 3s;
/// A recording is written every 5 s, unless its samples are rarer.
constexpr Seconds recording_timeout = 15s;
constexpr std::size_t longest_overview = 32U << 20U;
constexpr CurveStore::Detail glance_detail{.whole = 512, .part = 2, .process = 2, .phases = 0};

}  // namespace

Snapshot Sources::look(const http::Cancel& cancel) {
  Snapshot snapshot{.title = home_ || !server_ ? host_name() : server_->name};
  if (home_) add_recorded(*home_, snapshot);
  if (server_) add_served(*server_, cancel, snapshot);
  return snapshot;
}

std::optional<Seconds> Sources::Followed::catch_up(const std::filesystem::path& path) {
  const Seconds before = std::exchange(read_until, store::read_curves(path, *curve_store, read_until));
  const auto now = std::chrono::steady_clock::now();
  const Seconds silence = now - advanced_at;
  if (read_until <= before)
    return silence > std::max(recording_timeout, 2 * pace) ? std::optional(silence) : std::nullopt;
  pace = silence;
  advanced_at = now;
  return std::nullopt;
}

void Sources::add_recorded(const std::filesystem::path& home, Snapshot& snapshot) {
  auto before = std::exchange(followed_, {});
  recorded_pids_.clear();
  for (const auto& path : store::RecordingStore(home).list_recent()) {
    std::error_code gone;
    const auto written = std::filesystem::last_write_time(path, gone);
    if (const auto over = over_.find(path); gone || (over != over_.end() && over->second == written)) continue;
    try {
      Report report = store::read_recording(path);
      if (!report.run || report.run->state != RunState::running) {
        over_[path] = written;
        continue;
      }
      const JobIdentity identity{.id = report.run->id, .node = report.run->host};
      recorded_pids_.emplace(identity.node, report.run->pid);
      for (const ProcessSummary& process : report.processes) recorded_pids_.emplace(identity.node, process.last.pid);
      const Followed fresh{std::make_shared<CurveStore>(glance_detail), store::before_any_sample,
                           std::chrono::steady_clock::now()};
      Followed& run = followed_[path] = before.try_emplace(path, fresh).first->second;
      if (const auto silence = run.catch_up(path)) {
        snapshot.problem =
            fmt::format("Run {} has recorded nothing for {}", printable(identity.id), format_duration(*silence));
      }
      report.curve_store = run.curve_store;
      snapshot.jobs.push_back(report::job_row_of({.identity = identity, .report = std::move(report)}));
    } catch (const UserError& error) {
      snapshot.problem = error.what();
    }
  }
}

/// Worked out for each request, since the port may change hands.
std::string Sources::token_for(const Server& server) const {
  if (!server.local_port) return server.token.empty() ? server.configured_token : server.token;
  const http::LocalServer local = http::local_server_at(*server.local_port, server.home);
  // The home has the token of the server that listens now, and a URL may be an earlier run's.
  if (!local.token.empty()) return local.token;
  if (!server.token.empty()) return server.token;
  // A tunnel or another program of a trusted user may be there, so it must first have answered as oomcast does.
  return local.is_trusted && overview_ ? server.configured_token : "";
}

/// Returns what went wrong, if anything.
std::string Sources::ask(const Server& server, const http::Cancel& cancel) {
  http::Post request{.url = server.url + "api/overview",
                     .ca_file = server.ca_file,
                     .timeout = server_timeout,
                     .longest_answer = longest_overview,
                     .is_get = true,
                     .is_direct = server.is_direct};
  if (const std::string token = token_for(server); !token.empty())
    request.headers.push_back("Authorization: Bearer " + token);
  const http::Answer answer = http::network().post(request, cancel);
  if (answer.status == 0) return answer.is_too_long ? "its answer is too long" : printable(answer.problem);
  if (answer.status == 403) return "it does not go by this name; use its address, or add the name to its server.hosts";
  auto overview = answer.status == 200 ? report::parse_overview(answer.body) : std::nullopt;
  if (!overview) return fmt::format("it does not answer as oomcast does (HTTP {})", answer.status);
  overview_ = std::move(overview);
  heard_at_ = std::chrono::steady_clock::now();
  return {};
}

void Sources::add_served(const Server& server, const http::Cancel& cancel, Snapshot& snapshot) {
  const bool is_first = !overview_;
  std::string problem = ask(server, cancel);
  if (is_first && overview_ && overview_->is_redacted && !token_for(server).empty()) problem = ask(server, cancel);
  if (!overview_) {
    if (!home_) snapshot.problem = fmt::format("cannot ask {}: {}", server.name, problem);
    return;
  }
  if (!problem.empty()) {
    snapshot.problem = fmt::format("Connection to {} lost; its figures are {} old: {}", server.name,
                                   format_duration(std::chrono::steady_clock::now() - heard_at_), problem);
  } else if (overview_->is_stale) {
    snapshot.problem = server.name + " has taken no sample lately; its figures are old";
  }
  snapshot.left_out = overview_->total - std::min(overview_->total, overview_->jobs.size());
  // A job under `oomcast run` is the agent's too, but its own watcher knows more.
  const std::string here = host_name();
  std::ranges::copy_if(overview_->jobs, std::back_inserter(snapshot.jobs),
                       [&](const report::JobRow& job) { return !recorded_pids_.contains({here, job.pid}); });
}

namespace {

constexpr auto look_period = 1s;

/// Shared with the thread that looks, which is left behind at the end: it may be waiting for a disk.
struct Mailbox {
  std::mutex mutex;
  std::optional<Snapshot> latest;

  std::optional<Snapshot> swap(std::optional<Snapshot> next) {
    const std::scoped_lock lock(mutex);
    return std::exchange(latest, std::move(next));
  }
};

void keep_looking(Sources& sources, const std::weak_ptr<Mailbox>& mailbox) {
  while (!mailbox.expired()) {
    std::this_thread::sleep_for(look_period);
    Snapshot snapshot;
    try {
      snapshot = sources.look([&] { return mailbox.expired(); });
    } catch (const std::exception& error) {
      snapshot.problem = error.what();
    }
    if (const auto open = mailbox.lock()) open->swap(std::move(snapshot));
  }
}

}  // namespace

void show_live(Sources sources, Snapshot first, bool has_colour, bool has_unicode) {
  const Terminal terminal(has_colour, has_unicode);
  const auto mailbox = std::make_shared<Mailbox>();
  thread_without_signals([sources = std::move(sources), box = std::weak_ptr(mailbox)]() mutable {
    keep_looking(sources, box);
  }).detach();
  Screen screen;
  screen.show(std::move(first));
  for (auto input = Terminal::Input::none; input != Terminal::Input::quit; input = terminal.listen(screen)) {
    if (auto snapshot = mailbox->swap(std::nullopt)) screen.show(std::move(*snapshot));
    terminal.paint(screen.draw(terminal.canvas()));
  }
}

}  // namespace oomcast::top
