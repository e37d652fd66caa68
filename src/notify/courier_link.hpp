#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "core/descriptor.hpp"
#include "notify/protocol.hpp"

namespace oomcast::notify {

/// Starts the courier, hands it news, and starts it again if it is killed. Nothing but `finish` ever waits for it.
class CourierLink {
 public:
  /// For how long `finish` may go on after the patience has run out, or after it is called, if that is later.
  static constexpr Seconds overtime = 500ms;

  explicit CourierLink(Errand errand);
  CourierLink(const CourierLink&) = delete;
  CourierLink& operator=(const CourierLink&) = delete;
  ~CourierLink();

  void post(News news);

  /// To be called now and then. Returns notices for the user.
  std::vector<std::string> look_after();

  /// Has the courier stop within `patience` from now, or as soon as all is delivered.
  void wind_up(Seconds patience);

  /// Waits for that. Returns what is left on each channel.
  std::vector<Remainder> finish();

 private:
  using Moment = std::chrono::time_point<std::chrono::steady_clock, Seconds>;

  void await_remainders(Moment until);
  void start();
  void stop();
  void send_orders();
  void read_replies();

  Errand errand_;
  int pid_ = 0;
  int starts_ = 0;
  Descriptor socket_;
  std::deque<News> untaken_;  ///< Kept until it is in the outboxes, for a new courier to get.
  std::size_t sent_ = 0;      ///< How many of those this courier has been sent.
  std::optional<Moment> deadline_;
  bool knows_deadline_ = false;
  std::optional<std::vector<Remainder>> remainders_;
  std::vector<std::string> notices_;
};

/// The next packet on `socket`, without waiting. Empty if there is none; `socket` is closed if there will be no more.
std::optional<std::string> receive_packet(Descriptor& socket);

}  // namespace oomcast::notify
