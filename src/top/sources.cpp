#include "top/sources.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/unit_text.hpp"
#include "net/local_server.hpp"
#include "present/page/overview_json.hpp"
#include "store/catalog.hpp"
#include "store/recording_reader.hpp"

namespace oomcast::top {
namespace {

constexpr Seconds server_patience = 3s;
/// A recording is written every 5 s, unless its samples are rarer.
constexpr Seconds recording_patience = 15s;
constexpr std::size_t longest_overview = 32U << 20U;
constexpr Chronicle::Detail glance_detail{.whole = 512, .part = 2, .process = 2, .phases = 0};

}  // namespace

Snapshot Sources::look(const net::Cancel& cancel) {
  Snapshot snapshot{.title = home_ || !server_ ? host_name() : server_->name};
  if (home_) add_recorded(*home_, snapshot);
  if (server_) add_served(*server_, cancel, snapshot);
  return snapshot;
}

std::optional<Seconds> Sources::Followed::catch_up(const std::filesystem::path& path) {
  const Seconds before = std::exchange(read_until, store::read_curves(path, *chronicle, read_until));
  const auto now = std::chrono::steady_clock::now();
  const Seconds silence = now - advanced_at;
  if (read_until <= before)
    return silence > std::max(recording_patience, 2 * pace) ? std::optional(silence) : std::nullopt;
  pace = silence;
  advanced_at = now;
  return std::nullopt;
}

void Sources::add_recorded(const std::filesystem::path& home, Snapshot& snapshot) {
  auto before = std::exchange(followed_, {});
  recorded_pids_.clear();
  for (const auto& path : store::Catalog(home).list_recent()) {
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
      const Followed fresh{std::make_shared<Chronicle>(glance_detail), store::before_any_sample,
                           std::chrono::steady_clock::now()};
      Followed& run = followed_[path] = before.try_emplace(path, fresh).first->second;
      if (const auto silence = run.catch_up(path)) {
        snapshot.problem =
            fmt::format("Run {} has recorded nothing for {}", printable(identity.id), format_duration(*silence));
      }
      report.chronicle = run.chronicle;
      snapshot.jobs.push_back(present::glance_at({.identity = identity, .report = std::move(report)}));
    } catch (const UserError& error) {
      snapshot.problem = error.what();
    }
  }
}

/// Worked out for each request, since the port may change hands.
std::string Sources::token_for(const Server& server) const {
  if (!server.local_port) return server.token.empty() ? server.configured_token : server.token;
  const net::LocalServer local = net::local_server_at(*server.local_port, server.home);
  // The home has the token of the server that listens now, and a URL may be an earlier run's.
  if (!local.token.empty()) return local.token;
  if (!server.token.empty()) return server.token;
  // A tunnel or another program of a trusted user may be there, so it must first have answered as oomcast does.
  return local.is_trusted && overview_ ? server.configured_token : "";
}

/// Returns what went wrong, if anything.
std::string Sources::ask(const Server& server, const net::Cancel& cancel) {
  net::Post request{.url = server.url + "api/overview",
                    .ca_file = server.ca_file,
                    .timeout = server_patience,
                    .longest_answer = longest_overview,
                    .is_get = true,
                    .is_direct = server.is_direct};
  if (const std::string token = token_for(server); !token.empty())
    request.headers.push_back("Authorization: Bearer " + token);
  const net::Answer answer = net::network().post(request, cancel);
  if (answer.status == 0) return answer.is_too_long ? "its answer is too long" : printable(answer.problem);
  if (answer.status == 403) return "it does not go by this name; use its address, or add the name to its server.hosts";
  auto overview = answer.status == 200 ? present::parse_overview(answer.body) : std::nullopt;
  if (!overview) return fmt::format("it does not answer as oomcast does (HTTP {})", answer.status);
  overview_ = std::move(overview);
  heard_at_ = std::chrono::steady_clock::now();
  return {};
}

void Sources::add_served(const Server& server, const net::Cancel& cancel, Snapshot& snapshot) {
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
                       [&](const present::Glance& job) { return !recorded_pids_.contains({here, job.pid}); });
}

}  // namespace oomcast::top
