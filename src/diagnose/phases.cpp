#include "diagnose/phases.hpp"

#include <algorithm>

#include "diagnose/advice_rules.hpp"

namespace oomcast::diagnose {
namespace {

constexpr Seconds phase_memory = 3min;

/// The phase must gain at least this share of the finding's rate, and at most this multiple of all that the process
/// keeps. One that gains far more only allocates what another frees, as a forward pass does.
constexpr double least_phase_share = 0.5;
constexpr double most_phase_share = 2;

}  // namespace

void Phases::observe(Seconds now, const HookStates& states) {
  for (const auto& [pid, state] : states) {
    if (state.gains.empty() && !state.generator) continue;
    Process& process = processes_[pid];
    process.last_seen = now;
    process.generator = state.generator;
    auto& phases = process.phases;
    for (const auto& [phase, gain] : state.gains) {
      if (std::ranges::count(phases, phase) == 0 && 2 * phases.size() < Ledger::first_optional) phases.push_back(phase);
    }
    std::vector<Ledger::Amount> amounts;
    for (Account i = 0; i < phases.size(); ++i) {
      const auto gain = state.gains.find(phases[i]);
      if (gain == state.gains.end()) continue;
      amounts.push_back({2 * i, static_cast<float>(gain->second.host.count())});
      amounts.push_back({2 * i + 1, static_cast<float>(gain->second.gpu.count())});
    }
    process.ledger.add(now, std::move(amounts));
  }
  std::erase_if(processes_, [&](const auto& entry) { return now - entry.second.last_seen > phase_memory; });
}

void Phases::name(Finding& finding, const Growth& growth) const {
  const auto found = processes_.find(finding.pid.value_or(0));
  if (found == processes_.end()) return;
  const Process& process = found->second;
  if (finding.framework == Source::tensorflow || runs_in_input_pipeline(finding)) finding.generator = process.generator;

  const auto window = process.ledger.window(growth.until - growth.lasted, growth.until);
  if (!window || finding.cause == Cause::gpu_fragmentation) return;
  double most = least_phase_share * finding.growth.count() / finding.processes.value_or(1);
  for (Account i = 0; i < process.phases.size(); ++i) {
    const double gain = window->slope(window->of(2 * i + (finding.resource == host_memory ? 0 : 1)));
    if (gain < most) continue;
    most = gain;
    finding.phase = gain <= most_phase_share * growth.rate.count() ? process.phases[i] : "";
  }
}

}  // namespace oomcast::diagnose
