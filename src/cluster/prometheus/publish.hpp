// The two ways in which metrics reach Prometheus: the text of a scrape, and remote write.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/worker.hpp"
#include "cluster/prometheus/client.hpp"

namespace oomcast::prometheus {

struct Metric {
  std::string_view name;
  std::string_view help;

  [[nodiscard]] bool is_counter() const { return name.ends_with("_total"); }
};

/// In any order. A label with an empty value is left out.
using LabelList = std::vector<std::pair<std::string_view, std::string_view>>;

using MetricSink = std::function<void(const Metric&, const LabelList&, double)>;

/// Passes each of a set of metrics to the sink.
using MetricSource = std::function<void(const MetricSink&)>;

inline constexpr const char* exposition_type = "text/plain; version=0.0.4; charset=utf-8";

/// The text that a scrape gets.
std::string exposition(const MetricSource& metrics);

/// Makes the bodies of remote write 1.0. It remembers the series, to mark as stale those that have gone.
class WriteRequests {
 public:
  /// Every series gets `job="oomcast"` and this `instance`, as it would from a scrape.
  explicit WriteRequests(std::string instance) : instance_(std::move(instance)) {}

  /// Each body's samples are later than the last one's, even if the clock has been set back.
  std::string next(const MetricSource& metrics, Moment time);

 private:
  std::string instance_;
  std::unordered_set<std::string> live_series_;  ///< Each series' labels, encoded.
  std::int64_t last_ms_ = 0;
};

/// Sends remote-write bodies in order, in the background. It retries after a temporary failure, and drops a body that
/// the server refuses.
class Pusher {
 public:
  /// Above this many waiting bytes, the oldest bodies are dropped.
  static constexpr std::size_t most_waiting = 16U << 20U;

  Pusher(Endpoint endpoint, Transport transport) : endpoint_(std::move(endpoint)), transport_(std::move(transport)) {}

  void push(std::string body);

  /// Skips the backoff for one last try, and waits. Returns false if not everything has arrived within `timeout`.
  bool flush(Seconds timeout);

  std::optional<std::string> take_problem() { return worker_.take_problem(); }
  [[nodiscard]] std::size_t failures() const { return worker_.failures(); }

 private:
  void schedule_attempt();
  /// Throws if the attempt fails.
  void send_oldest(const std::stop_token& stop);

  Endpoint endpoint_;
  Transport transport_;
  std::stop_source skip_backoff_;
  Seconds backoff_{};  ///< Only the worker uses it.

  std::mutex mutex_;  ///< Guards the next four members.
  std::deque<std::string> waiting_;
  std::size_t waiting_bytes_ = 0;
  bool is_idle_ = true;  ///< No attempt is scheduled. It stays false after the last try has failed.
  bool is_failing_ = false;

  Worker worker_{Worker::AtExit::join};
};

}  // namespace oomcast::prometheus
