// The size on disk of a 30-day run, written through the product's own store as fast as it will go.
//
// The job is a large one: 8 GPUs with a process on each, sampled every second, and 32 workers that are replaced
// every minute. The peer is the same points as CSV, which is what a logger without thinning would keep.

#include <fmt/format.h>

#include <exception>
#include <filesystem>
#include <random>

#include "store/recording/writer.hpp"

namespace oomcast {
namespace {

constexpr int days = 30;
constexpr int gpus = 8;
constexpr int workers = 32;
constexpr int seconds_per_day = 86'400;
constexpr int seconds_per_write = 600;

void add_second(int second, std::minstd_rand& random, std::vector<store::Point>& points) {
  const Seconds time(second);
  const auto some = [&] { return 40_GiB + bytes(random()); };
  const auto add_series = [&](const SeriesId& name) {
    points.push_back(
        store::point_of(Reading{{name}, {.time = time, .used = some(), .limit = 2 * some(), .source = Source::nvml}}));
  };
  add_series(host_memory);
  add_series({SeriesType::shm});
  for (unsigned gpu = 0; gpu < gpus; ++gpu) {
    add_series(SeriesId::of({gpu}));
    add_series(SeriesId::of({gpu}, 1000 + gpu));
  }
  if (second % 10 != 0) return;
  for (int gauge = 0; gauge < 3 * (gpus + 1); ++gauge)
    points.push_back(store::point_of(Gauge{host_memory, std::to_string(gauge), some().count()}, time));
  for (int worker = 0; worker < workers; ++worker) {
    const Bytes used = some();
    points.push_back(
        store::point_of(ProcessUsage{second / 60 * workers + worker, 1, "pt_data_worker"}, {time, used, used}));
  }
}

void measure(const std::filesystem::path& path) {
  store::RecordingWriter writer(path);
  std::minstd_rand random(days);
  std::size_t csv_size = 0;
  std::uintmax_t largest = 0;
  fmt::print("{:>4}{:>14}{:>14}\n", "day", "recording", "as CSV");
  std::vector<store::Point> points;
  for (int second = 1; second <= days * seconds_per_day; ++second) {
    add_second(second, random, points);
    if (second % seconds_per_write != 0) continue;
    for (const auto& point : points)
      csv_size += fmt::formatted_size("{},{},{}\n", point.time.count(), point.subject, point.low);
    writer.write({.run = Run{}}, points);
    points.clear();
    largest = std::max(largest, std::filesystem::file_size(path));
    if (second == seconds_per_day || second % (10 * seconds_per_day) == 0) {
      fmt::print("{:>4}{:>11} MB{:>11} MB\n", second / seconds_per_day, largest / 1'000'000, csv_size / 1'000'000);
    }
  }
}

}  // namespace
}  // namespace oomcast

int main() try {
  const auto path = std::filesystem::temp_directory_path() / fmt::format("oomcast-bench-{}.oomcast", ::getpid());
  oomcast::measure(path);
  std::filesystem::remove(path);
} catch (const std::exception& error) {
  oomcast::write_all(STDERR_FILENO, error.what());
  return 1;
}
