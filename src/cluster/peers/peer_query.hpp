// Reads back what other watchers have published.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "cluster/peers/peer_facts.hpp"
#include "cluster/prometheus/client.hpp"

namespace oomcast::cluster {

/// Peers are those that the same kind of watcher has, since an agent also sees what `run` does. Throws `QueryError`.
PeerFacts inquire(const prometheus::Client& client, const PeerQuestions& questions, Watcher watcher, Moment now);

/// Asks Prometheus about other jobs, from a thread of its own, and only while something here grows. A healthy node thus
/// costs the server nothing. While the server is away, its last answer stands.
class PeerQuery {
 public:
  PeerQuery(prometheus::Endpoint endpoint, Watcher watcher, Seconds period);

  /// Returns what is known so far, at once.
  PeerFacts ask(PeerQuestions questions);

  /// The first failure of each spell of them, once.
  std::optional<std::string> take_problem();
  [[nodiscard]] std::size_t failures() const { return failures_; }

 private:
  void work(const std::stop_token& stop, const prometheus::Endpoint& endpoint, Watcher watcher, Seconds period);

  std::atomic<std::size_t> failures_ = 0;
  std::mutex mutex_;  ///< Guards all below.
  std::condition_variable_any changed_;
  PeerQuestions questions_;
  PeerFacts knowledge_;
  std::optional<std::string> problem_;
  std::jthread thread_;
};

}  // namespace oomcast::cluster
