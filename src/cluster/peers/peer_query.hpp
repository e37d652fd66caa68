// Reads back from Prometheus what other watchers have published.
#pragma once

#include <chrono>
#include <optional>

#include "base/worker.hpp"
#include "cluster/peers/peer_facts.hpp"
#include "cluster/prometheus/client.hpp"

namespace oomcast::cluster {

/// Only series from the same kind of watcher count as peers, since an agent also exports the jobs that `run` watches.
/// Throws `QueryError`.
PeerFacts query_peers(const prometheus::Client& client, const PeerQuestions& questions, Watcher watcher, Moment now);

/// Asks Prometheus about other jobs in the background, and only while a local job grows. A healthy node thus costs the
/// server nothing. While the server is down, its last answer stays in use.
class PeerQuery {
 public:
  PeerQuery(prometheus::Endpoint endpoint, prometheus::Transport transport, Watcher watcher, Seconds period)
      : endpoint_(std::move(endpoint)), transport_(std::move(transport)), watcher_(watcher), period_(period) {}

  /// Call this regularly. Starts a query if one is due, and returns the latest answer without waiting.
  PeerFacts ask(PeerQuestions questions, std::chrono::steady_clock::time_point now);

  [[nodiscard]] bool is_querying() const { return worker_.backlog() > 0; }
  std::optional<std::string> take_problem() { return worker_.take_problem(); }
  [[nodiscard]] std::size_t failures() const { return worker_.failures(); }

 private:
  prometheus::Endpoint endpoint_;
  prometheus::Transport transport_;
  Watcher watcher_;
  Seconds period_;
  PeerFacts facts_;
  std::optional<std::chrono::steady_clock::time_point> busy_at_;  ///< When a query was last seen to be running.

  // While a query runs, only the worker uses these two.
  PeerQuestions asked_;
  std::optional<PeerFacts> answer_;

  Worker worker_{Worker::AtExit::join};
};

}  // namespace oomcast::cluster
