// Reads the memory logs of other tools.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "logs/options.hpp"
#include "logs/text_file.hpp"

namespace oomcast::logs {

/// Receives each reading, and the share of the log that has been read, if known. The readings of one series come in
/// order of time.
using ReadingHandler = std::function<void(const Reading&, std::optional<double> share)>;

/// Opens the log at `path`. For the folder of a Weights & Biases run, it opens that run's log.
Input open_log(const std::filesystem::path& path);

/// Recognises the format from the content, and streams the log. Returns notices about what was skipped or assumed.
/// Throws `UserError` where it would have to guess.
std::vector<std::string> read_log(Input input, const LogOptions& options, const ReadingHandler& handler);

}  // namespace oomcast::logs
