#include "run/replay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>

#include "analyzer/job_analyzer.hpp"
#include "base/error.hpp"
#include "data/masking.hpp"
#include "forecast/thinner.hpp"
#include "logs/log_reader.hpp"
#include "store/model_store.hpp"
#include "store/recording/reader.hpp"

namespace oomcast::run {
namespace {

constexpr std::int64_t readings_per_progress = 4096;

/// After this many readings, periods with little change are merged, so that a log of weeks is replayed quickly.
constexpr std::int64_t unthinned_readings = 250'000;

/// Gives a log's readings to an analyzer, with one tick for each.
class LogReplay {
 public:
  explicit LogReplay(const forecast::Options& options) : analyzer_(options) {}

  void take(const Reading& reading) {
    const auto& [series, sample] = reading;
    const auto [place, is_new] = series_.try_emplace(series.id);
    Thinned& thinned = place->second;
    if (is_new) thinned = {series, sample.time};
    if (++readings_ <= unthinned_readings || is_new) {
      step(series, sample);
    } else if (const auto merged = thinned.thinner.take(sample, sample.time - thinned.start)) {
      step(series, *merged);
    }
  }

  Report finish(std::vector<std::string> notices) {
    for (auto& [id, thinned] : series_) {
      if (const auto last = thinned.thinner.flush()) step(thinned.series, *last);
    }
    if (readings_ > unthinned_readings) {
      notices.push_back(fmt::format(
          "after the first {} samples, periods with little change were merged for forecasting; no peak was lost",
          unthinned_readings));
    }
    analyzer_.step({.notices = std::move(notices), .end = JobEnd()});
    Report report = analyzer_.report();
    for (Resource& resource : report.resources) resource.points += series_.at(resource.series.id).thinner.merged();
    return report;
  }

 private:
  struct Thinned {
    Series series;
    Seconds start{};
    forecast::Thinner thinner;
  };

  void step(const Series& series, const Sample& sample) {
    tick_.time = sample.time;
    tick_.readings.front().series = series;
    tick_.readings.front().sample = sample;
    analyzer_.step(tick_);
  }

  analyzer::JobAnalyzer analyzer_;
  Tick tick_{.readings = {Reading()}};  ///< A member only so that its memory is reused.
  std::map<SeriesId, Thinned> series_;
  std::int64_t readings_ = 0;
};

bool lacks_a_limit(const Report& report) {
  return std::ranges::any_of(report.resources, [](const Resource& resource) { return !resource.limit; });
}

Report replay_log(const std::filesystem::path& path, const ReplayOptions& options, const Progress& progress) {
  LogReplay log(options.forecast);
  std::int64_t count = 0;
  auto notices =
      logs::read_log(logs::open_log(path), options.log, [&](const Reading& reading, std::optional<double> share) {
        log.take(reading);
        if (++count % readings_per_progress == 0 && share) progress(*share);
      });
  return log.finish(std::move(notices));
}

void replace_limit(Tick& tick, const logs::LogOptions& options) {
  for (auto& [series, sample] : tick.readings) {
    if (options.kind == Kind::gpu ? series.id.kind() != Kind::gpu : series.id != host_memory) continue;
    sample.limit = options.limit;
    series.labels.erase("limit_source");
  }
}

Report replay_recording(const std::filesystem::path& path, const ReplayOptions& options, const Progress& progress) {
  const Masker& masker = Masker::of_this_process();
  analyzer::JobAnalyzer analyzer(options.forecast);
  const auto exact_from = store::read_ticks(path, [&](Tick tick, double share) {
    if (options.log.limit) replace_limit(tick, options.log);
    analyzer.step(tick);
    progress(share);
  });
  analyzer.mask_curves(masker);
  Report report = analyzer.report();
  mask_report(report, masker);

  const Report recorded = store::read_recording(path);
  if (!exact_from) {
    // Without the ticks no cause can be worked out, so the recorded findings are used for what still leaks.
    std::ranges::copy_if(recorded.findings, std::back_inserter(report.findings),
                         [&](const Finding& finding) { return report.leaks_in(finding); });
  } else if (*exact_from > 0s) {
    // The tick that gave a process's rank may be among those that were dropped.
    for (Finding& finding : report.findings) {
      const auto same = std::ranges::find(recorded.findings, finding.pid, &Finding::pid);
      if (!finding.rank && same != recorded.findings.end()) finding.rank = same->rank;
    }
    report.notices.push_back(
        fmt::format("the recording keeps only a summary of its first {}, so the alerts may differ from the live ones",
                    format_duration(*exact_from)));
  }
  if (!report.findings.empty()) report.sources = recorded.sources;
  report.environment = recorded.environment;
  // Ticks that are made from points have no processes, so the stored curves are better, unless the limit has changed.
  if (exact_from != 0s && !options.log.limit) report.curve_store = store::read_all_curves(path);
  return report;
}

}  // namespace

std::vector<std::string> adopt_recorded_setup(const std::filesystem::path& path, Settings& settings) {
  auto setup = store::looks_like_recording(path) ? store::read_setup(path) : std::nullopt;
  if (!setup) return {};
  forecast::Options& options = settings.forecast;
  options.engine = setup->engine;
  options.loading_time = setup->loading_time;
  options.job_age = setup->job_age;
  if (!setup->profile.runs.empty()) options.profile = std::move(setup->profile);
  try {
    if (!setup->model.empty())
      options.model = store::ModelStore(settings.home).by_id(std::string(base_name(setup->model)));
  } catch (const UserError&) {
    return {fmt::format("the run used the model {}, which is not here, so the alerts may differ from the live ones",
                        setup->model)};
  }
  return {};
}

Report replay(const std::filesystem::path& path, const ReplayOptions& options, const Progress& progress) {
  Report report = (store::looks_like_recording(path) ? replay_recording : replay_log)(path, options, progress);
  report.notices.insert(report.notices.end(), options.notices.begin(), options.notices.end());
  if (lacks_a_limit(report)) {
    report.notices.emplace_back(
        "the file gives no limit, so oomcast cannot estimate the time left or warn; add one, for example --limit "
        "24GiB");
  }
  const auto exceeds = [&](const Resource& resource) {
    return resource.limit == options.log.limit && resource.peak > options.log.limit;
  };
  if (options.log.limit && std::ranges::any_of(report.resources, exceeds)) {
    report.notices.push_back(fmt::format("usage goes above the --limit of {}; a number without a unit is bytes",
                                         format_size(*options.log.limit)));
  }
  return report;
}

Report replay_query(const prometheus::Client& client, const cluster::PastQuery& query, const ReplayOptions& options,
                    const Progress& progress) {
  LogReplay log(options.forecast);
  cluster::read_query(client, query, options.log, [&](const Reading& reading) { log.take(reading); }, progress);
  Report report = log.finish(options.notices);
  if (lacks_a_limit(report))
    report.notices.emplace_back("Prometheus has no limit for some series, so their time left is unknown; give --limit");
  return report;
}

}  // namespace oomcast::run
