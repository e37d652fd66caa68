#include "run/job_cluster_link.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cluster/peers/job_identity.hpp"
#include "collect/symbols/symbols.hpp"

namespace oomcast::run {
namespace {

constexpr Seconds shortest_update_period = 250ms;

/// The watcher counts as hung when it has missed three samples, and this much time has passed as well.
constexpr Seconds update_slack = 30s;

}  // namespace

JobClusterLink::JobClusterLink(const Settings& settings, std::optional<http::Listener> listener, const Run& run,
                               const collect::Environment& environment, const Masker& masker)
    : cluster_(settings.cluster, settings.home, std::move(listener), Watcher::run, settings.interval),
      masker_(&masker),
      interval_(settings.interval),
      identity_{.id = run.id, .node = settings.cluster.node_name(), .started = std::chrono::system_clock::now()} {
  if (const auto slurm = environment.find("SLURM_JOB_ID"); slurm != environment.end())
    identity_.slurm_job = printable(shortened(slurm->second, 20));
  identity_.group = cluster::group_of(identity_, {});
}

void JobClusterLink::observe(const Tick& sample) {
  if (signatures_.wants_ranks()) signatures_.observe_ranks(sample.time, ranks_.of(sample.processes));
}

std::vector<std::string> JobClusterLink::update(Seconds now, Report report,
                                                const std::vector<collect::Process>& processes) {
  next_update_ = now + shortest_update_period;
  identify(processes);
  JobView view = view_of(now, std::move(report));

  cluster::PeerQuestions questions;
  for (const LeakRecord& candidate : signatures_.candidates()) questions.add(identity_, candidate);
  cluster::PeerFacts facts = cluster_.ask(std::move(questions));
  facts.add(view);
  for (const LeakRecord& candidate : signatures_.candidates())
    peer_evidence_[candidate.resource] = signatures_.peer_evidence_for(candidate, identity_, facts);
  publish(std::move(view));
  return cluster_.take_notices();
}

std::vector<std::string> JobClusterLink::finish(Seconds now, Report report) {
  is_update_requested_ = false;
  publish(view_of(now, std::move(report)));
  cluster_.finish();
  return cluster_.take_notices();
}

void JobClusterLink::identify(const std::vector<collect::Process>& processes) {
  const auto largest =
      std::ranges::max_element(processes, {}, [](const collect::Process& each) { return each.counters.anonymous; });
  if (largest == processes.end()) return;
  const auto& [stat, counters] = *largest;
  if (const std::pair image(stat.key, stat.stack_start); std::exchange(identified_, image) == image) return;
  const collect::SystemFiles files;
  if (identity_.user.empty()) identity_.user = cluster::user_name(counters.user);
  cluster::identify_by(stat, cluster::command_behind(files, stat), collect::read_environment(files, stat.key.pid),
                       *masker_, identity_);
}

JobView JobClusterLink::view_of(Seconds now, Report report) {
  signatures_.review(now, identity_, report, [this](const std::string& library) {
    const auto [known, is_new] = build_ids_.try_emplace(library);
    if (is_new) known->second = collect::build_id_of(library);
    return known->second;
  });
  JobView view{.identity = identity_, .report = std::move(report), .signatures = signatures_.confirmed()};
  for (const Event& event : view.report.events) ++view.events[event.kind];
  return view;
}

void JobClusterLink::publish(JobView view) {
  NodeSnapshot snapshot{.node = identity_.node, .watcher = Watcher::run, .valid_for = 3 * interval_ + update_slack};
  snapshot.jobs.push_back(std::move(view));
  cluster_.publish(std::move(snapshot), std::exchange(is_update_requested_, false));
}

}  // namespace oomcast::run
