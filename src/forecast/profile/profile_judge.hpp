#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/forecast.hpp"
#include "data/profile.hpp"
#include "forecast/options.hpp"
#include "forecast/rules/history.hpp"

namespace oomcast::forecast {

/// The place in a pattern's `lows` and `highs` of a job's age.
std::size_t stretch_at(Seconds age);

/// How far usage may differ between two runs that are alike.
Bytes margin_for(Bytes peak);

/// The pattern of one series, as it comes about.
class Sketch {
 public:
  /// `forecast` is what was thought of the series at that age, before any profile was asked.
  void add(Seconds age, const Sample& sample, const Forecast& forecast);

  /// The lowest usage since the stretch before that of `age`. There must have been a sample.
  [[nodiscard]] Bytes lowest_since(Seconds age) const;

  /// Empty unless usage has come to rest for long enough to show that it does not leak.
  [[nodiscard]] std::optional<MemoryPattern> pattern() const;

  [[nodiscard]] bool is_too_short() const;

 private:
  std::vector<Bytes> lows_;
  std::vector<Bytes> highs_;
  History history_;
  Seconds age_{};
  Seconds last_growth_{};
  Seconds outlasted_at_{};  ///< The age at which all growth has been over for as long as it lasted.
};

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
  std::map<SeriesId, Watched> watched_;
};

}  // namespace oomcast::forecast
