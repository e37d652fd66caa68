// Someone's memory log, as readings.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "logs/options.hpp"
#include "logs/text_file.hpp"

namespace oomcast::logs {

/// Is handed each reading, those of a series in order of time, and the share of the log that is read, if known.
using Take = std::function<void(const Reading&, std::optional<double> share)>;

/// The log at `path`, or that of the Weights & Biases run whose folder it is.
Input open_log(const std::filesystem::path& path);

/// Tells the format from the content, and streams it. Returns what was skipped or assumed. Throws `UserError` rather
/// than guess.
std::vector<std::string> read_log(Input input, const LogOptions& options, const Take& take);

}  // namespace oomcast::logs
