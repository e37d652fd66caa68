#include "monitor/outpost/site.hpp"

#include "fleet/metrics.hpp"
#include "present/json.hpp"
#include "prometheus/exposition.hpp"

namespace oomcast::monitor {
namespace {

net::Page plain_page(unsigned status, const char* text) {
  return {.status = status, .body = std::make_shared<std::string>(text)};
}

}  // namespace

void Site::guard(net::Gate gate) {
  const std::scoped_lock lock(mutex_);
  gate_ = std::move(gate);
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
  const bool is_fresh = now - shown_at_ <= board->good_for;
  lock.unlock();

  if (access == net::Access::none) {
    return plain_page(403,
                      "The Host header names another server. If it is ours, add it to server.hosts in the config.\n");
  }
  if (rendered_.lock() != board) pages_.clear();
  rendered_ = board;
  const auto kept = [&](const std::string& name, const auto& render) {
    auto& page = pages_[name];
    if (!page) page = std::make_shared<std::string>(render());
    return page;
  };
  if (request.path == "/metrics") {
    return {.type = prometheus::exposition_type,
            .body = kept("metrics", [&] { return prometheus::exposition(fleet::measures_of(*board)); })};
  }
  if (request.path == "/api/jobs") {
    const bool shows_code = access == net::Access::all;
    return {.type = "application/json", .body = kept(shows_code ? "jobs" : "redacted jobs", [&] {
                                          return present::board_json(*board, shows_code);
                                        })};
  }
  if (request.path == "/healthz")
    return is_fresh ? plain_page(200, "ok\n") : plain_page(503, "No sample has been taken lately.\n");
  return plain_page(request.path == "/" ? 200 : 404, "oomcast serves /metrics, /healthz and /api/jobs.\n");
}

}  // namespace oomcast::monitor
