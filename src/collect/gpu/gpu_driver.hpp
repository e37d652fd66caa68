#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "collect/gpu/messages.hpp"
#include "collect/gpu/nvml_helper.hpp"

namespace oomcast::collect {

/// Hears the driver through the helper process, and keeps watch on the helper. It never waits for it.
class GpuDriver {
 public:
  struct Options {
    Seconds period{};
    Seconds timeout{};                             ///< A driver that is silent for this long has hung.
    std::chrono::steady_clock::time_point origin;  ///< Time zero.
    bool awaits_driver = false;                    ///< A driver that is absent or refuses is tried again, for ever.
  };

  /// Every GPU, once.
  struct Round {
    Seconds time{};
    std::vector<GpuState> states;
    std::vector<GpuFault> faults;
  };

  explicit GpuDriver(const Options& options) : options_(options) { start_helper(0s); }

  /// Becomes readable when there is something to collect. Negative if nothing more will come by itself.
  [[nodiscard]] int descriptor() const { return helper_ ? helper_->socket().get() : -1; }

  /// What the helper has sent since the last call, which should be no more than a second ago. What has befallen it
  /// goes into `mishaps`.
  std::vector<Round> collect(Seconds now, Observation& mishaps);

  /// Why there has never been a round. Empty if there has, or may yet be in time.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  void start_helper(Seconds now);
  void note_unavailable(Seconds now, nvml::Status status, Observation& mishaps);
  void give_up_on_helper(Seconds now, bool hung, Observation& mishaps);

  Options options_;
  std::optional<NvmlHelper> helper_;
  Round round_;
  std::string problem_;
  bool has_answered_ = false;
  bool is_unavailable_ = false;  ///< The driver has been absent or has refused since the last round.
  Seconds started_at_{};
  Seconds last_call_{};
  Seconds deadline_{};
  std::optional<Seconds> restart_at_;
  int failures_ = 0;
};

}  // namespace oomcast::collect
