#pragma once

#include <string>
#include <vector>

#include "monitor/settings.hpp"

namespace oomcast::cli {

/// Adds a channel for each of `urls`, or else for each in OOMCAST_NOTIFY. One that the config has too is left to it.
void add_notify_urls(std::vector<std::string> urls, monitor::Settings& settings);

}  // namespace oomcast::cli
