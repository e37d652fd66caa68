#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "alerts/queue/channel_state.hpp"
#include "alerts/queue/protocol.hpp"

namespace oomcast::sender {

/// Works off one channel's outbox on a thread of its own, so that a server that hangs holds up nothing else.
class Route {
 public:
  using Clock = std::chrono::steady_clock;
  using Instant = std::chrono::time_point<Clock, Seconds>;

  /// `notice` is called from any thread.
  Route(alerts::Channel channel, const alerts::SenderConfig& errand, std::function<void(const std::string&)> notice);

  /// When this returns, what the news leads to is on the disk.
  void hear(const alerts::AlertUpdate& news);

  /// Cuts the backoff short, once. From now on the run counts as unwatched.
  void begin_shutdown(Instant deadline);

  /// Waits until nothing more can be done before that deadline.
  alerts::DeliveryStatus finish();

 private:
  using Lock = std::unique_lock<std::mutex>;

  void work(const std::stop_token& stop);
  [[nodiscard]] Seconds pause() const;
  /// Brings the mail up to date with the time, takes over the letters that have no courier, and lets `edit` change it.
  void change(const std::function<void(alerts::ChannelState&, Moment)>& edit);
  bool send_one(Lock& lock);
  void note(const alerts::Outcome& outcome);
  [[nodiscard]] std::optional<Seconds> time_to_next() const;
  [[nodiscard]] bool is_worth_waiting_for() const;

  alerts::Channel channel_;
  std::string run_;
  std::function<void(const std::string&)> notice_;
  Moment started_ = std::chrono::system_clock::now();

  std::mutex mutex_;  ///< Guards all below. Never held during an attempt.
  std::condition_variable_any changed_;
  alerts::ChannelStateFile file_;
  bool has_news_ = false;
  bool is_done_ = false;
  std::size_t delivered_ = 0;
  alerts::Outcome::Result last_result_ = alerts::Outcome::Result::delivered;
  std::optional<Instant> deadline_;
  std::jthread thread_;
};

}  // namespace oomcast::sender
