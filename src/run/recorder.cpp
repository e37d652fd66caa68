#include "run/recorder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <mutex>

#include "analyzer/pipeline.hpp"
#include "base/text.hpp"
#include "store/recording/writer.hpp"

namespace oomcast::run {
namespace {

/// Gauges and processes are kept about this many times while the run doubles in length, and at least at the slow pace.
constexpr double points_per_doubling = 50;
constexpr Seconds slow_pace = 10s;
constexpr Seconds disk_timeout = 4s;

/// While the disk fails, the latest samples wait in memory: about 4 MiB of them, or an hour at the default pace.
constexpr std::size_t most_waiting_points = 20'000;

}  // namespace

struct Recorder::Shared {
  std::mutex mutex;
  std::condition_variable changed;
  std::optional<Report> report;
  std::vector<store::Point> points;
  std::optional<std::string> problem;
  bool closing = false;
  bool closed = false;
  bool up_to_date = false;

  void enqueue(std::vector<store::Point> more, bool older) {
    points.insert(older ? points.begin() : points.end(), std::move_iterator(more.begin()),
                  std::move_iterator(more.end()));
    if (points.size() > most_waiting_points) points.erase(points.begin(), points.end() - most_waiting_points);
  }

  void write_until_closed(const std::filesystem::path& path) {
    store::RecordingWriter writer(path);
    bool has_failed = false;
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [this] { return report || closing; });
      const auto latest = std::exchange(report, std::nullopt);
      if (!latest) break;
      auto batch = std::exchange(points, {});
      lock.unlock();
      std::optional<std::string> cause;
      try {
        writer.write(*latest, batch);
      } catch (const std::exception& error) {
        cause = error.what();
      }
      lock.lock();
      up_to_date = !cause;
      if (!cause) continue;
      enqueue(std::move(batch), true);
      if (std::exchange(has_failed, true)) continue;
      problem = fmt::format("cannot record to {}: {}; alerts go on. Make room there, or point OOMCAST_HOME elsewhere",
                            printable(path.parent_path().string()), *cause);
    }
    closed = true;
    changed.notify_all();
  }
};

Recorder::Recorder(const std::filesystem::path& path)
    : shared_(std::make_shared<Shared>()), thread_([shared = shared_, path] { shared->write_until_closed(path); }) {}

Recorder::~Recorder() { finish(); }

void Recorder::add(const Observation& observation) {
  const Seconds now = observation.time;
  for (const Reading& reading : observation.readings) points_.push_back(store::point_of(reading));
  for (const Gauge& gauge : observation.gauges) {
    if (is_due(gauge.subject.name() + " " + gauge.name, now)) points_.push_back(store::point_of(gauge, now));
  }
  for (const ProcessUsage& process : observation.processes) {
    const CurvePoint sample{now, process.used, process.used};
    auto& [last, stretch] = held_.try_emplace({process.pid, process.start_ticks}, process, sample).first->second;
    last = process;
    stretch.absorb(sample);
  }
  if (!observation.processes.empty() && is_due("processes", now)) release_processes();
}

void Recorder::release_processes() {
  std::vector<store::Point> largest;
  largest.reserve(held_.size());
  for (const auto& [key, held] : held_) largest.push_back(store::point_of(held.first, held.second));
  held_.clear();
  std::ranges::sort(largest, std::greater(), &store::Point::high);
  largest.resize(std::min(largest.size(), analyzer::Pipeline::most_processes));
  std::ranges::move(largest, std::back_inserter(points_));
}

bool Recorder::is_due(const std::string& subject, Seconds now) {
  const Seconds pace =
      std::min(slow_pace, Seconds(std::exp2(std::floor(std::log2(now.count() + 1))) / points_per_doubling));
  const auto [last, is_first] = last_kept_.try_emplace(subject, now);
  if (!is_first && std::floor(now / pace) == std::floor(last->second / pace)) return false;
  last->second = now;
  return true;
}

void Recorder::publish(Report report) {
  if (report.run && report.run->state != RunState::running) release_processes();
  const std::scoped_lock lock(shared_->mutex);
  shared_->report = std::move(report);
  shared_->enqueue(std::exchange(points_, {}), false);
  shared_->changed.notify_all();
}

bool Recorder::finish() {
  std::unique_lock lock(shared_->mutex);
  if (thread_.joinable()) {
    shared_->closing = true;
    shared_->changed.notify_all();
    if (shared_->changed.wait_for(lock, disk_timeout, [this] { return shared_->closed; })) {
      thread_.join();
    } else {
      thread_.detach();
      shared_->problem = "the disk does not answer, so the end of this run is not recorded";
    }
  }
  return shared_->closed && shared_->up_to_date;
}

std::optional<std::string> Recorder::take_problem() {
  const std::scoped_lock lock(shared_->mutex);
  return std::exchange(shared_->problem, std::nullopt);
}

}  // namespace oomcast::run
