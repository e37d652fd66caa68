#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "core/report.hpp"
#include "forecast/options.hpp"
#include "ingest/log_reader.hpp"

namespace oomcast::monitor {

struct ReplayOptions {
  forecast::Options forecast;
  std::optional<Bytes> limit;  ///< In place of the file's own. For a recording, it is for `log.kind`, or the host.
  ingest::LogOptions log;
  std::vector<std::string> notices;  ///< For the report, on how these options came about.
};

/// Puts a log or a recording through the pipeline, in constant memory. `progress` is told the share done now and then.
Report replay(const std::filesystem::path& path, const ReplayOptions& options,
              const std::function<void(double)>& progress);

}  // namespace oomcast::monitor
