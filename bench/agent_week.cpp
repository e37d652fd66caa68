// A simulated week on a node that always has 200 jobs of 10 processes. Each lives from a minute to three days, and one
// in twenty leaks until it is killed. The samples are made up; the forecasts, causes, signatures, metrics and saved
// histories are the agent's own. Usage: agent_week FOLDER [SECONDS BETWEEN SAMPLES]
#include <fmt/format.h>

#include <random>

#include "agent/job_table.hpp"
#include "cluster/metrics.hpp"
#include "cluster/prometheus/publish.hpp"
#include "collect/proc/system_files.hpp"
#include "data/tick.hpp"
#include "forecast/model/model_file.hpp"
#include "store/history_store.hpp"

namespace oomcast {
namespace {

constexpr std::size_t job_count = 200;
constexpr int processes_in_job = 10;
constexpr Bytes job_limit = 16_GiB;
constexpr Seconds save_period = 1h;

struct SimulatedJob {
  std::string id;
  int first_pid = 0;
  Seconds born{};
  Seconds life{};
  BytesPerSecond leak;
  Seconds next_save{};
};

class Week {
 public:
  explicit Week(const std::filesystem::path& home) : state_writer_(home, "bench") {
    for (SimulatedJob& job : jobs_) job = begin(0s);
  }

  void step(Seconds now) {
    for (SimulatedJob& job : jobs_) {
      if (sample(now, job)) continue;
      job_table_.remove(job.id, Moment(now));
      state_writer_.remove(job.id);
      job = begin(now);
    }
    snapshot_.jobs = job_table_.review(Moment(now), [](const cluster::PeerQuestions&) { return cluster::PeerFacts(); });
  }

  void print_row(Seconds now) {
    const std::string text = prometheus::exposition(cluster::metrics_of(snapshot_));
    const std::string status = collect::SystemFiles().read("/proc/self/status").value_or("");
    fmt::print("| {:.0f} | {} | {:.1f} MiB | {:.1f} MiB | {} |\n", now / 24h, started_,
               collect::size_field(status, "VmRSS").value_or(Bytes()) / 1_MiB, state_writer_.size() / 1_MiB,
               std::ranges::count(text, '{'));
  }

 private:
  double uniform() { return std::uniform_real_distribution()(random_); }

  SimulatedJob begin(Seconds now) {
    const Seconds life = 1min * std::pow(72h / 1min, uniform());
    SimulatedJob job{fmt::format("slurm-{}", ++started_), started_ * processes_in_job, now, life};
    if (uniform() < 0.05) job.leak = job_limit / life;
    job.next_save = now + uniform() * save_period;
    job_table_.add({.id = job.id, .node = "bench", .program = std::to_string(started_ % 50)}, Moment(now))
        .set_muted(false);
    return job;
  }

  /// Returns false when the job is over.
  bool sample(Seconds now, SimulatedJob& job) {
    agent::TrackedJob& tracked = *job_table_.find(job.id);
    const Seconds age = now - job.born;
    const Bytes used = 4_GiB + job.leak * age + uniform() * 50_MiB;
    if (used > job_limit) tracked.take({.time = age, .events = {{age, EventKind::oom_kill}}});
    if (used > job_limit || age > job.life) return false;

    Tick tick{.time = age, .is_sample = true};
    tick.readings.push_back({{host_memory}, {.time = age, .used = used, .limit = job_limit, .source = Source::procfs}});
    for (int i = 0; i < processes_in_job; ++i)
      tick.processes.push_back({job.first_pid + i, 0, "python", used / processes_in_job});
    if (tracked.is_growing()) tick.evidence = {.time = age, .used = used};
    tracked.take(tick);
    if (now >= job.next_save && !state_writer_.is_behind()) {
      state_writer_.save(job.id, {.series = tracked.save()}, 256_MiB);
      job.next_save = now + save_period;
    }
    return true;
  }

  std::mt19937 random_{1};
  agent::JobTable job_table_{
      {.model = std::make_shared<forecast::Model>(forecast::decode_model(forecast::built_in_model_file()))},
      {.log = [](const JobIdentity&, const std::string&, const std::string&) {},
       .send = [](const alerts::AlertUpdate&) {}}};
  store::StateWriter state_writer_;
  std::array<SimulatedJob, job_count> jobs_;
  NodeSnapshot snapshot_;
  int started_ = 0;
};

void simulate_week(const std::filesystem::path& home, std::chrono::seconds interval) {
  Week week(home);
  fmt::print("| Day | Jobs so far | Resident | On the disk | Series |\n|---|---|---|---|---|\n");
  for (auto now = interval; now <= 7 * 24h; now += interval) {
    week.step(now);
    if (now % 24h < interval) week.print_row(now);
  }
}

}  // namespace
}  // namespace oomcast

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  oomcast::simulate_week(arguments.at(1), std::chrono::seconds(argc > 2 ? std::stoi(arguments[2]) : 5));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
