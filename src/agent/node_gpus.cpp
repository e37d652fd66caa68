#include "agent/node_gpus.hpp"

#include <fmt/format.h>

#include <utility>

namespace oomcast::agent {

void NodeGpus::configure(const monitor::Settings& settings, Seconds interval) {
  const Seconds period = settings.gpu_interval.value_or(std::max<Seconds>(interval, 1s));
  const bool is_same =
      driver_ && driver_->descriptor() >= 0 && period == options_.period && settings.gpu_timeout == options_.timeout;
  if (is_same && settings.watch_gpus) return;
  driver_.reset();
  pids_.clear();
  // On a new node, the agent often starts before the driver has been installed or loaded.
  options_ = {.period = period,
              .timeout = settings.gpu_timeout,
              .origin = std::chrono::steady_clock::now(),
              .awaits_driver = true};
  if (settings.watch_gpus) driver_.emplace(options_);
}

std::vector<std::string> NodeGpus::attend() {
  if (!driver_) return {};
  Observation mishaps;
  for (auto& round : driver_->collect(std::chrono::steady_clock::now() - options_.origin, mishaps)) {
    pids_.clear();
    for (const collect::GpuState& state : round.states) {
      for (const collect::GpuProcess& process : state.processes()) pids_.insert(process.pid);
    }
    if (round_) round.faults.insert(round.faults.begin(), round_->faults.begin(), round_->faults.end());
    round_ = std::move(round);
  }
  std::vector<std::string> notices = std::move(mishaps.notices);
  for (Event& event : mishaps.events) notices.push_back(std::move(event.detail));
  failures_ += notices.size();
  if (!round_ && driver_->problem().empty()) return notices;
  if (std::exchange(told_of_gpus_, round_.has_value()) == round_.has_value()) return notices;
  notices.push_back(round_
                        ? fmt::format("watching {} GPU{}", round_->states.size(), round_->states.size() == 1 ? "" : "s")
                        : driver_->problem() + ", so watching the host only");
  return notices;
}

}  // namespace oomcast::agent
