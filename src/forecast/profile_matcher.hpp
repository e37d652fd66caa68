#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/forecast.hpp"
#include "data/profile.hpp"
#include "forecast/options.hpp"
#include "forecast/rules/history.hpp"

namespace oomcast::forecast {

/// Builds the pattern of one series, sample by sample.
class PatternBuilder {
 public:
  void add(Seconds age, const Sample& sample);

  /// The lowest usage since the age bin before the one that contains `age`. There must have been a sample.
  [[nodiscard]] Bytes lowest_since(Seconds age) const;

  /// Empty unless usage has been level for the last part of the run.
  [[nodiscard]] std::optional<MemoryPattern> pattern() const;

  [[nodiscard]] bool is_too_short() const;

 private:
  std::vector<Bytes> lows_;
  std::vector<Bytes> highs_;
  History history_;
  Seconds age_{};
};

/// Compares a run with the earlier runs of its job, and records its pattern for later runs.
class ProfileMatcher {
 public:
  explicit ProfileMatcher(const Options& options)
      : runs_(options.profile.runs), job_age_(options.job_age), loading_time_(options.loading_time) {}

  /// Ignores growth that earlier runs had too, and warns sooner about growth that they did not have.
  void revise(const Series& series, const Sample& sample, Forecast& forecast);

  /// Whether `revise` has ever ignored growth.
  [[nodiscard]] bool has_excused() const { return has_excused_; }

  /// This run's pattern. Empty if any of its memory may be leaking, or if the run is too short to judge.
  [[nodiscard]] std::optional<RunPattern> pattern() const;

 private:
  /// The highest values that earlier runs had at about one age.
  struct Baseline {
    Bytes low;
    Bytes high;
    Bytes peak;
    Seconds warm_up{};
    Seconds period{};
  };

  struct SeriesState {
    PatternBuilder builder;
    bool matches_baseline = false;
  };

  void excuse(Forecast& forecast);
  [[nodiscard]] std::optional<Baseline> baseline_at(const std::string& key, Seconds age) const;

  std::vector<RunPattern> runs_;
  Seconds job_age_;
  Seconds loading_time_;
  std::optional<std::string> gpu_model_;  ///< Until the job uses a GPU, earlier runs on all GPU models count.
  std::map<SeriesId, SeriesState> series_;
  bool has_excused_ = false;
};

}  // namespace oomcast::forecast
