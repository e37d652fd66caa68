// Replays the recording of a real job through the analyzer. scripts/make-recordings lists the jobs and records them.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/job_analyzer.hpp"
#include "store/recording/reader.hpp"
#include "support/models.hpp"
#include "support/printers.hpp"
#include "support/series.hpp"

namespace oomcast::test {

/// All that today's analyzer decides about a recorded job.
struct Replay {
  Report report;
  std::vector<Alert> alerts;          ///< Of all series, in the order in which they were raised.
  std::vector<Alert> warnings;        ///< Those of the level `warning` or `critical`.
  std::vector<Finding> causes_shown;  ///< The top finding of each alert that is printed with its cause.
  std::vector<Alert> rescues;         ///< The alerts for which `--on-critical` was to be carried out.
  bool retries_rescue = false;
  bool asks_loop_to_save = false;
  bool asks_for_census = false;
  std::vector<SourceLines> sources;  ///< The code around the lines that the live run named.

  [[nodiscard]] const Resource& resource(const SeriesId& id) const {
    const auto found = std::ranges::find(report.resources, id, [](const Resource& each) { return each.series.id; });
    if (found == report.resources.end()) throw std::out_of_range("the report has no resource " + id.name());
    return *found;
  }

  [[nodiscard]] const Finding& top_finding() const { return report.findings.at(0); }

  /// The jobs mark each line that should be blamed with a comment. Returns the comment on the finding's line, which is
  /// empty if the finding has no line. The text comes from the recording, so editing a job does not change it.
  [[nodiscard]] std::string mark_of(const Finding& finding) const {
    if (!finding.place) return "";
    for (const SourceLines& source : sources) {
      const int index = finding.place->line - source.first_line;
      if (source.file != finding.place->file || index < 0 || index >= std::ssize(source.lines)) continue;
      const std::string& line = source.lines[static_cast<std::size_t>(index)];
      if (const auto comment = line.rfind("# "); comment != std::string::npos) return line.substr(comment + 2);
    }
    return "the unmarked line " + std::to_string(finding.place->line);
  }

  void add(const analyzer::Decisions& decisions) {
    for (const analyzer::RaisedAlert& raised : decisions.alerts) {
      alerts.push_back(raised.alert);
      if (raised.alert.level >= Level::warning) warnings.push_back(raised.alert);
      if (raised.shows_findings && !raised.findings.empty()) causes_shown.push_back(raised.findings.front());
    }
    if (decisions.rescue) rescues.push_back(decisions.rescue->alert);
    retries_rescue = retries_rescue || decisions.retries_rescue;
    asks_for_census = asks_for_census || !decisions.requests.censuses.empty();
  }
};

inline auto within_share(double share, double expected) { return ::testing::DoubleNear(expected, share * expected); }

inline const std::filesystem::path recordings_folder = TEST_DATA "/recordings";

/// The model is today's built-in one. A recording of version 1 has no setup, and gets the default options.
inline Replay replay_file(const std::filesystem::path& path, bool uses_surveys = true) {
  forecast::Options options{.model = built_in_model()};
  if (auto setup = store::read_setup(path)) {
    options.engine = setup->engine;
    options.loading_time = setup->loading_time;
    options.job_age = setup->job_age;
    options.profile = std::move(setup->profile);
  }
  analyzer::JobAnalyzer analyzer(options);
  Replay replay;
  store::read_ticks(path, [&](Tick tick, double) {
    if (!uses_surveys) tick.surveys.clear();
    replay.add(analyzer.step(tick));
    replay.asks_loop_to_save = replay.asks_loop_to_save || analyzer.should_save();
  });
  const Report recorded = store::read_recording(path);
  replay.report = analyzer.report(recorded.run);
  replay.sources = recorded.sources;
  return replay;
}

inline Replay replay(const std::string& name) { return replay_file(recordings_folder / (name + ".oomcast")); }

/// What the curves alone would have led to.
inline Replay replay_without_surveys(const std::string& name) {
  return replay_file(recordings_folder / (name + ".oomcast"), false);
}

}  // namespace oomcast::test
