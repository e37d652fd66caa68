#include "forecast/profile_judge.hpp"

#include <algorithm>
#include <cctype>

namespace oomcast::forecast {
namespace {

/// A scheduler gives a job other GPUs each time, so their numbers mean nothing.
std::string profile_key(std::string name) {
  std::erase_if(name, [](char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; });
  return name;
}

Bytes highest_between(std::span<const Bytes> stretches, Seconds from, Seconds to) {
  // Past its end, a run is taken to go on as in its last part.
  const std::size_t last = std::min(stretch_at(to), stretches.size() - 1);
  const std::size_t first = std::min(stretch_at(from), last - std::min(last, stretch_at(1s * threshold::profile_pace)));
  return std::ranges::max(stretches.subspan(first, last - first + 1));
}

/// Makes `pattern` the envelope of two GPUs.
void widen(MemoryPattern& pattern, const MemoryPattern& other) {
  for (const auto stretches : {&MemoryPattern::lows, &MemoryPattern::highs}) {
    auto& ours = pattern.*stretches;
    const auto& theirs = other.*stretches;
    ours.resize(std::max(ours.size(), theirs.size()));
    for (std::size_t i = 0; i < theirs.size(); ++i) ours[i] = std::max(ours[i], theirs[i]);
  }
  pattern.warm_up = std::max(pattern.warm_up, other.warm_up);
  pattern.plateau = std::max(pattern.plateau, other.plateau);
  pattern.peak = std::max(pattern.peak, other.peak);
  pattern.period = std::max(pattern.period, other.period);
}

}  // namespace

void ProfileJudge::revise(const Series& series, const Sample& sample, Forecast& forecast) {
  const bool grows = forecast.verdict == Verdict::leak;
  if (!series.part_of.empty()) {
    const auto whole = watched_.find(series.part_of);
    if (grows && whole != watched_.end() && whole->second.is_usual) forecast = {.verdict = Verdict::stable};
    return;
  }
  if (const auto model = series.labels.find("model"); !gpu_model_ && model != series.labels.end())
    gpu_model_ = model->second;

  const Seconds age = job_age_ + sample.time;
  auto& [sketch, is_usual] = watched_[series.name];
  sketch.add(age, sample, forecast);
  const auto usual = runs_.empty() ? std::nullopt : usual_at(profile_key(series.name), age);
  if (!usual) {
    is_usual = false;
    return;
  }
  // A leak can hide below the usual peaks for a long time, but it lifts the troughs.
  Bytes margin = margin_for(usual->peak);
  // Under a lower limit, the usual warm-up is itself the way to run out.
  const bool fits = !sample.limit || usual->peak < *sample.limit;
  if (fits && sample.limit)
    margin = std::min(margin, threshold::profile_margin_of_headroom * (*sample.limit - usual->peak));
  const bool departs =
      sample.highest() > usual->high + margin || sketch.lowest_since(age - usual->period) > usual->low + margin;
  is_usual = fits && !departs;
  if (grows && is_usual) forecast = {.verdict = Verdict::stable};
  if (!departs || !forecast.time_left || age < threshold::profile_pace * usual->warm_up) return;
  if (forecast.lasted >= std::max(loading_time_, threshold::departure_age_of_time_left * forecast.time_left->expected))
    forecast.convincing = true;
}

std::optional<ProfileJudge::Usual> ProfileJudge::usual_at(const std::string& key, Seconds age) const {
  std::optional<Usual> usual;
  for (const RunPattern& run : runs_) {
    const auto found = run.memory.find(key);
    if (found == run.memory.end() || run.gpu_model != gpu_model_.value_or(run.gpu_model)) continue;
    const MemoryPattern& pattern = found->second;
    const Seconds period = pattern.period.value_or(0s);
    const Seconds from = age / threshold::profile_pace - period;
    const Seconds to = age * threshold::profile_pace + period;
    const Usual before = usual.value_or(Usual());
    usual = {.low = std::max(before.low, highest_between(pattern.lows, from, to)),
             .high = std::max(before.high, highest_between(pattern.highs, from, to)),
             .peak = std::max(before.peak, pattern.peak),
             .warm_up = std::max(before.warm_up, pattern.warm_up),
             .period = std::max(before.period, period)};
  }
  return usual;
}

std::optional<RunPattern> ProfileJudge::pattern() const {
  RunPattern run{.gpu_model = gpu_model_.value_or("")};
  for (const auto& [name, watched] : watched_) {
    if (watched.sketch.is_too_short()) continue;
    const auto pattern = watched.sketch.pattern();
    if (!pattern) return std::nullopt;
    if (const auto [place, is_new] = run.memory.try_emplace(profile_key(name), *pattern); !is_new)
      widen(place->second, *pattern);
  }
  return run.memory.empty() ? std::nullopt : std::optional(std::move(run));
}

}  // namespace oomcast::forecast
