#include "cluster/http/pages.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cluster/metrics.hpp"
#include "cluster/prometheus/publish.hpp"
#include "report/html/page.hpp"
#include "report/json/json.hpp"
#include "report/overview.hpp"

namespace oomcast::cluster {
namespace {

constexpr const char* json_type = "application/json";
constexpr std::string_view view_route = "/api/view/";
constexpr std::size_t most_cached_pages = 32;

http::Page plain_page(unsigned status, const char* text) {
  return {.status = status, .body = std::make_shared<std::string>(text)};
}

}  // namespace

void HttpPages::configure(http::AccessPolicy policy, Language language) {
  const std::scoped_lock lock(mutex_);
  policy_ = std::move(policy);
  language_ = language;
}

void HttpPages::show(std::shared_ptr<const NodeSnapshot> snapshot, Instant now) {
  const std::scoped_lock lock(mutex_);
  snapshot_.swap(snapshot);
  shown_at_ = now;
}

http::Page HttpPages::page_for(const http::ServerRequest& request, Instant now) {
  std::unique_lock lock(mutex_);
  const http::Access access = policy_.access_for(request);
  const auto snapshot = snapshot_;
  const Language language = language_;
  const bool is_fresh = now - shown_at_ <= snapshot->valid_for;
  lock.unlock();

  if (access == http::Access::none) {
    return plain_page(
        403, "The Host header names another server. If that name is right, add it to server.hosts in the config.\n");
  }
  if (rendered_.lock() != snapshot) pages_.clear();
  rendered_ = snapshot;
  const bool shows_code = access == http::Access::all;
  if (request.path == "/metrics") {
    return cached("metrics", prometheus::exposition_type,
                  [&] { return prometheus::exposition(metrics_of(*snapshot)); });
  }
  if (request.path == "/api/jobs") {
    return cached(fmt::format("jobs {}", shows_code), json_type,
                  [&] { return report::snapshot_json(*snapshot, shows_code); });
  }
  if (request.path == "/api/overview") {
    return cached(fmt::format("overview {} {}", shows_code, is_fresh), json_type, [&] {
      report::Overview overview = report::overview_of(*snapshot, shows_code);
      // Before the first sample there is no snapshot that could be old.
      overview.is_stale = !is_fresh && snapshot->valid_for > 0s;
      return report::overview_json(overview);
    });
  }
  if (request.path.starts_with(view_route))
    return view_page(*snapshot, std::string_view(request.path).substr(view_route.size()), shows_code);
  if (request.path == "/")
    return cached("dashboard", "text/html; charset=utf-8", [&] { return report::dashboard_html(language); });
  if (request.path == "/healthz")
    return is_fresh ? plain_page(200, "ok\n") : plain_page(503, "No sample has been taken recently.\n");
  return plain_page(404, "oomcast serves its dashboard at /, and /metrics, /healthz and /api/jobs.\n");
}

http::Page HttpPages::cached(const std::string& name, const char* type, const std::function<std::string()>& render) {
  if (const auto known = pages_.find(name); known != pages_.end()) return known->second;
  if (pages_.size() >= most_cached_pages) pages_.clear();
  return pages_[name] = {.type = type, .body = std::make_shared<std::string>(render())};
}

http::Page HttpPages::view_page(const NodeSnapshot& snapshot, std::string_view key, bool shows_code) {
  const auto job =
      std::ranges::find(snapshot.jobs, key, [](const JobView& each) { return report::key_of(each.identity); });
  if (job == snapshot.jobs.end()) return plain_page(404, "No such job is being watched.\n");
  return cached(fmt::format("view {} {}", shows_code, key), json_type,
                [&] { return report::view_json(*job, shows_code); });
}

}  // namespace oomcast::cluster
