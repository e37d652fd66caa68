#pragma once

#include <chrono>
#include <optional>

#include "core/masker/masker.hpp"
#include "core/report.hpp"

namespace oomcast::collect {

/// The lines around `place`, printable and with secrets masked. Empty unless its file is a text file of a usual size
/// that has that line.
std::optional<SourceLines> read_source_lines(const Frame& place, std::chrono::system_clock::time_point job_start,
                                             const Masker& masker);

}  // namespace oomcast::collect
