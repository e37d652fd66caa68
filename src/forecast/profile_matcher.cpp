#include "forecast/profile_matcher.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/statistics.hpp"
#include "forecast/thresholds.hpp"

namespace oomcast::forecast {
namespace {

/// Each age bin ends this much later than the one before. Stored profiles depend on it.
constexpr double bin_growth = 1.1;
constexpr Seconds oldest_job = 1000 * 24h;
/// A series repeats if it is this well correlated with itself one period later.
constexpr double least_repetition = 0.5;

Seconds end_of_bin(std::size_t bin) { return 1s * std::pow(bin_growth, static_cast<double>(bin)); }

/// The index of a job's age in a pattern's `lows` and `highs`.
std::size_t age_bin_of(Seconds age) {
  return static_cast<std::size_t>(
      std::ceil(std::log(std::clamp<Seconds>(age, 1s, oldest_job) / 1s) / std::log(bin_growth)));
}

/// How much the usage of two similar runs may differ.
Bytes margin_for(Bytes peak) { return std::max(threshold::profile_margin * peak, threshold::least_rise); }

struct Cycle {
  Seconds period{};
  double power = 0;
};

/// The first peak of the autocorrelation after it has been negative.
std::optional<Cycle> cycle_in(std::span<const Bucket> buckets) {
  const auto count = static_cast<double>(buckets.size());
  Bytes mean;
  for (const Bucket& bucket : buckets) mean += bucket.mean / count;
  const auto covariance = [&](std::size_t lag) {
    double sum = 0;
    for (std::size_t i = lag; i < buckets.size(); ++i)
      sum += (buckets[i].mean - mean).count() * (buckets[i - lag].mean - mean).count();
    return sum / static_cast<double>(buckets.size() - lag);
  };
  const double power = covariance(0);
  bool has_dipped = false;
  for (std::size_t lag = 1; 5 * lag <= 2 * buckets.size(); ++lag) {
    const double here = covariance(lag);
    has_dipped = has_dipped || here < 0;
    if (has_dipped && here > least_repetition * power && here >= covariance(lag + 1))
      return Cycle{buckets[lag].start - buckets.front().start, power};
  }
  return std::nullopt;
}

std::optional<Seconds> period_of(const History& history) {
  std::optional<Cycle> strongest;
  for (std::size_t scale = 0; scale < history.scales() && history.buckets(scale).size() > History::depth / 2; ++scale) {
    // The last bucket may hold the job's exit.
    const auto buckets = history.buckets(scale);
    const auto cycle = cycle_in(buckets.first(buckets.size() - 1));
    if (cycle && (!strongest || cycle->power > strongest->power)) strongest = cycle;
  }
  return strongest ? std::optional(strongest->period) : std::nullopt;
}

Bytes median_since(const History& history, Seconds length) {
  std::size_t scale = 0;
  const Seconds start = history.buckets(0).back().end - length;
  while (scale + 1 < history.scales() && history.buckets(scale).front().start > start) ++scale;
  std::vector<Bytes> levels;
  for (const Bucket& bucket : history.buckets(scale)) {
    if (bucket.end >= start || &bucket == &history.buckets(scale).back()) levels.push_back(bucket.mean);
  }
  return median_of(std::move(levels));
}

/// A scheduler gives a job different GPUs each time, so the key leaves out their numbers.
std::string profile_key(const SeriesId& series) {
  std::string name = series.name();
  std::erase_if(name, [](char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; });
  return name;
}

Bytes highest_between(std::span<const Bytes> points, Seconds from, Seconds to) {
  // Beyond its end, a run is assumed to continue like its last part.
  const std::size_t last = std::min(age_bin_of(to), points.size() - 1);
  const std::size_t first = std::min(age_bin_of(from), last - std::min(last, age_bin_of(1s * threshold::profile_pace)));
  return std::ranges::max(points.subspan(first, last - first + 1));
}

/// Makes `pattern` cover the pattern of another GPU too.
void widen(MemoryPattern& pattern, const MemoryPattern& other) {
  for (const auto points : {&MemoryPattern::lows, &MemoryPattern::highs}) {
    auto& ours = pattern.*points;
    const auto& theirs = other.*points;
    ours.resize(std::max(ours.size(), theirs.size()));
    for (std::size_t i = 0; i < theirs.size(); ++i) ours[i] = std::max(ours[i], theirs[i]);
  }
  pattern.warm_up = std::max(pattern.warm_up, other.warm_up);
  pattern.plateau = std::max(pattern.plateau, other.plateau);
  pattern.peak = std::max(pattern.peak, other.peak);
  pattern.period = std::max(pattern.period, other.period);
}

}  // namespace

void PatternBuilder::add(Seconds age, const Sample& sample) {
  const std::size_t count = std::max(age_bin_of(age) + 1, lows_.size());
  lows_.resize(count, sample.used);
  highs_.resize(count, sample.highest());
  lows_.back() = std::min(lows_.back(), sample.used);
  highs_.back() = std::max(highs_.back(), sample.highest());
  history_.add(sample);
  age_ = age;
}

Bytes PatternBuilder::lowest_since(Seconds age) const {
  return std::ranges::min(std::span(lows_).subspan(std::min(age_bin_of(age / bin_growth), lows_.size() - 1)));
}

bool PatternBuilder::is_too_short() const { return history_.samples() < threshold::profile_samples; }

std::optional<MemoryPattern> PatternBuilder::pattern() const {
  if (is_too_short()) return std::nullopt;
  const Bytes peak = std::ranges::max(highs_);
  const auto near_peak = std::ranges::find_if(highs_, [&](Bytes high) { return high >= peak - margin_for(peak); });
  const Seconds warm_up = end_of_bin(static_cast<std::size_t>(near_peak - highs_.begin()));
  if (warm_up > (1 - threshold::level_share_of_run) * age_) return std::nullopt;
  return MemoryPattern{warm_up, median_since(history_, age_ - warm_up), peak, period_of(history_), lows_, highs_};
}

void ProfileMatcher::revise(const Series& series, const Sample& sample, Forecast& forecast) {
  const bool grows = forecast.verdict == Verdict::leak;
  if (series.id.is_part()) {
    const auto whole = series_.find(series.id.whole());
    if (grows && whole != series_.end() && whole->second.matches_baseline) excuse(forecast);
    return;
  }
  if (const auto model = series.labels.find("model"); !gpu_model_ && model != series.labels.end())
    gpu_model_ = model->second;

  const Seconds age = job_age_ + sample.time;
  auto& [builder, matches_baseline] = series_[series.id];
  builder.add(age, sample);
  const auto baseline = runs_.empty() ? std::nullopt : baseline_at(profile_key(series.id), age);
  if (!baseline) {
    matches_baseline = false;
    return;
  }
  Bytes margin = margin_for(baseline->peak);
  // If today's limit is below the usual peak, the usual warm-up itself runs out of memory.
  const bool fits = !sample.limit || baseline->peak < *sample.limit;
  if (fits && sample.limit)
    margin = std::min(margin, threshold::profile_margin_of_headroom * (*sample.limit - baseline->peak));
  // A leak can hide below the usual peaks for a long time, but it lifts the troughs.
  const bool departs = sample.highest() > baseline->high + margin ||
                       builder.lowest_since(age - baseline->period) > baseline->low + margin;
  matches_baseline = fits && !departs;
  if (grows && matches_baseline) excuse(forecast);
  forecast.matches_profile = matches_baseline;
  if (!departs || !forecast.time_left || age < threshold::profile_pace * baseline->warm_up) return;
  if (forecast.lasted >= std::max(loading_time_, threshold::departure_age_of_time_left * forecast.time_left->expected))
    forecast.convincing = true;
}

void ProfileMatcher::excuse(Forecast& forecast) {
  forecast = {.verdict = Verdict::stable};
  has_excused_ = true;
}

std::optional<ProfileMatcher::Baseline> ProfileMatcher::baseline_at(const std::string& key, Seconds age) const {
  std::optional<Baseline> baseline;
  for (const RunPattern& run : runs_) {
    const auto found = run.memory.find(key);
    if (found == run.memory.end() || run.gpu_model != gpu_model_.value_or(run.gpu_model)) continue;
    const MemoryPattern& pattern = found->second;
    const Seconds period = pattern.period.value_or(0s);
    const Seconds from = age / threshold::profile_pace - period;
    const Seconds to = age * threshold::profile_pace + period;
    const Baseline before = baseline.value_or(Baseline());
    baseline = {.low = std::max(before.low, highest_between(pattern.lows, from, to)),
                .high = std::max(before.high, highest_between(pattern.highs, from, to)),
                .peak = std::max(before.peak, pattern.peak),
                .warm_up = std::max(before.warm_up, pattern.warm_up),
                .period = std::max(before.period, period)};
  }
  return baseline;
}

std::optional<RunPattern> ProfileMatcher::pattern() const {
  RunPattern run{.gpu_model = gpu_model_.value_or("")};
  for (const auto& [name, state] : series_) {
    if (state.builder.is_too_short()) continue;
    const auto pattern = state.builder.pattern();
    if (!pattern) return std::nullopt;
    if (const auto [place, is_new] = run.memory.try_emplace(profile_key(name), *pattern); !is_new)
      widen(place->second, *pattern);
  }
  return run.memory.empty() ? std::nullopt : std::optional(std::move(run));
}

}  // namespace oomcast::forecast
