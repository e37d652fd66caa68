#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "logs/log_reader.hpp"
#include "training/trace.hpp"

namespace oomcast::training {

/// Labelled traces, in two lots. Which lot a file goes to follows from the file alone, so that no tuning ever learns
/// from a run that a later one is judged by.
struct Traces {
  std::vector<Trace> for_training;
  std::vector<Trace> held_back;              ///< Of about one file in four.
  std::vector<std::filesystem::path> files;  ///< All that were read.

  [[nodiscard]] std::vector<Trace> all() &&;
};

bool is_held_back(const std::filesystem::path& file);

using Complain = std::function<void(const std::string&)>;

/// Reads logs, recordings of runs that are over, and folders of them. A file that is named and cannot be read throws
/// `UserError`; one that is found in a folder is skipped with a complaint.
Traces read_traces(std::span<const std::string> paths, const logs::LogOptions& options, const Complain& complain);

/// Reads recordings, and skips with a complaint those that are damaged.
Traces read_runs(std::span<const std::string> runs, const Complain& complain);

/// The latest recordings under `home` that are long enough to learn from, oldest first.
std::vector<std::string> learnable_runs(const std::filesystem::path& home, const Complain& complain);

}  // namespace oomcast::training
