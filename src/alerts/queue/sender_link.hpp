// The link between a watcher and the sender process. Each message on it is one packet. Secrets travel no other way.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "alerts/channel.hpp"
#include "alerts/queue/incidents.hpp"
#include "base/files.hpp"

namespace oomcast::alerts {

/// The first packet to the sender.
struct SenderConfig {
  std::vector<Channel> channels;
  std::string home;
  std::string host;
  std::string run;
  std::optional<AlertMessage> test;  ///< If given, the sender only tries this message once on each channel.
};

/// Each later packet to the sender.
struct SenderCommand {
  std::optional<AlertUpdate> update;
  /// The sender must stop as soon as it has nothing more to do, and within this time.
  std::optional<Seconds> finish_within;
};

struct SenderReply {
  bool has_stored_update = false;  ///< One more update has been applied to the outboxes.
  std::string notice;
  std::optional<std::vector<DeliveryStatus>> statuses;  ///< Only in the last packet.
};

/// For `SenderConfig`, `SenderCommand` and `SenderReply`.
template <typename Message>
std::string pack(const Message& message);

/// Empty if `packet` does not hold such a message.
template <typename Message>
std::optional<Message> unpack(std::string_view packet);

/// The next packet on `socket`, without waiting. Empty if there is none. Closes `socket` if the other end is gone.
std::optional<std::string> receive_packet(Descriptor& socket);

/// Unlike a `Moment`, this does not move when the wall clock is set.
using Deadline = std::chrono::time_point<std::chrono::steady_clock, Seconds>;

/// Starts the sender, passes updates to it, and restarts it if it is killed. Only `finish` waits for the sender.
class SenderLink {
 public:
  /// How long `finish` may take after the timeout, or after it is called if that is later.
  static constexpr Seconds overtime = 500ms;

  explicit SenderLink(SenderConfig config);
  SenderLink(const SenderLink&) = delete;
  SenderLink& operator=(const SenderLink&) = delete;
  ~SenderLink();

  void post(AlertUpdate update);

  /// Call this regularly. Returns notices for the user.
  std::vector<std::string> check_status();

  /// Asks the sender to stop as soon as everything is delivered, and within `timeout` from now.
  void begin_shutdown(Seconds timeout);

  /// Waits for the sender to stop. Returns the status of each channel.
  std::vector<DeliveryStatus> finish();

 private:
  void wait_for_statuses(Deadline until);
  void start();
  void stop();
  void send_commands();
  void read_replies();

  SenderConfig config_;
  int pid_ = 0;
  int starts_ = 0;
  Descriptor socket_;
  std::deque<AlertUpdate> unconfirmed_;  ///< Kept until the sender has stored them, in case it must be restarted.
  std::size_t sent_ = 0;                 ///< How many of them the current sender has been sent.
  std::optional<Deadline> deadline_;
  bool has_sent_deadline_ = false;
  std::optional<std::vector<DeliveryStatus>> statuses_;
  std::vector<std::string> notices_;
};

}  // namespace oomcast::alerts
