// `oomcast analyze`: a log, a recording or a query goes through the analyzer.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "cluster/prometheus/query_log.hpp"
#include "data/report.hpp"
#include "logs/options.hpp"
#include "run/settings.hpp"

namespace oomcast::run {

struct ReplayOptions {
  forecast::Options forecast;
  logs::LogOptions log;              ///< For a recording, its limit applies to its kind of memory, or else to the host.
  std::vector<std::string> notices;  ///< Problems in loading the models or the profile, for the report.
};

/// Is called from time to time with the share of the work that is done.
using Progress = std::function<void(double)>;

/// If `path` is a recording, gives `settings` the engine, the model and the profile that its run had. Returns notices.
std::vector<std::string> adopt_recorded_setup(const std::filesystem::path& path, Settings& settings);

/// Replays a log or a recording.
Report replay(const std::filesystem::path& path, const ReplayOptions& options, const Progress& progress);

/// Throws as `cluster::read_query` does.
Report replay_query(const prometheus::Client& client, const cluster::PastQuery& query, const ReplayOptions& options,
                    const Progress& progress);

}  // namespace oomcast::run
