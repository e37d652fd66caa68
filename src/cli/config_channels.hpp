#pragma once

#include <toml++/toml.h>

#include <filesystem>
#include <vector>

#include "notify/channel.hpp"

namespace oomcast::cli {

/// The `[[channel]]` tables of the config at `path`, with their secrets fetched. Throws `UserError`, which quotes no
/// string of theirs: a secret may have been put under the wrong key.
std::vector<notify::Channel> read_channels(const toml::node& tables, const std::filesystem::path& path,
                                           Language language);

}  // namespace oomcast::cli
