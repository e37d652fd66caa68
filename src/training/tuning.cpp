#include "training/tuning.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/process.hpp"

namespace oomcast::training {
namespace {

constexpr std::ptrdiff_t runs_between_tunings = 5;
constexpr double tuning_rate = 2e-4;
constexpr int lowest_priority = 19;

void write_setting(const char* path, std::string_view value) {
  write_all(Descriptor(::open(path, O_WRONLY | O_CLOEXEC)).get(), value);
}

}  // namespace

void tune_in_background(Learning learning) {
  if (learning == Learning::off) return;
  Spawn tuner{.path = "/proc/self/exe",
              .arguments = {"oomcast", "model", "tune", std::string(when_due_flag)},
              .is_independent = true};
  if (learning == Learning::promote) tuner.arguments.emplace_back(promote_flag);
  // The tuner must not inherit the job's pipes, or their readers would have to wait for it.
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    if (const int number = std::stoi(entry.path().filename()); number > STDERR_FILENO)
      ::fcntl(number, F_SETFD, FD_CLOEXEC);
  }
  spawn(std::move(tuner));
}

bool is_tuning_due(std::span<const std::string> runs, const std::string& tuned_through) {
  return std::ranges::count_if(runs, [&](const std::filesystem::path& run) {
           return run.stem().string() > tuned_through;
         }) >= runs_between_tunings;
}

void yield_to_jobs() {
  const sched_param no_priority{};
  ::sched_setscheduler(0, SCHED_IDLE, &no_priority);
  ::setpriority(PRIO_PROCESS, 0, lowest_priority);
  // With autogroups, Linux shares processor time by session. The session of the user's shell must not be changed.
  if (::getsid(0) == ::getpid()) write_setting("/proc/self/autogroup", std::to_string(lowest_priority));
  write_setting("/proc/self/oom_score_adj", "1000");
}

forecast::Model tune(const forecast::Model& model, std::span<const Trace> traces, std::size_t steps,
                     const Execution& execution) {
  // Each model gets its own seed, so that successive tunings do not see the same generated traces.
  const Training training{.seed = Digest().add(model.id).value(),
                          .steps = steps,
                          .rate = tuning_rate,
                          .own_traces = traces,
                          .calibrates_fully = true};
  forecast::Model tuned = train(model.weights, training, execution).model;
  tuned.origin = fmt::format("{} tuned for {} steps on {} traces", model.id, steps, traces.size());
  return tuned;
}

}  // namespace oomcast::training
