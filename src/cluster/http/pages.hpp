#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "cluster/http/gate.hpp"
#include "data/node_snapshot.hpp"

namespace oomcast::cluster {

/// The pages of the HTTP server. They are made from the latest board, so a request never holds up the watching.
class HttpPages {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  /// These two may be called from any thread.
  void configure(http::Gate gate, Language language);
  void show(std::shared_ptr<const NodeSnapshot> board, Instant now);

  /// From one thread only.
  http::Page page_for(const http::Request& request, Instant now);

 private:
  using Body = std::shared_ptr<const std::string>;

  Body kept(const std::string& name, const std::function<std::string()>& render);
  http::Page view_page(const NodeSnapshot& board, std::string_view key, bool shows_code);

  std::mutex mutex_;  ///< Guards the next four.
  http::Gate gate_;
  Language language_ = Language::en;
  std::shared_ptr<const NodeSnapshot> board_ = std::make_shared<NodeSnapshot>();
  Instant shown_at_;

  /// However often a page is asked for, it is made once for each board.
  std::weak_ptr<const NodeSnapshot> rendered_;
  std::map<std::string, Body> pages_;
};

}  // namespace oomcast::cluster
