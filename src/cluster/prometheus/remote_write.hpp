#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <unordered_set>

#include "cluster/prometheus/client.hpp"
#include "cluster/prometheus/exposition.hpp"

namespace oomcast::prometheus {

/// Makes the bodies of remote write 1.0. It remembers the series, to mark as stale those that have gone.
class WriteRequests {
 public:
  /// These stand for the `job` and `instance` that a scrape would add.
  explicit WriteRequests(std::string instance) : instance_(std::move(instance)) {}

  /// Each body's samples are later than the last one's, even if the clock has been set back.
  std::string next(const Measures& measures, Moment time);

 private:
  std::string instance_;
  std::unordered_set<std::string> standing_;  ///< Each series' labels, encoded.
  std::int64_t last_ms_ = 0;
};

/// Sends remote-write bodies in order, from a thread of its own. What may pass is tried again; what is refused is not.
class Pusher {
 public:
  /// Beyond this many waiting bytes, the oldest go.
  static constexpr std::size_t most_waiting = 16U << 20U;

  Pusher(Endpoint endpoint, Transport transport);

  void push(std::string body);

  /// Tries once more at once, and waits for what is left. Returns false if not all of it has arrived by then.
  bool flush(Seconds timeout);

  /// The first failure of each spell of them, once.
  std::optional<std::string> take_problem();
  [[nodiscard]] std::size_t failures() const { return failures_; }

 private:
  void work(const std::stop_token& stop);

  Endpoint endpoint_;
  Transport transport_;
  std::atomic<std::size_t> failures_ = 0;

  std::mutex mutex_;  ///< Guards all below.
  std::condition_variable_any changed_;
  std::deque<std::string> waiting_;
  std::size_t waiting_bytes_ = 0;
  bool is_sending_ = false;
  bool is_hurried_ = false;
  bool is_failing_ = false;
  bool has_given_up_ = false;
  std::optional<std::string> problem_;
  std::jthread thread_;
};

}  // namespace oomcast::prometheus
