// Everything that is known about a job or a log. Recordings store a report, and all text and JSON is made from one.
#pragma once

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/units.hpp"
#include "data/curve.hpp"
#include "data/finding.hpp"
#include "data/forecast.hpp"
#include "data/profile.hpp"
#include "data/series.hpp"

namespace oomcast {

/// An error in a job's output.
struct Problem {
  std::string kind;  ///< Empty for a failure that matches no signature.
  std::string summary;
  std::optional<std::int64_t> line;
  std::string evidence;
  std::optional<Bytes> requested;
  std::string arithmetic;  ///< A sentence that adds up the sizes in an out-of-memory message.
  std::string history;     ///< Whether the memory had been growing. Empty if the job was not watched.
  std::string advice;

  friend bool operator==(const Problem&, const Problem&) = default;
};

/// Why a job failed, according to its output.
struct Explanation {
  std::vector<Problem> problems;  ///< The root cause first.
  std::vector<Problem> warnings;  ///< The errors that the job recovered from, in the order of the log.
  /// A failure that matches no signature. It is left out if the root cause is certain anyway.
  std::optional<Problem> unexplained;

  [[nodiscard]] bool has_failure() const { return !problems.empty() || unexplained; }

  friend bool operator==(const Explanation&, const Explanation&) = default;
};

enum class RunState : std::uint8_t {
  running,
  finished,     ///< The job ended while it was watched.
  detached,     ///< `watch` was stopped, while the job continued.
  interrupted,  ///< The watcher was killed, so the recording has no end.
};
template <>
inline constexpr auto names<RunState> = name_list("running", "finished", "detached", "interrupted");

/// How a job ended. Only its parent learns the code or the signal.
struct JobExit {
  std::optional<int> code;
  std::optional<int> signal;
  bool oom_killed = false;

  /// The exit status, as a shell reports it.
  [[nodiscard]] int status() const { return signal ? 128 + *signal : code.value_or(0); }

  /// Ctrl-C does not count as a failure, because the user knows about it.
  [[nodiscard]] bool has_failed() const { return status() != 0 && status() != 128 + SIGINT; }

  /// Whether the job failed without having been asked to stop.
  [[nodiscard]] bool has_crashed() const {
    return has_failed() && status() != 128 + SIGTERM && status() != 128 + SIGHUP;
  }
};

struct Run {
  std::string id;
  std::string command;  ///< With secrets masked.
  std::string host;
  int pid = 0;
  std::chrono::sys_seconds started;
  Seconds duration{};
  RunState state = RunState::running;
  JobExit exit;
};

struct GaugeSummary {
  Gauge last;
  double peak = 0;
};

struct ProcessSummary {
  ProcessUsage last;
  Bytes peak;
};

/// The alerts that a candidate model would have raised.
struct Shadow {
  struct CandidateAlert {
    SeriesId resource;
    Seconds time{};
    Level level = Level::info;
    Forecast forecast;
  };

  std::string active;                  ///< The active model's id.
  std::string candidate;               ///< The candidate's id.
  std::vector<CandidateAlert> alerts;  ///< In order of time.
};

/// The source code around a finding's line, as it was when the line was first named.
struct SourceLines {
  std::string file;
  int line = 0;
  int first_line = 0;
  std::vector<std::string> lines;
  bool is_newer_than_job = false;  ///< The file changed after the job started, so other lines may have run.

  friend bool operator==(const SourceLines&, const SourceLines&) = default;
};

struct Report {
  std::optional<Run> run;  ///< Empty for a replayed log.
  std::vector<Resource> resources;
  std::vector<Event> events;
  std::vector<GaugeSummary> gauges;
  std::vector<ProcessSummary> processes;  ///< The largest, by peak.
  std::vector<std::string> notices;
  std::vector<Finding> findings;  ///< Fastest first. Empty unless memory leaks.
  std::optional<Shadow> shadow;
  Explanation explanation;  ///< Empty unless the job has failed.
  std::vector<SourceLines> sources;
  Labels environment;  ///< Facts about the machine and the job, and variables by their names.
  std::shared_ptr<const CurveStore> curve_store;  ///< May be null. A live job's store keeps growing.
  bool hides_findings = false;                    ///< They were removed, since the viewer is not the job's owner.

  /// Empty if the report has no curve for this series.
  [[nodiscard]] std::optional<Curve> curve_of(const SeriesId& series) const {
    return curve_store ? curve_store->curve_of(series) : std::nullopt;
  }

  /// Null if no source code was kept for this finding.
  [[nodiscard]] const SourceLines* source_of(const Finding& finding) const {
    const auto found = std::ranges::find_if(sources, [&](const SourceLines& source) {
      return finding.place && source.file == finding.place->file && source.line == finding.place->line;
    });
    return found != sources.end() ? &*found : nullptr;
  }

  /// The verdict on the whole job: `leak` if any resource leaks, and `unknown` if none could be judged or one is still
  /// rising in a brief run.
  [[nodiscard]] Verdict verdict() const {
    Verdict worst = Verdict::unknown;
    for (const Resource& resource : resources) worst = std::max(worst, resource.forecast.verdict);
    const auto is_withheld = [](const Resource& each) { return each.is_notable() && each.forecast.is_withheld(); };
    return worst == Verdict::stable && std::ranges::any_of(resources, is_withheld) ? Verdict::unknown : worst;
  }

  [[nodiscard]] bool leaks() const { return verdict() == Verdict::leak; }

  /// Whether the memory that `finding` is about has the verdict `leak`.
  [[nodiscard]] bool leaks_in(const Finding& finding) const {
    return std::ranges::any_of(resources, [&](const Resource& each) {
      return each.forecast.verdict == Verdict::leak && each.series.id.explained_by() == finding.resource;
    });
  }

  [[nodiscard]] bool has_excused_growth() const { return std::ranges::count(notices, excused_growth_notice) > 0; }
};

/// Higher for a resource that is more at risk.
inline auto urgency_of(const Resource& resource) {
  const Forecast& forecast = resource.forecast;
  return std::tuple(!resource.series.id.is_part(), resource.level(), forecast.verdict == Verdict::leak,
                    forecast.time_left ? -forecast.time_left->expected : Seconds::min(),
                    resource.limit ? resource.used / *resource.limit : 0);
}

/// The resource that is most at risk. Null if there are no resources.
inline const Resource* most_urgent(const std::vector<Resource>& resources) {
  const auto worst = std::ranges::max_element(resources, {}, urgency_of);
  return worst != resources.end() ? &*worst : nullptr;
}

}  // namespace oomcast
