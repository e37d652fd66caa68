#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "fleet/knowledge.hpp"
#include "prometheus/endpoint.hpp"

namespace oomcast::monitor {

/// Asks Prometheus about other jobs, from a thread of its own, and only while something here grows. A healthy node thus
/// costs the server nothing. While the server is away, its last answer stands.
class Lookout {
 public:
  Lookout(prometheus::Endpoint endpoint, Watcher watcher, Seconds period);

  /// Returns what is known so far, at once.
  fleet::Knowledge ask(fleet::Questions questions);

  /// The first failure of each spell of them, once.
  std::optional<std::string> take_problem();
  [[nodiscard]] std::size_t failures() const { return failures_; }

 private:
  void work(const std::stop_token& stop, const prometheus::Endpoint& endpoint, Watcher watcher, Seconds period);

  std::atomic<std::size_t> failures_ = 0;
  std::mutex mutex_;  ///< Guards all below.
  std::condition_variable_any changed_;
  fleet::Questions questions_;
  fleet::Knowledge knowledge_;
  std::optional<std::string> problem_;
  std::jthread thread_;
};

}  // namespace oomcast::monitor
