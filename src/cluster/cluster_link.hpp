#pragma once

#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "cluster/http/listener.hpp"
#include "cluster/http/pages.hpp"
#include "cluster/peers/peer_query.hpp"
#include "cluster/prometheus/publish.hpp"
#include "cluster/settings.hpp"

namespace oomcast::cluster {

/// A watcher's link to the cluster: it serves and pushes snapshots, and asks about other jobs. Only `finish` blocks.
class ClusterLink {
 public:
  /// `interval` is the watcher's sampling interval. Throws `std::runtime_error` if the network library cannot be
  /// loaded.
  ClusterLink(const ClusterSettings& settings, const std::filesystem::path& home,
              std::optional<http::Listener> listener, Watcher watcher, Seconds interval);
  ClusterLink(const ClusterLink&) = delete;
  ClusterLink& operator=(const ClusterLink&) = delete;
  ~ClusterLink();

  /// Applies new settings, except the address and the node's name.
  void configure(const ClusterSettings& settings);

  /// Adds the link's own error counts to the snapshot, and serves it. Pushes it if a push is due, or if `is_urgent`.
  void publish(NodeSnapshot snapshot, bool is_urgent);

  /// Call this regularly. See `PeerQuery::ask`.
  PeerFacts ask(PeerQuestions questions) {
    return peer_query_ ? peer_query_->ask(std::move(questions), std::chrono::steady_clock::now()) : PeerFacts();
  }

  std::vector<std::string> take_notices();

  /// Pushes the last snapshot and marks its series as stale. Waits for two seconds at most.
  void finish();

 private:
  void announce(const http::Listener& listener, const std::filesystem::path& home);
  void push();

  Watcher watcher_;
  Seconds interval_;
  std::optional<http::Listener> listener_;
  std::string token_;
  std::optional<http::TokenFile> token_file_;
  std::vector<std::string> notices_;
  std::shared_ptr<const NodeSnapshot> snapshot_;

  prometheus::Endpoint queried_;
  std::optional<PeerQuery> peer_query_;

  prometheus::Endpoint written_;
  Seconds push_interval_{};
  std::optional<HttpPages::Instant> pushed_at_;
  prometheus::WriteRequests requests_;
  std::optional<prometheus::Pusher> pusher_;

  HttpPages pages_;
  Descriptor stop_server_;
  std::jthread server_;
};

}  // namespace oomcast::cluster
