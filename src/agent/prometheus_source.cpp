#include "agent/prometheus_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/error.hpp"

namespace oomcast::agent {
namespace {

/// dcgm-exporter updates its figures this often.
constexpr Seconds usual_step = 30s;
/// Samples take a moment to arrive, and VictoriaMetrics shows none of the last 30 s unless it is configured to.
constexpr Seconds arrival_delay = 35s;
constexpr std::size_t usual_max_cluster_jobs = 20'000;
/// A job is still shown if it has missed this many samples.
constexpr double missed_steps = 2.5;
/// A job has ended when it has had no sample in this many rounds.
constexpr int most_absences = 10;
constexpr std::size_t remembered_launches = 8;

/// Only cAdvisor knows a container's image. Without it, a pod's name without its number identifies the program.
JobIdentity identity_from(const cluster::Exported& part) {
  JobIdentity identity = part.identity;
  if (identity.program.empty() && !identity.pod.empty() && !identity.group.empty())
    identity.program = Digest().add(identity.group).text();
  return identity;
}

}  // namespace

bool Shard::has(const JobIdentity& identity) const {
  return Digest().add(identity.group.empty() ? identity.id : identity.group).value() % count == index;
}

PrometheusSource::PrometheusSource(Options options, const run::Settings& settings)
    : options_(std::move(options)),
      interval_(settings.agent.interval.value_or(usual_step)),
      chunks_(options_.clock() - arrival_delay - std::max(options_.backfill, interval_), interval_) {
  configure(settings);
}

void PrometheusSource::configure(const run::Settings& settings) {
  endpoint_ = settings.cluster.endpoint(options_.url);
  limit_ = settings.agent.limit;
  max_jobs_ = settings.agent.max_jobs.value_or(usual_max_cluster_jobs);
  if (settings.agent.interval.value_or(usual_step) != interval_) notice("restart the agent to use the new interval");
}

JobSource::RoundResult PrometheusSource::round(JobTable& job_table) {
  const Moment now = options_.clock() - arrival_delay;
  RoundResult result;
  try {
    if (has_caught_up_) chunks_.skip_to(now - std::max<Seconds>(options_.backfill, 1h));
    if (!chunks_.advance(now, [&](const prometheus::Range& range) { return fetch(range, job_table, result); }))
      return result;
  } catch (const prometheus::QueryError& error) {
    if (!has_fetched_ && error.reason == prometheus::QueryError::Reason::bad_query)
      throw UserError(fmt::format("Prometheus refused the query: {}; check --selector", error.what()));
    if (options_.cancel()) return result;
    ++failures_;
    if (!std::exchange(is_failing_, true))
      notice(fmt::format("cannot query Prometheus, and will keep trying: {}", error.what()));
    return result;
  }
  if (std::exchange(is_failing_, false)) notice("Prometheus can be queried again");
  result.has_more = chunks_.next() <= now;
  result.is_complete = !result.has_more;
  if (result.is_complete) finish_round(job_table);
  return result;
}

std::size_t PrometheusSource::fetch(const prometheus::Range& range, JobTable& job_table, RoundResult& result) {
  const auto all = cluster::fetch_exported({endpoint_, options_.transport, options_.cancel}, range, options_.matchers);
  has_fetched_ = true;
  std::map<std::string_view, Parts> by_job;
  for (const cluster::Exported& part : all) {
    if (!part.samples.empty() && options_.shard.has(part.identity)) by_job[part.identity.id].push_back(&part);
  }
  // While the past is being read, jobs that have ended must not use up the places of running jobs.
  for (auto job = jobs_.begin(); !has_caught_up_ && job != jobs_.end();) {
    const bool is_over =
        Moment(job->second.latest + most_absences * interval_) < range.first && !by_job.contains(job->first);
    if (is_over) job_table.remove(job->first, Moment(job->second.latest));
    job = is_over ? jobs_.erase(job) : std::next(job);
  }
  skipped_ = 0;
  for (const auto& [id, parts] : by_job) {
    if (jobs_.size() >= max_jobs_ && !jobs_.contains(std::string(id))) {
      ++skipped_;
    } else if (add_samples(parts, job_table)) {
      result.has_alerts = has_caught_up_;
    }
  }
  return all.size();
}

bool PrometheusSource::add_samples(const Parts& parts, JobTable& job_table) {
  std::map<Seconds, Samples> by_time;
  for (const cluster::Exported* const part : parts) {
    for (const Sample& sample : part->samples) by_time[sample.time].emplace_back(part, &sample);
  }
  const std::string& id = parts.front()->identity.id;
  Job& job = jobs_[id];
  TrackedJob* tracked = job_table.find(id);
  bool has_alerts = false;
  for (auto& [time, samples] : by_time) {
    if (tracked != nullptr && time <= job.latest) continue;
    const std::string before = job.launch_id;
    const cluster::Exported* const run = choose_run(samples, job);
    std::erase_if(samples,
                  [&](const auto& each) { return each.first->series.id.kind() == Kind::host && each.first != run; });
    // The container comes before the GPUs. Without it, only the node shows that a pod has been restarted.
    const cluster::Exported& first = *samples.front().first;
    const bool has_moved = tracked != nullptr && job.launch_id.empty() && run == nullptr &&
                           std::ranges::none_of(samples, [&](const auto& each) {
                             return each.first->identity.node == tracked->identity().node;
                           });
    if (tracked == nullptr || has_moved || (!before.empty() && job.launch_id != before)) {
      job_table.remove(id, Moment(time));
      tracked = &job_table.add(identity_from(first), Moment(time));
      job.origin = time;
      job.sampled.clear();
    }
    if (!first.identity.program.empty()) tracked->identity().program = first.identity.program;
    has_alerts = take(time, samples, job, *tracked) || has_alerts;
  }
  return has_alerts;
}

bool PrometheusSource::take(Seconds time, const Samples& samples, Job& job, TrackedJob& tracked) const {
  job.latest = time;
  job.absences = 0;
  Tick tick{.time = time - job.origin};
  for (const auto& [part, sample] : samples) {
    // Two scrapers may report the same memory.
    if (std::exchange(job.sampled[part->series.id], time) == time) continue;
    tick.readings.emplace_back(Reading{part->series, *sample}).sample.time = tick.time;
    apply_limit(tick.readings.back(), limit_);
  }
  std::erase_if(job.sampled, [&](const auto& series) {
    const bool is_over = time - series.second >= most_absences * interval_;
    if (is_over) tick.dropped.push_back(series.first);
    return is_over;
  });
  return tracked.take(tick);
}

/// cAdvisor's series carry their own times, so the series of a container's previous run continues for five minutes.
const cluster::Exported* PrometheusSource::choose_run(const Samples& samples, Job& job) {
  const cluster::Exported* chosen = nullptr;
  std::tuple<bool, bool, Seconds, Bytes> best;
  std::vector<std::string> seen = job.recent_launch_ids;
  for (const auto& [part, sample] : samples) {
    if (part->series.id.kind() != Kind::host) continue;
    const bool is_new = std::ranges::count(job.recent_launch_ids, part->launch_id) == 0;
    if (is_new) seen.push_back(part->launch_id);
    // If two runs are both new, the later one has the later last sample, or at least uses less memory.
    const std::tuple priority(is_new, part->launch_id == job.launch_id, part->samples.back().time,
                              Bytes() - sample->used);
    if (chosen != nullptr && priority <= best) continue;
    chosen = part;
    best = priority;
  }
  if (seen.size() > remembered_launches) seen.erase(seen.begin(), seen.end() - remembered_launches);
  job.recent_launch_ids = std::move(seen);
  if (chosen != nullptr) job.launch_id = chosen->launch_id;
  return chosen;
}

/// Jobs are unmuted only here, so that a leak that ended before the agent started raises no alert.
void PrometheusSource::finish_round(JobTable& job_table) {
  for (auto job = jobs_.begin(); job != jobs_.end();) {
    if (is_current(job->first)) {
      job_table.find(job->first)->set_muted(false);
    } else if (++job->second.absences >= most_absences) {
      job_table.remove(job->first, options_.clock());
      job = jobs_.erase(job);
      continue;
    }
    ++job;
  }
  if (std::exchange(has_caught_up_, true)) return;
  notice(jobs_.empty() ? "Prometheus has no DCGM_FI_DEV_FB_USED or container_memory_rss for this agent yet"
                       : fmt::format("caught up with {} job{}", jobs_.size(), jobs_.size() == 1 ? "" : "s"));
}

bool PrometheusSource::is_current(const std::string& id) const {
  const auto job = jobs_.find(id);
  return job != jobs_.end() && Moment(job->second.latest + (missed_steps + 1) * interval_) > chunks_.next();
}

void PrometheusSource::report(std::map<ErrorSource, std::size_t>& errors, AgentHealth& health) {
  errors[ErrorSource::query] = failures_;
  health.skipped_jobs = skipped_;
}

}  // namespace oomcast::agent
