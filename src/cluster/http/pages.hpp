#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "cluster/http/listener.hpp"
#include "data/node_snapshot.hpp"

namespace oomcast::cluster {

/// The pages of the HTTP server. They are made from the latest snapshot, so a request never delays a sample.
class HttpPages {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  /// `configure` and `show` may be called from any thread.
  void configure(http::AccessPolicy policy, Language language);
  void show(std::shared_ptr<const NodeSnapshot> snapshot, Instant now);

  /// Call this from one thread only.
  http::Page page_for(const http::ServerRequest& request, Instant now);

 private:
  http::Page cached(const std::string& name, const char* type, const std::function<std::string()>& render);
  http::Page view_page(const NodeSnapshot& snapshot, std::string_view key, bool shows_code);

  std::mutex mutex_;  ///< Guards the next four members.
  http::AccessPolicy policy_;
  Language language_ = Language::en;
  std::shared_ptr<const NodeSnapshot> snapshot_ = std::make_shared<NodeSnapshot>();
  Instant shown_at_;

  /// Each page is rendered at most once for each snapshot.
  std::weak_ptr<const NodeSnapshot> rendered_;
  std::map<std::string, http::Page> pages_;
};

}  // namespace oomcast::cluster
