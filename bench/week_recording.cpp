// week_recording PATH: writes the recording of a made-up job that ran for 7 days, and prints the spikes that it had.
//
// The job has 64 processes and 8 GPUs, with a rank and two side series on each. Its host memory is a sawtooth over a
// slow leak, with a spike of one second every few hours. It goes through the product's own store.

#include <fmt/format.h>

#include <exception>
#include <random>
#include <span>

#include "store/recording/recorder.hpp"

namespace oomcast {
namespace {

constexpr int week = 7 * 86'400;
constexpr int week_gpus = 8;
constexpr int week_processes = 64;
constexpr int spike_period = 14'033;
constexpr int epoch = 5'400;
constexpr BytesPerSecond week_leak = 1_GiB / 1h;

class Week {
 public:
  void add_second(int second) {
    const Seconds time(second);
    const bool is_spike = second % spike_period == spike_period - 1;
    const Bytes workers = 24_GiB * (second % epoch) / epoch;
    const Bytes used = 200_GiB + (week_leak * time) + workers + (is_spike ? 40_GiB : Bytes()) + noise();
    if (is_spike) fmt::print("{} {}\n", second, used.rounded());
    add({host_memory}, second, used, 512_GiB);
    add({{SeriesType::shm}}, second, 3_GiB + noise(), 64_GiB);
    for (unsigned gpu = 0; gpu < week_gpus; ++gpu) {
      add({SeriesId::of({gpu}, 1000 + gpu)}, second, 60_GiB + noise(), 80_GiB);
      add({SeriesId::of({gpu})}, second, 60_GiB + noise(), 80_GiB);
      add({{SeriesType::gpu_split, {gpu}}}, second, 1_GiB + noise(), 20_GiB);
      add({{SeriesType::gpu_outside, {gpu}}}, second, 2_GiB + noise(), 20_GiB);
    }
    if (second % 10 == 0) add_details(time, used, workers);
  }

  void write(store::RecordingWriter& writer, int second) {
    Report report{.run = Run{.id = "week", .command = "torchrun train.py", .duration = Seconds(second)}};
    report.run->state = second < week ? RunState::running : RunState::finished;
    for (const auto& [name, resource] : resources_) report.resources.push_back(resource);
    writer.write(report, std::exchange(points_, {}));
  }

 private:
  Bytes noise() { return bytes(random_() % (256U << 20U)); }

  void add(const Series& series, int second, Bytes used, Bytes limit) {
    const Sample sample{.time = Seconds(second),
                        .used = used,
                        .limit = limit,
                        .step = 2 * second,
                        .phase = second % epoch < epoch * 9 / 10 ? "train" : "validation"};
    points_.push_back(store::point_of(Reading{series, sample}));
    Resource& resource = resources_[series.id];
    resource = {series, resource.points + 1, std::max(resource.peak, used), used, limit, {Verdict::stable}};
    if (series.id != host_memory) return;
    const Seconds left = (limit - used) / week_leak;
    resource.forecast = {Verdict::leak, week_leak, TimeLeft{left, 0.8 * left, 1.3 * left}};
  }

  void add_details(Seconds time, Bytes used, Bytes workers) {
    for (const auto& [name, size] :
         {std::pair("private_bytes", used - workers - 3_GiB), {"copied_bytes", workers}, {"shared_bytes", 3_GiB}})
      points_.push_back(store::point_of(Gauge{host_memory, name, size.count()}, time));
    for (int index = 0; index < week_processes; ++index) {
      const bool is_rank = index < week_gpus;
      const Bytes size = noise() + (is_rank ? 18_GiB + (week_leak * time / week_gpus) : 1_GiB + (workers / 56));
      const ProcessUsage process{1000 + index, 1, is_rank ? "python" : "pt_data_worker"};
      points_.push_back(store::point_of(process, {time, size, size}));
      if (!is_rank) continue;
      for (const auto& [name, held] : {std::pair("allocated_bytes", 50_GiB + noise()), {"reserved_bytes", 58_GiB}}) {
        points_.push_back(store::point_of(
            Gauge{SeriesId::of({static_cast<unsigned>(index)}, process.pid), name, held.count()}, time));
      }
    }
  }

  std::minstd_rand random_{week};
  std::vector<store::TrackPoint> points_;
  std::map<SeriesId, Resource> resources_;
};

}  // namespace
}  // namespace oomcast

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: week_recording PATH\n");
  oomcast::store::RecordingWriter writer(std::span(argv, 2)[1]);
  oomcast::Week job;
  for (int second = 1; second <= oomcast::week; ++second) {
    job.add_second(second);
    if (second % 600 == 0) job.write(writer, second);
  }
} catch (const std::exception& error) {
  oomcast::write_all(STDERR_FILENO, error.what());
  return 1;
}
