#include "store/recording/recorder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <mutex>

#include "base/text.hpp"

namespace oomcast::store {
namespace {

/// Gauges and processes get about this many points while the run doubles in length, and at least one in each period.
constexpr double points_per_doubling = 50;
constexpr Seconds longest_point_period = 10s;

constexpr Seconds disk_timeout = 4s;

/// While the disk fails, the latest points wait in memory: about 4 MiB of them, or an hour at the default interval.
constexpr std::size_t most_waiting_points = 20'000;

AnalyzerSetup setup_of(const forecast::Options& options) {
  return {.engine = options.model ? options.engine : forecast::EngineChoice::rules,
          .model = options.model ? options.model->id : "",
          .loading_time = options.loading_time,
          .job_age = options.job_age,
          .profile = {.runs = options.profile.runs}};
}

/// Whether a gauge or a process that last got a point at `last_kept` should get one now. If so, that time is updated.
bool take_turn(Seconds& last_kept, Seconds now) {
  const Seconds period =
      std::min(longest_point_period, Seconds(std::exp2(std::floor(std::log2(now.count() + 1))) / points_per_doubling));
  if (std::floor(now / period) == std::floor(last_kept / period)) return false;
  last_kept = now;
  return true;
}

}  // namespace

/// What waits for the disk. The worker shares it, since a worker that is stuck in the kernel outlives the recorder.
struct Recorder::Unwritten {
  Unwritten(const std::filesystem::path& path, AnalyzerSetup setup) : writer(path, std::move(setup)) {}

  RecordingWriter writer;  ///< Only the worker uses it.

  std::mutex mutex;  ///< Guards everything below.
  std::optional<Report> report;
  std::vector<Point> points;
  InputBatch inputs;
  bool is_up_to_date = false;

  void add_points(std::vector<Point> more, bool are_older) {
    points.insert(are_older ? points.begin() : points.end(), std::move_iterator(more.begin()),
                  std::move_iterator(more.end()));
    if (points.size() > most_waiting_points) points.erase(points.begin(), points.end() - most_waiting_points);
  }

  void write() {
    std::unique_lock lock(mutex);
    const Report latest = std::exchange(report, std::nullopt).value_or(Report());
    auto batch = std::exchange(points, {});
    const InputBatch ticks = std::exchange(inputs, {});
    is_up_to_date = false;
    lock.unlock();
    try {
      writer.add(ticks);
      writer.write(latest, batch);
    } catch (const std::exception&) {
      lock.lock();
      add_points(std::move(batch), true);
      throw;
    }
    lock.lock();
    is_up_to_date = true;
  }
};

Recorder::Recorder(const std::filesystem::path& path, const forecast::Options& options)
    : folder_(path.parent_path()), unwritten_(std::make_shared<Unwritten>(path, setup_of(options))) {}

void Recorder::add(const Tick& tick) {
  const Seconds now = tick.time;
  for (const Reading& reading : tick.readings) points_.push_back(point_of(reading));
  for (const SeriesId& series : tick.ended)
    std::erase_if(gauges_kept_at_, [&](const auto& entry) { return entry.first.first == series; });
  for (const Gauge& gauge : tick.gauges) {
    if (take_turn(gauges_kept_at_.try_emplace({gauge.subject, gauge.name}, -1h).first->second, now))
      points_.push_back(point_of(gauge, now));
  }
  for (const ProcessUsage& process : tick.processes) {
    const CurvePoint sample{now, process.used, process.used};
    auto& [last, range] = processes_.try_emplace({process.pid, process.start_ticks}, process, sample).first->second;
    last = process;
    range.absorb(sample);
  }
  if (!tick.processes.empty() && take_turn(processes_kept_at_, now)) release_processes();

  const std::scoped_lock lock(unwritten_->mutex);
  unwritten_->inputs.add(tick);
}

/// Each of the largest processes gets one point, with its lowest and highest usage since its previous point.
void Recorder::release_processes() {
  std::vector<Point> largest;
  largest.reserve(processes_.size());
  for (const auto& [key, process] : processes_) largest.push_back(point_of(process.first, process.second));
  processes_.clear();
  std::ranges::sort(largest, std::greater(), &Point::high);
  largest.resize(std::min(largest.size(), CurveStore::most_processes));
  std::ranges::move(largest, std::back_inserter(points_));
}

void Recorder::publish(Report report) {
  if (report.run && report.run->state != RunState::running) release_processes();
  const std::scoped_lock lock(unwritten_->mutex);
  unwritten_->add_points(std::exchange(points_, {}), false);
  // A task that has not yet begun takes the newer report.
  if (!std::exchange(unwritten_->report, std::move(report)))
    worker_.post([unwritten = unwritten_](const std::stop_token&) { unwritten->write(); });
}

bool Recorder::finish() {
  is_hung_ = !worker_.wait(disk_timeout);
  const std::scoped_lock lock(unwritten_->mutex);
  return !is_hung_ && unwritten_->is_up_to_date;
}

std::optional<std::string> Recorder::take_problem() {
  if (std::exchange(is_hung_, false)) return "the disk does not answer, so the end of this run is not recorded";
  const auto cause = worker_.take_problem();
  if (!cause || std::exchange(has_told_problem_, true)) return std::nullopt;
  return fmt::format("cannot record to {}: {}; alerts go on. Make room there, or point OOMCAST_HOME elsewhere",
                     printable(folder_.string()), *cause);
}

}  // namespace oomcast::store
