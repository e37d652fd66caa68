#include "run/attribution.hpp"

#include <algorithm>
#include <utility>

#include "analyzer/pipeline.hpp"
#include "collect/proc/ranks.hpp"
#include "data/masking.hpp"
#include "diagnose/advice_rules.hpp"

namespace oomcast::run {
namespace {

/// Findings are worked out again when the growth has aged by this share, within the bounds below.
constexpr double review_share = 0.1;
constexpr Seconds shortest_review_period = 500ms;
constexpr Seconds longest_review_period = 10s;

/// How long probes go on sampling small objects after the last request: a few samples of the job, or this.
constexpr Seconds object_lease = 10s;

}  // namespace

Attribution::Attribution(collect::LocalListener probes, const Masker& masker)
    : masker_(&masker),
      collector_(collect::SystemFiles()),
      diagnoser_(collector_.catalog(), [this](std::span<Frame* const> frames) { symbols_.name(frames); }) {
  if (probes.socket) collector_.listen_for_probes(std::move(probes.socket));
  if (!probes.problem.empty()) notices_.push_back(probes.problem + "; findings will name no line or library");
}

int Attribution::descriptor() {
  return collector_.probes() != nullptr ? collector_.probes()->listener().descriptor() : -1;
}

void Attribution::admit_probes() {
  if (auto* const probes = collector_.probes()) probes->listener().admit();
}

void Attribution::note(Seconds now, std::span<const HookReport> reports, const HookStates& states) {
  for (const HookReport& report : reports) {
    gpu_diagnoser_.observe(report);
    holders_.observe(report);
  }
  phases_.observe(now, states);
}

std::vector<std::string> Attribution::observe(const collect::HostCollector& host, std::span<const Leak> leaks) {
  const Seconds now = host.evidence().time;
  const Seconds since_last = now - std::exchange(last_sample_, now);
  if (const auto evidence = collector_.complete(host.evidence(), host.tree().processes()))
    diagnoser_.observe(*evidence);
  traced_ = gpu_diagnoser_.review(now, leaks);
  if (leaks.empty() || now >= next_review_) {
    diagnoser_.review(now, analyzer::growth_of(host_memory, leaks));
    refresh(leaks);
    const auto youngest = std::ranges::min_element(leaks, {}, [](const Leak& leak) { return leak.growth.lasted; });
    if (youngest != leaks.end()) {
      next_review_ =
          now + std::clamp(review_share * youngest->growth.lasted, shortest_review_period, longest_review_period);
    }
  }
  if (auto* const probes = collector_.probes()) {
    if (diagnoser_.wants_objects()) probes->ask_for_objects(std::max(object_lease, 3 * since_last));
    for (const int pid : holders_.review(now, findings_)) probes->ask_for_census(pid);
    std::ranges::move(probes->take_notices(), std::back_inserter(notices_));
  }
  return std::exchange(notices_, {});
}

void Attribution::refresh(std::span<const Leak> leaks) {
  findings_ = gpu_diagnoser_.explain(leaks);
  if (const auto growth = analyzer::growth_of(host_memory, leaks))
    std::ranges::move(diagnoser_.explain(*growth), std::back_inserter(findings_));
  for (Finding& finding : findings_) {
    if (const auto growth = analyzer::growth_of(finding.resource, leaks)) phases_.name(finding, *growth);
    if (finding.resource != host_memory) finding.advice = diagnose::advice_for(finding, {});
  }
  name_ranks();
  for (Finding& finding : findings_) mask_finding(finding, *masker_);
  holders_.name(findings_);
  std::ranges::stable_sort(findings_, std::greater(), &Finding::growth);
}

/// The last findings are worked out when the job has ended, and /proc no longer says.
void Attribution::name_ranks() {
  std::map<int, int> ranks;
  for (Finding& finding : findings_) {
    if (!finding.pid) continue;
    const auto known = ranks_.find(*finding.pid);
    finding.rank = known != ranks_.end() ? known->second : collect::read_rank(collect::SystemFiles(), *finding.pid);
    if (finding.rank) ranks[*finding.pid] = *finding.rank;
  }
  if (!ranks.empty()) ranks_ = std::move(ranks);
}

std::vector<Finding> Attribution::findings_of(const SeriesId& resource) const {
  std::vector<Finding> found;
  std::ranges::copy_if(findings_, std::back_inserter(found),
                       [&](const Finding& each) { return each.resource == resource; });
  return found;
}

}  // namespace oomcast::run
