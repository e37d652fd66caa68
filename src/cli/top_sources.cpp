#include "cli/top_sources.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "base/worker.hpp"
#include "cluster/http/listener.hpp"
#include "report/overview.hpp"
#include "report/top/terminal.hpp"
#include "store/recording/reader.hpp"
#include "store/recording_store.hpp"

namespace oomcast::top {
namespace {

/// The screen takes each result at its next redraw, so it shows new figures about once a second.
constexpr Seconds pause_between_polls = 900ms;
constexpr Seconds server_timeout = 3s;
/// A recording is written every 5 s, unless its samples are rarer. After three missed writes it has stalled.
constexpr Seconds recording_timeout = 15s;
constexpr std::size_t longest_overview = 32U << 20U;
constexpr CurveStore::Detail row_detail{.whole = 512, .part = 2, .process = 2, .phases = 0};

}  // namespace

Snapshot Sources::poll(const http::Cancel& cancel) {
  Snapshot snapshot{.title = home_ || !server_ ? host_name() : server_->name};
  if (home_) add_recorded(*home_, snapshot);
  if (server_) add_served(*server_, cancel, snapshot);
  return snapshot;
}

std::optional<Seconds> Sources::LiveRun::catch_up(const std::filesystem::path& path) {
  const Seconds before = std::exchange(read_until, store::read_curves(path, *curve_store, read_until));
  const auto now = std::chrono::steady_clock::now();
  const Seconds gap = now - advanced_at;
  if (read_until <= before) return gap > std::max(recording_timeout, 2 * usual_gap) ? std::optional(gap) : std::nullopt;
  usual_gap = gap;
  advanced_at = now;
  return std::nullopt;
}

void Sources::add_recorded(const std::filesystem::path& home, Snapshot& snapshot) {
  auto before = std::exchange(live_runs_, {});
  recorded_pids_.clear();
  for (const auto& path : store::RecordingStore(home).list_recent()) {
    std::error_code gone;
    const auto written = std::filesystem::last_write_time(path, gone);
    if (const auto finished = finished_.find(path);
        gone || (finished != finished_.end() && finished->second == written))
      continue;
    try {
      Report report = store::read_recording(path);
      if (!report.run || report.run->state != RunState::running) {
        finished_[path] = written;
        continue;
      }
      const JobIdentity identity{.id = report.run->id, .node = report.run->host};
      recorded_pids_.emplace(identity.node, report.run->pid);
      for (const ProcessSummary& process : report.processes) recorded_pids_.emplace(identity.node, process.last.pid);
      const LiveRun fresh{std::make_shared<CurveStore>(row_detail), store::before_any_sample,
                          std::chrono::steady_clock::now()};
      LiveRun& run = live_runs_[path] = before.try_emplace(path, fresh).first->second;
      if (const auto gap = run.catch_up(path)) {
        snapshot.problem =
            fmt::format("Run {} has recorded nothing for {}", printable(identity.id), format_duration(*gap));
      }
      report.curve_store = run.curve_store;
      snapshot.jobs.push_back(report::job_row_of({.identity = identity, .report = std::move(report)}));
    } catch (const UserError& error) {
      snapshot.problem = error.what();
    }
  }
}

/// The token is chosen for each request, since another program may have taken over the port.
std::string Sources::token_for(const Server& server) const {
  if (!server.local_port) return server.token.empty() ? server.configured_token : server.token;
  const http::LocalServer local = http::local_server_at(*server.local_port, server.home);
  // The home folder has the token of the server that is listening. The token in a URL may be an earlier run's.
  if (!local.token.empty()) return local.token;
  if (!server.token.empty()) return server.token;
  // A trusted user's tunnel or other program may be on the port, so it must first have responded as oomcast does.
  return local.is_trusted && overview_ ? server.configured_token : "";
}

/// Fetches the server's overview. Returns what went wrong, or an empty string.
std::string Sources::fetch(const Server& server, const http::Cancel& cancel) {
  http::ClientRequest request{.url = server.url + "api/overview",
                              .ca_file = server.ca_file,
                              .timeout = server_timeout,
                              .longest_response = longest_overview,
                              .is_get = true,
                              .is_direct = server.is_direct};
  if (const std::string token = token_for(server); !token.empty())
    request.headers.push_back("Authorization: Bearer " + token);
  const http::ClientResponse answer = http::network().post(request, cancel);
  if (answer.status == 0) return answer.is_too_long ? "its answer is too long" : printable(answer.problem);
  if (answer.status == 403)
    return "it does not accept this host name; use its address, or add the name to its server.hosts";
  auto overview = answer.status == 200 ? report::parse_overview(answer.body) : std::nullopt;
  if (!overview) return fmt::format("it does not answer as oomcast does (HTTP {})", answer.status);
  overview_ = std::move(overview);
  fetched_at_ = std::chrono::steady_clock::now();
  return {};
}

void Sources::add_served(const Server& server, const http::Cancel& cancel, Snapshot& snapshot) {
  const bool is_first = !overview_;
  std::string problem = fetch(server, cancel);
  if (is_first && overview_ && overview_->is_redacted && !token_for(server).empty()) problem = fetch(server, cancel);
  if (!overview_) {
    if (!home_) snapshot.problem = fmt::format("cannot ask {}: {}", server.name, problem);
    return;
  }
  if (!problem.empty()) {
    snapshot.problem = fmt::format("Connection to {} lost; its figures are {} old: {}", server.name,
                                   format_duration(std::chrono::steady_clock::now() - fetched_at_), problem);
  } else if (overview_->is_stale) {
    snapshot.problem = server.name + " has taken no recent sample; its figures are old";
  }
  snapshot.left_out = overview_->total - std::min(overview_->total, overview_->jobs.size());
  // The agent also sees a job under `oomcast run`, but the job's own recording has more detail.
  const std::string here = host_name();
  std::ranges::copy_if(overview_->jobs, std::back_inserter(snapshot.jobs),
                       [&](const report::JobRow& job) { return !recorded_pids_.contains({here, job.pid}); });
}

void show_live(Sources sources, Snapshot first, bool has_colour, bool has_unicode) {
  /// Shared with the worker, which may be stuck on a disk at the end. This thread uses it only while the worker is
  /// idle.
  struct Polled {
    Sources sources;
    Snapshot latest;
  };
  const auto polled = std::make_shared<Polled>(Polled{std::move(sources), std::move(first)});
  const auto poll_again = [polled](const std::stop_token& stop) {
    if (!sleep_unless_stopped(stop, pause_between_polls)) return;
    try {
      polled->latest = polled->sources.poll([&] { return stop.stop_requested(); });
    } catch (const std::exception& error) {
      polled->latest = {.problem = error.what()};
    }
  };
  const Terminal terminal(has_colour, has_unicode);
  Worker worker(Worker::AtExit::abandon);
  Screen screen;
  for (auto input = Terminal::Input::none; input != Terminal::Input::quit; input = terminal.read_key(screen)) {
    if (worker.backlog() == 0) {
      screen.show(std::move(polled->latest));
      worker.post(poll_again);
    }
    terminal.paint(screen.draw(terminal.canvas()));
  }
}

}  // namespace oomcast::top
