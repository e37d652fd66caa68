#pragma once

#include <toml++/toml.h>

#include <filesystem>
#include <vector>

#include "alerts/channel.hpp"

namespace oomcast::cli {

/// The `[[channel]]` tables of the config at `path`, with their secrets fetched. Throws `UserError`, which quotes no
/// string of theirs: a secret may have been put under the wrong key.
std::vector<alerts::Channel> read_channels(const toml::node& tables, const std::filesystem::path& path,
                                           Language language);

}  // namespace oomcast::cli
