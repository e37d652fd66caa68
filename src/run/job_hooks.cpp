#include "run/job_hooks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "collect/hook/hook_protocol.hpp"

namespace oomcast::run {
namespace {

constexpr std::size_t most_hook_notices = 4;
constexpr std::string_view refusal =
    "the job has more Python processes than oomcast has descriptors, so the steps and GPU counters of some are not "
    "seen; raise `ulimit -n`";

std::string describe_stop(const HookState& state) {
  return fmt::format("oomcast's callback stopped the training at step {}{}, because memory was about to run out",
                     state.step.value_or(0), state.last_step ? fmt::format(" of {}", *state.last_step) : "");
}

}  // namespace

JobHooks::JobHooks(collect::LocalListener listener, Masker& masker) {
  if (listener.socket) collector_.emplace(std::move(listener.socket), masker);
  if (!listener.problem.empty()) problem_ = listener.problem + "; steps and the frameworks' counters are not seen";
}

std::vector<HookReport> JobHooks::take(const std::vector<collect::Process>& processes, Observation& observation) {
  if (auto problem = std::exchange(problem_, std::nullopt)) observation.notices.push_back(std::move(*problem));
  if (!collector_) return {};
  auto reports = collector_->take(observation.time, processes);
  if (collector_->has_refused() && notices_.insert(std::string(refusal)).second)
    observation.notices.emplace_back(refusal);
  for (const HookReport& report : reports) {
    for (const std::string& notice : report.notices) {
      if (notices_.size() < most_hook_notices && notices_.insert(notice).second) observation.notices.push_back(notice);
    }
    // Every rank says so.
    if (report.has_stopped && !std::exchange(has_stopped_, true))
      observation.events.push_back({report.time, EventKind::stopped, describe_stop(report.state)});
  }
  const auto furthest =
      std::ranges::max_element(reports, {}, [](const HookReport& report) { return report.state.step; });
  if (const auto step = furthest != reports.end() ? furthest->state.step : std::nullopt)
    observation.gauges.push_back({host_memory, "steps", static_cast<double>(*step)});
  return reports;
}

void JobHooks::stamp(Observation& observation) const {
  // Ranks keep in step, so the one that is furthest stands for the job.
  const auto& all = states();
  const auto furthest = std::ranges::max_element(all, {}, [](const auto& entry) { return entry.second.step; });
  if (furthest == all.end()) return;
  const HookState& state = furthest->second;
  for (auto& [series, sample] : observation.readings) {
    if (!sample.step) sample.step = state.step;
    sample.last_step = state.last_step;
    sample.phase = state.phase;
  }
}

void JobHooks::answer(const analyzer::Pipeline& pipeline, std::int64_t incident, const std::set<int>& traced) {
  if (!collector_ || collector_->is_idle()) return;
  const auto resources = pipeline.resources();
  const Resource* const worst = most_pressing(resources);
  const std::pair news(worst != nullptr ? worst->level() : Level::resolved, incident);
  collector_->answer_with(collect::format_status(worst, incident), std::exchange(told_, news) != news, traced);
}

std::set<int> JobHooks::stepping() const {
  std::set<int> pids;
  for (const auto& [pid, state] : states()) {
    if (state.step && !state.is_final) pids.insert(pid);
  }
  return pids;
}

}  // namespace oomcast::run
