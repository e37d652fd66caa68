#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "alerts/channel.hpp"
#include "alerts/message.hpp"

namespace oomcast::alerts {

/// How an attempt to deliver went.
struct Outcome {
  enum class Result : std::uint8_t {
    delivered,
    failed,   ///< It may work later.
    refused,  ///< It will not work until someone mends something.
  };

  Result result = Result::delivered;
  std::string problem;
  Seconds wait{};                    ///< What the service demands before the next attempt.
  std::vector<std::string> reached;  ///< The recipients that have it, though others do not.
};

struct QueuedMessage {
  AlertMessage bulletin;
  Moment posted;
  /// The run whose courier is to send it, with that run's secret and proxy. No other does while that one lives.
  std::string carrier;
  std::optional<Moment> failed_at;
  bool is_refused = false;
  bool is_reminder = false;  ///< It says nothing new, so it is not tried twice.
  std::vector<std::string> reached;
};

/// The messages that wait for one channel, and when each may go. No I/O.
struct Outbox {
  static constexpr Seconds longest_backoff = 1min;
  static constexpr Seconds longest_block = 1h;
  static constexpr Seconds longest_wait = 7 * 24h;
  static constexpr std::size_t most_letters = 200;

  std::vector<QueuedMessage> letters;  ///< Oldest first.
  std::vector<Moment> attempts;        ///< The latest, for the rate limits.
  int failures = 0;                    ///< In a row.
  Moment retry_at;                     ///< By our own backoff.
  Moment blocked_until;                ///< By the service's demand.
  std::string problem;                 ///< Why the last letter that failed did.

  void post(AlertMessage bulletin, Moment now);
  void remind(AlertMessage bulletin, Moment now);

  /// Gives a letter that still waits newer figures.
  void refresh(const AlertMessage& bulletin);

  /// Takes in the letters of another outbox.
  void absorb(const Outbox& other);

  /// Forgets the backoff and the refusals, as something may have been mended.
  void try_afresh();

  /// Drops forecasts that have been overtaken while they waited. Also drops what is too old or too many, and returns
  /// how many of those.
  std::size_t tidy(Moment now);

  /// The earliest that `carrier` may make an attempt. Empty if it has no letter to try.
  [[nodiscard]] std::optional<Moment> due(const std::string& carrier, std::span<const Rate> rates) const;

  /// The letter to try now, if any. It stays here until `settle` is told that it has arrived.
  std::optional<QueuedMessage> take(const std::string& carrier, std::span<const Rate> rates, Moment now);
  void settle(const std::string& id, const Outcome& outcome, Moment now);

  [[nodiscard]] std::size_t undelivered() const;
  [[nodiscard]] std::size_t undelivered_by(const std::string& carrier) const;
};

}  // namespace oomcast::alerts
