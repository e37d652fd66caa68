#include "monitor/outpost/site.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fleet/metrics.hpp"
#include "present/json.hpp"
#include "present/page/html.hpp"
#include "present/page/overview_json.hpp"
#include "present/page/view_json.hpp"
#include "prometheus/exposition.hpp"

namespace oomcast::monitor {
namespace {

constexpr const char* json_type = "application/json";
constexpr std::string_view view_route = "/api/view/";
constexpr std::size_t most_kept_pages = 32;

net::Page plain_page(unsigned status, const char* text) {
  return {.status = status, .body = std::make_shared<std::string>(text)};
}

}  // namespace

void Site::configure(net::Gate gate, Language language) {
  const std::scoped_lock lock(mutex_);
  gate_ = std::move(gate);
  language_ = language;
}

void Site::show(std::shared_ptr<const Board> board, Instant now) {
  const std::scoped_lock lock(mutex_);
  board_.swap(board);
  shown_at_ = now;
}

net::Page Site::page_for(const net::Request& request, Instant now) {
  std::unique_lock lock(mutex_);
  const net::Access access = gate_.access_for(request);
  const auto board = board_;
  const Language language = language_;
  const bool is_fresh = now - shown_at_ <= board->good_for;
  lock.unlock();

  if (access == net::Access::none) {
    return plain_page(403,
                      "The Host header names another server. If it is ours, add it to server.hosts in the config.\n");
  }
  if (rendered_.lock() != board) pages_.clear();
  rendered_ = board;
  const bool shows_code = access == net::Access::all;
  if (request.path == "/metrics") {
    return {.type = prometheus::exposition_type,
            .body = kept("metrics", [&] { return prometheus::exposition(fleet::measures_of(*board)); })};
  }
  if (request.path == "/api/jobs") {
    return {.type = json_type, .body = kept(shows_code ? "jobs" : "redacted jobs", [&] {
                                 return present::board_json(*board, shows_code);
                               })};
  }
  if (request.path == "/api/overview") {
    return {.type = json_type, .body = kept(fmt::format("overview {} {}", shows_code, is_fresh), [&] {
                                 present::Overview overview = present::overview_of(*board, shows_code);
                                 // Before the first sample there is no board that could be old.
                                 overview.is_stale = !is_fresh && board->good_for > 0s;
                                 return present::overview_json(overview);
                               })};
  }
  if (request.path.starts_with(view_route))
    return view_page(*board, std::string_view(request.path).substr(view_route.size()), shows_code);
  if (request.path == "/") {
    return {.type = "text/html; charset=utf-8",
            .body = kept("dashboard", [&] { return present::dashboard_html(language); })};
  }
  if (request.path == "/healthz")
    return is_fresh ? plain_page(200, "ok\n") : plain_page(503, "No sample has been taken lately.\n");
  return plain_page(404, "oomcast serves its dashboard at /, and /metrics, /healthz and /api/jobs.\n");
}

Site::Body Site::kept(const std::string& name, const std::function<std::string()>& render) {
  if (const auto known = pages_.find(name); known != pages_.end()) return known->second;
  if (pages_.size() >= most_kept_pages) pages_.clear();
  return pages_[name] = std::make_shared<std::string>(render());
}

net::Page Site::view_page(const Board& board, std::string_view key, bool shows_code) {
  const auto job =
      std::ranges::find(board.jobs, key, [](const JobView& each) { return present::key_of(each.identity); });
  if (job == board.jobs.end()) return plain_page(404, "No such job is being watched.\n");
  return {.type = json_type, .body = kept(fmt::format("view {} {}", shows_code, key), [&] {
                               return present::view_json(*job, shows_code);
                             })};
}

}  // namespace oomcast::monitor
