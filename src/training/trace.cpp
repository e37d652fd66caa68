#include "training/trace.hpp"

#include <algorithm>
#include <array>

#include "base/statistics.hpp"
#include "forecast/alert_policy.hpp"

namespace oomcast::training {
namespace {

/// The end of a series is judged by the medians of this many blocks.
constexpr std::size_t ending_blocks = 16;
/// Growth over fewer blocks, which is about a third of the run, may be a stage of the job that was interrupted.
constexpr std::size_t blocks_of_leak = 6;
/// A block must gain this share of the average gain of the later ones.
constexpr double rising_share = 0.2;
/// The rise must be this share of the used memory, or that share of the free memory.
constexpr double notable_share_of_usage = 0.1;
constexpr double notable_share_of_headroom = 1;
/// Usage at this share of the limit counts as having reached it.
constexpr double full_share = 0.97;

void drop_exit(std::vector<Sample>& samples) {
  forecast::ExitFilter filter;
  for (const Sample& sample : samples) filter.observe(sample, {});
  std::erase_if(samples, [end = filter.settled().sample.time](const Sample& sample) { return sample.time > end; });
}

/// Growth that lasts to the end of a series.
struct FinalGrowth {
  Seconds start{};
  std::size_t blocks = 0;
};

std::optional<FinalGrowth> growth_at_end(std::span<const Sample> samples) {
  if (samples.size() < ending_blocks) return std::nullopt;
  const auto edge = [&](std::size_t block) { return block * samples.size() / ending_blocks; };
  std::array<Bytes, ending_blocks> levels;
  for (std::size_t i = 0; i < ending_blocks; ++i)
    levels.at(i) = median_usage(samples.subspan(edge(i), edge(i + 1) - edge(i)));

  // Each gain spans two blocks, since a leak may pause for one.
  std::size_t first = ending_blocks - 1;
  const auto rises_to = [&](std::size_t block) {
    const Bytes usual = (levels.back() - levels.at(block - 1)) / static_cast<double>(ending_blocks - block);
    const Bytes gain = levels.at(std::min(block + 1, ending_blocks - 1)) - levels.at(block - 1);
    return gain > at_least_zero(rising_share * usual);
  };
  if (levels.back() > levels.at(first - 2) && !rises_to(first)) --first;
  while (first > 0 && rises_to(first)) --first;

  // A single step is not growth, however large it is.
  Bytes largest;
  for (std::size_t i = first + 1; i < ending_blocks; ++i) largest = std::max(largest, levels.at(i) - levels.at(i - 1));
  const Bytes rise = levels.back() - levels.at(first) - largest;
  const auto limit = samples.back().limit;
  const bool is_notable = rise > notable_share_of_usage * levels.back() ||
                          (limit && rise > notable_share_of_headroom * at_least_zero(*limit - levels.back()));
  if (!is_notable) return std::nullopt;
  return FinalGrowth{samples[edge(first == 0 ? 0 : first + 1)].time, ending_blocks - first};
}

/// Ends the trace at the leak's peak. If that peak is well below the limit, it becomes the limit.
void end_at_limit(Trace& trace, Seconds onset) {
  auto& samples = trace.samples;
  const auto leaking = std::ranges::find_if(samples, [&](const Sample& sample) { return sample.time >= onset; });
  const auto peak = std::ranges::max_element(leaking, samples.end(), {}, &Sample::highest);
  if (const auto given = peak->limit; !given || peak->highest() < full_share * *given) {
    for (const Bytes limit = peak->highest(); Sample & sample : samples) sample.limit = limit;
  }
  samples.erase(peak + 1, samples.end());
  trace.onset = onset;
}

}  // namespace

Bytes median_usage(std::span<const Sample> samples) {
  std::vector<Bytes> usage(samples.size());
  std::ranges::transform(samples, usage.begin(), &Sample::used);
  return median_of(std::move(usage));
}

std::optional<Trace> label_by_ending(Kind kind, std::vector<Sample> samples, bool ran_out) {
  if (samples.empty()) return std::nullopt;
  drop_exit(samples);
  for (const Seconds start = samples.front().time; Sample & sample : samples) sample.time -= start;
  Trace trace{.kind = kind, .samples = std::move(samples)};
  if (trace.end() < shortest_trace) return std::nullopt;

  // A short rise at the end is a leak if it killed the job. Otherwise it cannot be judged, and is cut off.
  const std::span<const Sample> all(trace.samples);
  auto rise = growth_at_end(all);
  if (!rise && ran_out) rise = growth_at_end(all.last(all.size() / 8));
  if (rise && (ran_out || rise->blocks >= blocks_of_leak)) {
    end_at_limit(trace, rise->start);
    return trace;
  }
  if (ran_out) return std::nullopt;
  if (rise) std::erase_if(trace.samples, [&](const Sample& sample) { return sample.time > rise->start; });
  return trace;
}

}  // namespace oomcast::training
