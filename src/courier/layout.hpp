// A bulletin as the text of a message.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "notify/channel.hpp"

namespace oomcast::courier {

/// The first is the title, such as `[oomcast] WARNING node7: host memory runs out in about 31 min (26-38 min)`.
std::vector<std::string> lines_of(const Bulletin& bulletin, const notify::Channel& channel, Moment now);

/// Swaps what a chat service would take for a mention, a link or emphasis for signs that only look the same.
std::string defused(std::string_view text);

/// The lines, defused, for a service that may show them in a chat.
std::vector<std::string> defused_lines_of(const Bulletin& bulletin, const notify::Channel& channel, Moment now);

/// Joins `lines` within `most_bytes`. The longest are cut, so that none is lost whole.
std::string joined(const std::vector<std::string>& lines, std::size_t most_bytes = std::string::npos);

/// In UTC, as RFC 3339 has it.
std::string timestamp(Moment time);

}  // namespace oomcast::courier
