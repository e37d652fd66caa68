#include "collect/gpu/gpu_collector.hpp"

#include <utility>

#include "base/text.hpp"

namespace oomcast::collect {
namespace {

GpuAttribution::Options attribution_options(const SystemFiles& files, const GpuCollector::Options& options) {
  const auto visible = options.environment.find("CUDA_VISIBLE_DEVICES");
  return {.visible_devices = visible == options.environment.end() ? std::nullopt : std::optional(visible->second),
          .job_is_new = options.job_is_new,
          .in_pid_namespace = in_pid_namespace(files)};
}

std::vector<GpuCard> cards_of(const GpuAttribution::Round& round) {
  std::vector<GpuCard> cards;
  for (const GpuState& state : round.states) {
    GpuCard& card = cards.emplace_back(GpuCard{.id = id_of(state),
                                               .uuid = printable(state.uuid.view()),
                                               .model = printable(state.model.view()),
                                               .free = state.unified ? round.host_available() : state.free,
                                               .used = state.used});
    for (const GpuProcess& process : state.processes()) {
      if (process.used && round.job_pids.contains(process.pid)) card.held[process.pid] = *process.used;
    }
  }
  return cards;
}

}  // namespace

GpuCollector::GpuCollector(SystemFiles files, const Options& options)
    : files_(std::move(files)), attribution_(attribution_options(files_, options)), driver_(options.driver) {}

Observation GpuCollector::collect(Seconds now, const ProcessTree& tree) {
  Observation observation{.time = now};
  for (const GpuDriver::Round& round : driver_.collect(now, observation)) take(round, tree, observation);
  if (!inventory_ && !driver_.problem().empty()) inventory_ = {.problem = driver_.problem()};
  return observation;
}

void GpuCollector::take(const GpuDriver::Round& heard, const ProcessTree& tree, Observation& observation) {
  if (!inventory_) {
    Inventory& inventory = inventory_.emplace();
    for (const GpuState* state : attribution_.visible(heard.states)) {
      inventory.models.push_back(printable(state->model.view()));
      inventory.driver_version = printable(state->driver_version.view());
    }
    if (inventory.models.empty())
      inventory.problem = heard.states.empty() ? "no GPU" : "CUDA_VISIBLE_DEVICES hides every GPU";
  }
  const auto round = round_for(heard, tree.processes(), files_);
  attribution_.observe(round, observation);
  cards_ = cards_of(round);
}

}  // namespace oomcast::collect
