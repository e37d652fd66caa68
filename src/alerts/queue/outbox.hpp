// Decides when each message is sent.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "alerts/channel.hpp"
#include "alerts/message.hpp"

namespace oomcast::alerts {

/// The result of one attempt to deliver a message.
struct SendResult {
  enum class Status : std::uint8_t {
    delivered,
    failed,   ///< A later attempt may work.
    refused,  ///< No attempt will work until someone fixes the cause.
  };

  Status status = Status::delivered;
  std::string problem;
  Seconds wait{};                    ///< The pause that the service demands before the next attempt.
  std::vector<std::string> reached;  ///< The recipients who got a mail that failed for others.
};

struct QueuedMessage {
  AlertMessage message;
  Moment posted;
  /// The run whose sender delivers the message, with that run's secret and proxy. Another sender takes over only when
  /// that one has ended.
  std::string owner;
  std::optional<Moment> failed_at;
  bool is_refused = false;
  bool is_reminder = false;  ///< A repeat for Alertmanager. It is not retried.
  std::vector<std::string> reached;
};

/// The messages that wait for one channel, and when each may go. No I/O.
struct Outbox {
  static constexpr Seconds longest_backoff = 1min;  ///< A server that is back gets its messages within this time.
  static constexpr Seconds longest_block = 1h;      ///< A wrong Retry-After must not silence the channel.
  // These limits keep the file small if the channel stays broken.
  static constexpr Seconds longest_wait = 7 * 24h;
  static constexpr std::size_t most_messages = 200;

  std::vector<QueuedMessage> messages;  ///< Oldest first.
  std::vector<Moment> attempts;         ///< The recent ones, for the rate limits.
  int failures = 0;                     ///< In a row.
  Moment retry_at;                      ///< Set by our own backoff.
  Moment blocked_until;                 ///< Set at the service's demand.
  std::string problem;                  ///< The reason for the last failure.

  void post(AlertMessage message, Moment now);
  void remind(AlertMessage message, Moment now);

  /// Replaces the waiting message that has the same id, if there is one.
  void refresh(const AlertMessage& message);

  /// Adds the messages of another outbox.
  void merge(const Outbox& other);

  /// Forgets the backoff and the refusals, since the cause may have been fixed.
  void reset_retries();

  /// Drops waiting forecasts that a later message has superseded. Then drops the messages that are too old or too many,
  /// and returns their number.
  std::size_t prune(Moment now);

  /// The earliest time at which `owner` may make an attempt. Empty if it has no message to try.
  [[nodiscard]] std::optional<Moment> due(const std::string& owner, std::span<const RateLimit> limits) const;

  /// The message to try now, if any. It stays in the outbox until `record_result` records its delivery.
  std::optional<QueuedMessage> take(const std::string& owner, std::span<const RateLimit> limits, Moment now);
  void record_result(const std::string& id, const SendResult& result, Moment now);

  [[nodiscard]] std::size_t undelivered() const;
  [[nodiscard]] std::size_t undelivered_by(const std::string& owner) const;
};

}  // namespace oomcast::alerts
