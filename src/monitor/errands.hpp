// What the courier is asked to do, for a job and for the `alert` command.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "monitor/settings.hpp"
#include "notify/protocol.hpp"

namespace oomcast::monitor {

notify::Errand errand_for(const Settings& settings, const std::string& run);

/// What became of each channel's messages, and what else the user should know.
struct Round {
  std::vector<Remainder> remainders;
  std::vector<std::string> notices;
};

/// Sends a test message to each channel at once.
Round test_channels(const Settings& settings);

/// Sends what earlier runs have left.
Round flush_outboxes(const Settings& settings);

/// For the end of a run. Empty if all was delivered.
std::optional<std::string> undelivered_notice(const Remainder& remainder);

}  // namespace oomcast::monitor
