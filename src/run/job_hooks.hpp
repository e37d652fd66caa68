#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/pipeline.hpp"
#include "collect/hook/hook_collector.hpp"
#include "collect/local_socket.hpp"

namespace oomcast::run {

/// The Python hooks of a job, if it has any: their steps go onto the samples, and the forecast goes back to them.
class JobHooks {
 public:
  /// Without a socket, there are none.
  JobHooks(collect::LocalListener listener, Masker& masker);

  /// Can be read when `receive` has work. Negative without hooks.
  [[nodiscard]] int descriptor() const { return collector_ ? collector_->descriptor() : -1; }

  /// Returns true if what has come calls for a sample now.
  bool receive(Seconds now) { return collector_ && collector_->receive(now); }

  /// With each sample, which gets the count of steps, any notice, and the event of a callback that has stopped the job.
  std::vector<HookReport> take(const std::vector<collect::Process>& processes, Observation& observation);

  /// Gives the readings the job's step and phase, where they have none of their own.
  void stamp(Observation& observation) const;

  /// `incident` is as in `Incident::id_for_loop`.
  void answer(const analyzer::Pipeline& pipeline, std::int64_t incident, const std::set<int>& traced);

  [[nodiscard]] const HookStates& states() const { return collector_ ? collector_->states() : none_; }
  [[nodiscard]] std::set<int> stepping() const;
  [[nodiscard]] std::string final_output(Seconds now) const { return collector_ ? collector_->final_output(now) : ""; }

 private:
  std::optional<collect::HookCollector> collector_;
  HookStates none_;
  std::optional<std::string> problem_;
  std::set<std::string> notices_;  ///< Those that have been told.
  bool has_stopped_ = false;
  std::pair<Level, std::int64_t> told_;
};

}  // namespace oomcast::run
