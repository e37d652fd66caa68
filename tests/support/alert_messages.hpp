#pragma once

#include <string>
#include <vector>

#include "alerts/queue/outbox.hpp"

namespace oomcast::test {

/// 2023-11-14 22:13:20 UTC.
inline constexpr Moment some_day{1'700'000'000s};

/// Delivers every message that is due, and returns the stage and level of each.
inline std::vector<std::string> deliver_all(alerts::Outbox& outbox, Moment now) {
  std::vector<std::string> sent;
  outbox.prune(now);
  while (const auto queued = outbox.take("", {}, now)) {
    const alerts::AlertMessage& message = queued->message;
    sent.push_back(std::string(name_of(message.stage)) + " " + std::string(name_of(message.level)));
    outbox.record_result(message.id, {}, now);
  }
  return sent;
}

}  // namespace oomcast::test
