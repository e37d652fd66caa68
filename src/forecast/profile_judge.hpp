#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/forecast.hpp"
#include "forecast/options.hpp"
#include "forecast/sketch.hpp"

namespace oomcast::forecast {

/// Holds a run against the earlier runs of its job, and notes its own pattern for later ones.
class ProfileJudge {
 public:
  explicit ProfileJudge(const Options& options)
      : runs_(options.profile.runs), job_age_(options.job_age), loading_time_(options.loading_time) {}

  /// Withdraws growth that earlier runs had too, and hastens the warning of growth that they had not.
  void revise(const Series& series, const Sample& sample, Forecast& forecast);

  /// This run's pattern. Empty if any of its memory may be leaking, or if it has been too short to tell.
  [[nodiscard]] std::optional<RunPattern> pattern() const;

 private:
  /// The most that earlier runs did at about some age.
  struct Usual {
    Bytes low;
    Bytes high;
    Bytes peak;
    Seconds warm_up{};
    Seconds period{};
  };

  struct Watched {
    Sketch sketch;
    bool is_usual = false;
  };

  [[nodiscard]] std::optional<Usual> usual_at(const std::string& key, Seconds age) const;

  std::vector<RunPattern> runs_;
  Seconds job_age_;
  Seconds loading_time_;
  std::optional<std::string> gpu_model_;  ///< Until the job uses a GPU, the runs on any count.
  std::map<std::string, Watched> watched_;
};

}  // namespace oomcast::forecast
