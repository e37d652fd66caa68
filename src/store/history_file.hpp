// The file in which the agent keeps one job's history: the line `oomcast-history VERSION DIGEST`, and then CBOR under
// Snappy. The digest is of all that follows the line.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/memento.hpp"

namespace oomcast::store {

std::string encode_history(const JobMemento& memento);

/// Empty if `content` is damaged, or of a later version.
std::optional<JobMemento> decode_history(std::string_view content);

}  // namespace oomcast::store
