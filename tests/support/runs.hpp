// Made-up reports with curves.
#pragma once

#include "data/outcome.hpp"
#include "data/report.hpp"
#include "support/printers.hpp"
#include "support/series.hpp"

namespace oomcast::test {

struct MadeRun {
  Verdict verdict = Verdict::stable;
  double mib_per_s = 0;
  double steps_per_s = 0;
  Seconds length = 1h;
  Seconds began{};  ///< When the growth began.
  Seconds epoch{};  ///< If given, memory grows only at the end of each epoch.
  Seconds freed{};  ///< If given, when the job frees all of its growth.
  Seconds first_step{};
  std::string command = "python train.py";
};

/// Host memory that starts at 1 GiB, under a limit of 64.
inline Report report_of(const MadeRun& run) {
  const BytesPerSecond rate = run.mib_per_s * 1_MiB / 1s;
  const auto curve_store = std::make_shared<CurveStore>(CurveStore::Detail());
  Resource job{.series = {.id = "job"_id}, .limit = 64_GiB, .forecast = {run.verdict}};
  for (int index = 0; index <= 100; ++index) {
    const Seconds time = run.length * index / 100;
    const Seconds grown = run.epoch > 0s ? run.epoch * std::floor(time / run.epoch) : time;
    const bool is_freed = run.freed > 0s && time > run.freed;
    job.used = is_freed ? 1_GiB : 1_GiB + (rate * std::max<Seconds>(grown - run.began, 0s));
    job.peak = std::max(job.peak, job.used);
    Sample sample{time, job.used, job.limit};
    if (run.steps_per_s > 0 && time >= run.first_step)
      sample.step = std::llround((time - run.first_step).count() * run.steps_per_s);
    curve_store->add({job.series, sample});
  }
  if (run.verdict == Verdict::leak) {
    const Seconds left = (64_GiB - job.used) / rate;
    job.forecast = {Verdict::leak, rate, TimeLeft{left, left / 2, 2 * left}, run.length - run.began};
  }
  Report report{.run = Run{.id = run.command, .command = run.command, .host = "node1", .duration = run.length},
                .resources = {job},
                .curve_store = curve_store};
  withhold_early_verdicts(report);
  return report;
}

}  // namespace oomcast::test
