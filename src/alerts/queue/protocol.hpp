// What oomcast and its courier say to each other. Each message is one packet, and secrets travel no other way.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "alerts/channel.hpp"
#include "alerts/queue/incidents.hpp"

namespace oomcast::alerts {

/// The courier's orders, in the first packet.
struct SenderConfig {
  std::vector<Channel> channels;
  std::string home;
  std::string host;
  std::string run;
  std::optional<AlertMessage> test;  ///< If given, it is tried once on each channel, and nothing else is done.
};

/// Each later packet.
struct Order {
  std::optional<AlertUpdate> news;
  /// The courier is to stop once it has nothing more to do, and within this time.
  std::optional<Seconds> finish_within;
};

struct Reply {
  bool has_taken_news = false;  ///< One more is in the outboxes.
  std::string notice;
  std::optional<std::vector<DeliveryStatus>> remainders;  ///< In the last packet.
};

/// For `SenderConfig`, `Order` and `Reply`.
template <typename Message>
std::string pack(const Message& message);

/// Empty if `packet` is no such message.
template <typename Message>
std::optional<Message> unpack(std::string_view packet);

}  // namespace oomcast::alerts
