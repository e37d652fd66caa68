#include "cluster/metrics.hpp"

#include <memory>

#include "base/text.hpp"

namespace oomcast::cluster {
namespace {

using prometheus::LabelList;
using prometheus::Metric;

/// Emits metrics that share some labels.
class MetricScope {
 public:
  MetricScope(const prometheus::MetricSink& sink, LabelList labels) : sink_(&sink), labels_(std::move(labels)) {}

  [[nodiscard]] MetricScope with(const LabelList& more) const {
    MetricScope inner = *this;
    inner.labels_.insert(inner.labels_.end(), more.begin(), more.end());
    return inner;
  }

  /// Labels are only views of their values, so the scope keeps a value that nothing else does.
  [[nodiscard]] MetricScope with_kept(const char* name, std::string value) const {
    const auto kept = std::make_shared<const std::string>(std::move(value));
    MetricScope inner = with({{name, *kept}});
    inner.kept_values_.push_back(kept);
    return inner;
  }

  void add(const Metric& metric, auto value) const {
    if constexpr (requires { value.has_value(); }) {
      if (value) add(metric, *value);
    } else if constexpr (requires { value.count(); }) {
      add(metric, value.count());
    } else if (std::isfinite(static_cast<double>(value))) {
      (*sink_)(metric, labels_, static_cast<double>(value));
    }
  }

 private:
  const prometheus::MetricSink* sink_;
  LabelList labels_;
  std::vector<std::shared_ptr<const std::string>> kept_values_;
};

MetricScope scope_of(const MetricScope& job, const Series& series) {
  const auto uuid = series.labels.find("uuid");
  const SeriesId& id = series.id;
  return job.with_kept("resource", id.name())
      .with_kept("gpu", id.kind() == Kind::gpu ? std::to_string(id.gpu.index) : "")
      .with(
          {{"kind", name_of(id.kind())}, {"uuid", uuid != series.labels.end() ? std::string_view(uuid->second) : ""}});
}

void add_forecast(const MetricScope& scope, const Forecast& forecast) {
  if (forecast.verdict == Verdict::unknown) return;
  scope.add(growth_metric, forecast.growth.value_or(BytesPerSecond()));
  scope.with({{"engine", name_of(forecast.engine)}})
      .add({"oomcast_forecast_engine_info", "The engine that made the forecast."}, 1);
  if (forecast.verdict != Verdict::leak) return;
  if (const auto& left = forecast.time_left) {
    scope.add({"oomcast_memory_time_left_seconds", "The time until the memory runs out."}, left->expected);
    scope.add({"oomcast_memory_time_left_low_seconds", "The low end of the time left."}, left->low);
    scope.add({"oomcast_memory_time_left_high_seconds", "The high end of the time left."}, left->high);
  }
  const PeerEvidence& peer_evidence = forecast.peer_evidence;
  scope.add({"oomcast_leak_seen_in_jobs", "The other jobs that had the same leak."}, peer_evidence.seen_in);
  scope.add({"oomcast_leak_unlike_peers", "The peers that do not grow, if most do not."}, peer_evidence.steady_peers);
  scope.add({"oomcast_leak_odd_rank", "The rank that grows unlike the others on its node."}, peer_evidence.odd_rank);
}

void add_history(const MetricScope& scope, const JobView& job) {
  const auto kills = job.events.find(EventKind::oom_kill);
  scope.add({"oomcast_job_oom_kills_total", "Kills for lack of memory."},
            kills != job.events.end() ? kills->second : 0);
  for (const auto& [kind, count] : job.events) {
    if (kind != EventKind::oom_kill)
      scope.with({{"event", name_of(kind)}}).add({"oomcast_job_events_total", "Events other than OOM kills."}, count);
  }
  for (const auto& [resource, signature, rate] : job.signatures) {
    scope_of(scope, {resource})
        .with({{"cause", name_of(signature.cause)},
               {"shape", name_of(signature.shape)},
               {"program", signature.program},
               {"library", signature.library},
               {"build_id", signature.build_id},
               {"stack", signature.stack}})
        .add(signature_metric, rate);
  }
}

void add_job(const MetricScope& watcher, const JobView& job, bool is_run) {
  const JobIdentity& identity = job.identity;
  const MetricScope scope = watcher.with({{"job_id", identity.id},
                                          {"node", identity.node},
                                          {"user", identity.user},
                                          {"slurm_job", identity.slurm_job},
                                          {"namespace", identity.name_space},
                                          {"pod", identity.pod},
                                          {"container", identity.container},
                                          {"group", identity.group}});
  add_history(scope, job);
  if (job.has_ended) return;
  scope.with({{"process", identity.process}, {"alerted_by", is_run || job.is_left_to_run ? "run" : "agent"}})
      .add({"oomcast_job_info", "A job that is being watched."}, 1);
  for (const Resource& resource : job.report.resources) {
    if (resource.series.id.is_part()) continue;
    const MetricScope memory = scope_of(scope, resource.series);
    memory.add({"oomcast_memory_used_bytes", "The memory that cannot be reclaimed."}, resource.used.rounded());
    if (resource.limit) memory.add({"oomcast_memory_limit_bytes", "How high usage can go."}, resource.limit->rounded());
    if (!job.is_left_to_run)
      memory.add({"oomcast_alert_level", "0 none, 1 info, 2 warning, 3 critical."}, static_cast<int>(resource.level()));
    add_forecast(memory, resource.forecast);
  }
}

void add_health(const MetricScope& scope, const AgentHealth& health, const std::vector<JobView>& jobs) {
  scope.add({"oomcast_agent_jobs", "The jobs that are watched."}, std::ranges::count(jobs, false, &JobView::has_ended));
  scope.add({"oomcast_agent_processes", "The processes that are sampled."}, health.processes);
  scope.add({"oomcast_agent_skipped_jobs", "The jobs beyond agent.max_jobs."}, health.skipped_jobs);
  if (health.last_round) {
    scope.add({"oomcast_agent_last_round_timestamp_seconds", "When all jobs were last sampled."},
              health.last_round->time_since_epoch());
    scope.add({"oomcast_agent_round_duration_seconds", "How long the last round of samples took."}, health.round_time);
  }
  scope.add({"oomcast_agent_interval_seconds", "How often a round is due."}, health.interval);
  scope.add({"oomcast_agent_config_ok", "0 if the last reload was refused."}, health.is_config_ok ? 1 : 0);
  scope.add({"oomcast_agent_state_bytes", "The size of the saved histories."}, health.state);
  scope.add({"process_cpu_seconds_total", "The agent's user and system time."}, health.cpu_time);
  scope.add({"process_resident_memory_bytes", "The agent's resident memory."}, health.resident);
}

}  // namespace

prometheus::MetricSource metrics_of(const NodeSnapshot& snapshot) {
  return [&snapshot](const prometheus::MetricSink& sink) {
    const MetricScope watcher(sink, {{"watcher", name_of(snapshot.watcher)}});
    for (const JobView& job : snapshot.jobs) add_job(watcher, job, snapshot.watcher == Watcher::run);
    // Many runs on a node may push at once, and must not write to the same series.
    const bool is_run = snapshot.watcher == Watcher::run && !snapshot.jobs.empty();
    const MetricScope own = watcher.with(
        {{"node", snapshot.node}, {"job_id", is_run ? std::string_view(snapshot.jobs[0].identity.id) : ""}});
    own.with({{"version", OOMCAST_VERSION}}).add({"oomcast_build_info", "The version of oomcast."}, 1);
    for (const auto& [part, count] : snapshot.errors)
      own.with({{"part", name_of(part)}}).add({"oomcast_errors_total", "Failures of the watcher's parts."}, count);
    if (snapshot.agent) add_health(own, *snapshot.agent, snapshot.jobs);
  };
}

}  // namespace oomcast::cluster
