// The size on disk of a week's run, written through the product's own recorder as fast as it will go.
//
// Both jobs are sampled every second, and have 300 allocation sites, of which 10 change at each sample. The large job
// has 8 GPUs with a process on each, and 32 workers that are replaced every minute. The small job is one process.

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include "base/files.hpp"
#include "store/recording/recorder.hpp"

namespace oomcast {
namespace {

constexpr int seconds_per_day = 86'400;
constexpr int seconds_per_write = 60;
constexpr SiteId site_count = 300;
constexpr int changing_sites = 10;

struct SimulatedJob {
  const char* name;
  unsigned gpus;
  int processes;
  std::minstd_rand random{1};
  HostEvidence evidence;

  Tick tick_at(int second) {
    Tick tick{.time = Seconds(second), .is_sample = true};
    const auto some_size = [&] { return 40_GiB + bytes(random()); };
    const auto add_series = [&](const SeriesId& id) {
      tick.readings.push_back({{id}, {.time = tick.time, .used = some_size(), .limit = 2 * some_size()}});
      if (id.is_part()) return;
      for (const char* const gauge : {"a", "b", "c"}) tick.gauges.push_back({id, gauge, some_size().count()});
    };
    add_series(host_memory);
    for (unsigned gpu = 0; gpu < gpus; ++gpu) {
      add_series(SeriesId::of({gpu}, 1000 + gpu));
      add_series(SeriesId::of({gpu}));
    }
    const int first_pid = processes > 1 ? second / 60 * processes : 1;
    for (int pid = first_pid; pid < first_pid + processes; ++pid)
      tick.processes.push_back({pid, 1, "pt_data_worker", some_size()});
    for (int change = 0; change < changing_sites; ++change) {
      const Bytes live = sample_weight * static_cast<double>(random() % 200);
      evidence.sites[static_cast<SiteId>(random() % site_count)] = {live, 1, 1, live};
    }
    tick.evidence = evidence;
    return tick;
  }
};

void measure(SimulatedJob job, const std::filesystem::path& path) {
  store::Recorder recorder(path, {});
  for (int second = 1; second <= 7 * seconds_per_day; ++second) {
    recorder.add(job.tick_at(second));
    if (second % seconds_per_write != 0) continue;
    recorder.publish({.run = Run{}});
    recorder.finish();
    if (second != seconds_per_day && second != 7 * seconds_per_day) continue;
    store::Database database(path, true);
    const auto inputs = database.number("SELECT sum(pgsize) FROM dbstat WHERE name = 'input'");
    const Seconds exact = Seconds(second) - store::InputReader(database).first_time().value_or(Seconds(second));
    fmt::print("{:<6}{:>4}{:>9} MB{:>7} MB{:>10}\n", job.name, second / seconds_per_day,
               std::filesystem::file_size(path) / 1'000'000, inputs / 1'000'000, format_duration(exact));
  }
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace oomcast

int main() try {
  const auto path = std::filesystem::temp_directory_path() / fmt::format("oomcast-bench-{}.oomcast", ::getpid());
  fmt::print("{:<6}{:>4}{:>12}{:>10}{:>10}\n", "job", "day", "recording", "inputs", "ticks of");
  oomcast::measure({"small", 0, 1}, path);
  oomcast::measure({"large", 8, 32}, path);
} catch (const std::exception& error) {
  oomcast::write_all(STDERR_FILENO, error.what());
  return 1;
}
