#pragma once

#include <string>
#include <vector>

#include "alerts/queue/outbox.hpp"

namespace oomcast::test {

/// 2023-11-14 22:13:20 UTC.
inline constexpr Moment some_day{1'700'000'000s};

/// Delivers all that is due, and returns the stage and level of each.
inline std::vector<std::string> deliver_all(alerts::Outbox& outbox, Moment now) {
  std::vector<std::string> sent;
  outbox.tidy(now);
  while (const auto letter = outbox.take("", {}, now)) {
    const alerts::AlertMessage& bulletin = letter->bulletin;
    sent.push_back(std::string(name_of(bulletin.stage)) + " " + std::string(name_of(bulletin.level)));
    outbox.settle(bulletin.id, {}, now);
  }
  return sent;
}

}  // namespace oomcast::test
