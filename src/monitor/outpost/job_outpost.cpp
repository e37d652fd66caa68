#include "monitor/outpost/job_outpost.hpp"

#include <algorithm>

#include "collect/symbols.hpp"
#include "core/text.hpp"
#include "fleet/naming.hpp"

namespace oomcast::monitor {
namespace {

constexpr Seconds shortest_update_period = 250ms;
constexpr Seconds update_slack = 30s;

}  // namespace

JobOutpost::JobOutpost(const Settings& settings, std::optional<net::Listener> listener, const Run& run,
                       const collect::Environment& environment, const Masker& masker)
    : outpost_(settings.fleet, settings.home, std::move(listener), Watcher::run, settings.interval),
      masker_(&masker),
      interval_(settings.interval),
      identity_{.id = run.id, .node = settings.fleet.node_name(), .started = std::chrono::system_clock::now()} {
  if (const auto slurm = environment.find("SLURM_JOB_ID"); slurm != environment.end())
    identity_.slurm_job = printable(shortened(slurm->second, 20));
  identity_.group = fleet::group_of(identity_, {});
}

std::vector<std::string> JobOutpost::update(Seconds now, Report report, const collect::HostCollector& host,
                                            Pipeline& pipeline) {
  next_update_ = now + shortest_update_period;
  identify(host.tree().processes());
  if (dossier_.wants_ranks()) dossier_.observe_ranks(now, ranks_.of(host.evidence().processes));
  JobView view = view_of(now, std::move(report));

  fleet::Questions questions;
  for (const SignedLeak& lead : dossier_.leads()) questions.add(identity_, lead);
  fleet::Knowledge knowledge = outpost_.ask(std::move(questions));
  knowledge.add(view);
  for (const SignedLeak& lead : dossier_.leads())
    pipeline.note_company(lead.resource, dossier_.company_of(lead, identity_, knowledge));
  publish(std::move(view));
  return outpost_.take_notices();
}

std::vector<std::string> JobOutpost::finish(Seconds now, Report report) {
  has_news_ = false;
  publish(view_of(now, std::move(report)));
  outpost_.finish();
  return outpost_.take_notices();
}

void JobOutpost::identify(const std::vector<collect::Process>& processes) {
  const auto largest =
      std::ranges::max_element(processes, {}, [](const collect::Process& each) { return each.counters.anonymous; });
  if (largest == processes.end()) return;
  const auto& [stat, counters] = *largest;
  if (const std::pair image(stat.key, stat.stack_start); std::exchange(identified_, image) == image) return;
  const collect::SystemFiles files;
  if (identity_.user.empty()) identity_.user = user_name(counters.user);
  identify_by(stat, command_behind(files, stat), collect::read_environment(files, stat.key.pid), *masker_, identity_);
}

JobView JobOutpost::view_of(Seconds now, Report report) {
  dossier_.review(now, identity_, report, [this](const std::string& library) {
    const auto [known, is_new] = build_ids_.try_emplace(library);
    if (is_new) known->second = collect::build_id_of(library);
    return known->second;
  });
  JobView view{.identity = identity_, .report = std::move(report), .signatures = dossier_.confirmed()};
  for (const Event& event : view.report.events) ++view.events[event.kind];
  return view;
}

void JobOutpost::publish(JobView view) {
  Board board{.node = identity_.node, .watcher = Watcher::run, .good_for = 3 * interval_ + update_slack};
  board.jobs.push_back(std::move(view));
  outpost_.publish(std::move(board), std::exchange(has_news_, false));
}

}  // namespace oomcast::monitor
