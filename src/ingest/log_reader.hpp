#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/series.hpp"

namespace oomcast::ingest {

/// What a file may not say about itself.
struct LogOptions {
  std::optional<Kind> kind;         ///< What a plain series measures; the host by default.
  std::optional<Seconds> interval;  ///< The sampling period, for a file without times.
  std::string columns;              ///< The header, for a file without one.
};

/// Someone's memory log, as readings. Each series comes in order of time.
class LogReader {
 public:
  LogReader() = default;
  LogReader(const LogReader&) = delete;
  LogReader& operator=(const LogReader&) = delete;
  virtual ~LogReader() = default;

  /// The next reading, valid until the next call; null at the end. Throws `UserError` rather than guess.
  virtual const Reading* next() = 0;

  /// The share of the log that has been read, if known.
  [[nodiscard]] virtual std::optional<double> progress() const = 0;

  /// What was skipped or assumed so far.
  [[nodiscard]] virtual std::vector<std::string> notices() const = 0;
};

/// Tells the format from the content. `-` is standard input.
std::unique_ptr<LogReader> open_log(const std::filesystem::path& path, const LogOptions& options);

}  // namespace oomcast::ingest
