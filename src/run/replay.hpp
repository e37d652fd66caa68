#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "data/report.hpp"
#include "forecast/options.hpp"
#include "logs/log_reader.hpp"

namespace oomcast::run {

struct ReplayOptions {
  forecast::Options forecast;
  logs::LogOptions log;              ///< For a recording, its limit is for its kind, or the host.
  std::vector<std::string> notices;  ///< For the report, on how these options came about.
};

/// Puts a log or a recording through the pipeline, in constant memory. `progress` is told the share done now and then.
Report replay(const std::filesystem::path& path, const ReplayOptions& options,
              const std::function<void(double)>& progress);

}  // namespace oomcast::run
