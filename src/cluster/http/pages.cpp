#include "cluster/http/pages.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cluster/metrics.hpp"
#include "cluster/prometheus/exposition.hpp"
#include "report/html/overview_json.hpp"
#include "report/html/page.hpp"
#include "report/html/view_json.hpp"
#include "report/json/json.hpp"

namespace oomcast::cluster {
namespace {

constexpr const char* json_type = "application/json";
constexpr std::string_view view_route = "/api/view/";
constexpr std::size_t most_kept_pages = 32;

http::Page plain_page(unsigned status, const char* text) {
  return {.status = status, .body = std::make_shared<std::string>(text)};
}

}  // namespace

void HttpPages::configure(http::Gate gate, Language language) {
  const std::scoped_lock lock(mutex_);
  gate_ = std::move(gate);
  language_ = language;
}

void HttpPages::show(std::shared_ptr<const NodeSnapshot> board, Instant now) {
  const std::scoped_lock lock(mutex_);
  board_.swap(board);
  shown_at_ = now;
}

http::Page HttpPages::page_for(const http::Request& request, Instant now) {
  std::unique_lock lock(mutex_);
  const http::Access access = gate_.access_for(request);
  const auto board = board_;
  const Language language = language_;
  const bool is_fresh = now - shown_at_ <= board->good_for;
  lock.unlock();

  if (access == http::Access::none) {
    return plain_page(403,
                      "The Host header names another server. If it is ours, add it to server.hosts in the config.\n");
  }
  if (rendered_.lock() != board) pages_.clear();
  rendered_ = board;
  const bool shows_code = access == http::Access::all;
  if (request.path == "/metrics") {
    return {.type = prometheus::exposition_type,
            .body = kept("metrics", [&] { return prometheus::exposition(measures_of(*board)); })};
  }
  if (request.path == "/api/jobs") {
    return {.type = json_type, .body = kept(shows_code ? "jobs" : "redacted jobs", [&] {
                                 return report::snapshot_json(*board, shows_code);
                               })};
  }
  if (request.path == "/api/overview") {
    return {.type = json_type, .body = kept(fmt::format("overview {} {}", shows_code, is_fresh), [&] {
                                 report::Overview overview = report::overview_of(*board, shows_code);
                                 // Before the first sample there is no board that could be old.
                                 overview.is_stale = !is_fresh && board->good_for > 0s;
                                 return report::overview_json(overview);
                               })};
  }
  if (request.path.starts_with(view_route))
    return view_page(*board, std::string_view(request.path).substr(view_route.size()), shows_code);
  if (request.path == "/") {
    return {.type = "text/html; charset=utf-8",
            .body = kept("dashboard", [&] { return report::dashboard_html(language); })};
  }
  if (request.path == "/healthz")
    return is_fresh ? plain_page(200, "ok\n") : plain_page(503, "No sample has been taken lately.\n");
  return plain_page(404, "oomcast serves its dashboard at /, and /metrics, /healthz and /api/jobs.\n");
}

HttpPages::Body HttpPages::kept(const std::string& name, const std::function<std::string()>& render) {
  if (const auto known = pages_.find(name); known != pages_.end()) return known->second;
  if (pages_.size() >= most_kept_pages) pages_.clear();
  return pages_[name] = std::make_shared<std::string>(render());
}

http::Page HttpPages::view_page(const NodeSnapshot& board, std::string_view key, bool shows_code) {
  const auto job =
      std::ranges::find(board.jobs, key, [](const JobView& each) { return report::key_of(each.identity); });
  if (job == board.jobs.end()) return plain_page(404, "No such job is being watched.\n");
  return {.type = json_type, .body = kept(fmt::format("view {} {}", shows_code, key), [&] {
                               return report::view_json(*job, shows_code);
                             })};
}

}  // namespace oomcast::cluster
