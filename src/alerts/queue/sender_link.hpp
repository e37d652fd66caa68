#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "alerts/queue/protocol.hpp"
#include "base/descriptor.hpp"

namespace oomcast::alerts {

/// Starts the courier, hands it news, and starts it again if it is killed. Nothing but `finish` ever waits for it.
class SenderLink {
 public:
  /// For how long `finish` may go on after the patience has run out, or after it is called, if that is later.
  static constexpr Seconds overtime = 500ms;

  explicit SenderLink(SenderConfig errand);
  SenderLink(const SenderLink&) = delete;
  SenderLink& operator=(const SenderLink&) = delete;
  ~SenderLink();

  void post(AlertUpdate news);

  /// To be called now and then. Returns notices for the user.
  std::vector<std::string> check_status();

  /// Has the courier stop within `timeout` from now, or as soon as all is delivered.
  void begin_shutdown(Seconds timeout);

  /// Waits for that. Returns what is left on each channel.
  std::vector<DeliveryStatus> finish();

 private:
  using Moment = std::chrono::time_point<std::chrono::steady_clock, Seconds>;

  void await_remainders(Moment until);
  void start();
  void stop();
  void send_orders();
  void read_replies();

  SenderConfig errand_;
  int pid_ = 0;
  int starts_ = 0;
  Descriptor socket_;
  std::deque<AlertUpdate> untaken_;  ///< Kept until it is in the outboxes, for a new courier to get.
  std::size_t sent_ = 0;             ///< How many of those this courier has been sent.
  std::optional<Moment> deadline_;
  bool knows_deadline_ = false;
  std::optional<std::vector<DeliveryStatus>> remainders_;
  std::vector<std::string> notices_;
};

/// The next packet on `socket`, without waiting. Empty if there is none; `socket` is closed if there will be no more.
std::optional<std::string> receive_packet(Descriptor& socket);

}  // namespace oomcast::alerts
