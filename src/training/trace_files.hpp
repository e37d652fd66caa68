#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "logs/log_reader.hpp"
#include "training/trace.hpp"

namespace oomcast::training {

/// Labelled traces, in two sets. The set depends only on the file, so that no model is ever judged on a run that an
/// earlier tuning learned from.
struct Traces {
  std::vector<Trace> for_training;
  std::vector<Trace> held_back;              ///< The traces of about one file in four.
  std::vector<std::filesystem::path> files;  ///< All the files that were read.

  [[nodiscard]] std::vector<Trace> all() &&;
};

bool is_held_back(const std::filesystem::path& file);

using Warn = std::function<void(const std::string&)>;

/// Reads logs, recordings of finished runs, and folders of them. Throws `UserError` if a named file cannot be read. An
/// unreadable file in a folder is skipped with a warning.
Traces read_traces(std::span<const std::string> paths, const logs::LogOptions& options, const Warn& warn);

/// Reads recordings. A damaged one is skipped with a warning.
Traces read_runs(std::span<const std::string> runs, const Warn& warn);

/// The latest recordings under `home` that are long enough to learn from, oldest first.
std::vector<std::string> learnable_runs(const std::filesystem::path& home, const Warn& warn);

}  // namespace oomcast::training
