#include "diagnose/metric_history.hpp"

#include <algorithm>
#include <functional>

#include "base/statistics.hpp"

namespace oomcast::diagnose {
namespace {

/// This many entries are kept of 1, 2, 4... samples each, so any window that ends now has at least this many.
constexpr std::ptrdiff_t entries_per_scale = 12;

/// An entry keeps this many metrics. Smaller ones count as zero.
constexpr std::size_t most_metrics = 2048;

/// The fitted slope is capped by the rate without the largest step, and by the rate of the last three blocks. Without
/// the two steepest of its five gains, a straight line keeps 60% of its rate. These factors leave room for noise.
constexpr double slack_without_step = 2.5;
constexpr double slack_of_late = 3;

using MetricValues = std::vector<MetricValue>;

MetricValues largest_of(MetricValues values) {
  if (values.size() <= most_metrics) return values;
  const auto optional = std::ranges::lower_bound(values, MetricHistory::first_optional, {}, &MetricValue::id);
  std::ranges::nth_element(optional, values.begin() + most_metrics, values.end(), std::greater(), &MetricValue::value);
  values.resize(most_metrics);
  values.shrink_to_fit();
  std::ranges::sort(values, {}, &MetricValue::id);
  return values;
}

MetricValues mean_of(const MetricValues& a, const MetricValues& b) {
  MetricValues both(a.size() + b.size());
  std::ranges::merge(a, b, both.begin(), {}, &MetricValue::id, &MetricValue::id);
  MetricValues mean;
  for (const auto [id, value] : both) {
    if (mean.empty() || mean.back().id != id) mean.push_back({id});
    mean.back().value += value / 2;
  }
  mean.shrink_to_fit();
  return largest_of(std::move(mean));
}

double fitted_slope(const Window& window, const BlockMeans& blocks) {
  LineFit line;
  for (std::size_t i = 0; i < window_blocks; ++i) line.add(window.times.at(i), blocks.means.at(i));
  return line.slope();
}

}  // namespace

BlockMeans& BlockMeans::operator+=(const BlockMeans& other) {
  std::ranges::transform(means, other.means, means.begin(), std::plus());
  return *this;
}

BlockMeans Window::of(MetricId id) const {
  const auto found = metrics.find(id);
  return found != metrics.end() ? found->second : BlockMeans();
}

double Window::fitted_rate(MetricId id) const { return fitted_slope(*this, of(id)); }

double Window::median_rate(MetricId id) const { return median_slope(times, of(id).means, 1); }

double Window::sustained_rate(const BlockMeans& blocks) const {
  const auto& means = blocks.means;
  // A step within a block raises that block's mean by a part, and the next one's by the rest.
  double step = 0;
  for (std::size_t i = 2; i < window_blocks; ++i) {
    const double lowest = std::min(means.at(i - 2), means.at(i - 1));
    step = std::max({step, means.at(i) - lowest, means.at(i - 1) - lowest});
  }
  const double without_step = (means.back() - means.front() - step) / span().count();
  constexpr std::size_t late = window_blocks - 3;
  const double of_late = (means.back() - means[late]) / (times.back() - times[late]);
  return std::max(0.0,
                  std::min({fitted_slope(*this, blocks), slack_without_step * without_step, slack_of_late * of_late}));
}

void MetricHistory::add(Seconds time, std::vector<MetricValue> values) {
  if (!entries_.empty() && time <= entries_.back().last) return;
  entries_.push_back({.first = time, .last = time, .values = largest_of(std::move(values))});
  for (std::uint64_t samples = 1;; samples *= 2) {
    const auto scale = std::ranges::equal_range(entries_, samples, std::greater(), &Entry::samples);
    if (std::ssize(scale) <= entries_per_scale + 1) return;
    const auto older = scale.begin();
    *older = {older->first, older[1].last, 2 * samples, mean_of(older->values, older[1].values)};
    entries_.erase(older + 1);
  }
}

std::vector<MetricHistory::Point> MetricHistory::points_of(MetricId id, Seconds from, Seconds until) const {
  std::vector<Point> found;
  for (const Entry& entry : entries_) {
    if (entry.last < from || entry.last > until) continue;
    const auto value = std::ranges::find(entry.values, id, &MetricValue::id);
    found.push_back({entry.last, value != entry.values.end() ? value->value : 0});
  }
  return found;
}

std::optional<Window> MetricHistory::window(Seconds from, Seconds until, MetricId last_id) const {
  constexpr auto blocks = static_cast<std::ptrdiff_t>(window_blocks);
  const auto middle = [](const Entry& entry) { return (entry.first + entry.last) / 2; };
  const auto end = std::ranges::upper_bound(entries_, until, {}, &Entry::last);
  if (end - entries_.begin() < blocks) return std::nullopt;
  auto entry = std::min(std::ranges::lower_bound(entries_, from, {}, middle), end - blocks);

  Window window;
  const Seconds start = entry->first;
  const Seconds length = (end - 1)->last - start;
  for (std::ptrdiff_t block = 0; block < blocks; ++block) {
    // Blocks are as equal in time as the entries allow, and none is empty.
    const Seconds border = start + length * (static_cast<double>(block + 1) / blocks);
    const auto block_end = std::clamp(std::ranges::upper_bound(entry, end, border + 1us, {}, middle), entry + 1,
                                      end - (blocks - 1 - block));
    double samples = 0;
    for (auto each = entry; each != block_end; ++each) samples += static_cast<double>(each->samples);
    const auto index = static_cast<std::size_t>(block);
    for (; entry != block_end; ++entry) {
      const double weight = static_cast<double>(entry->samples) / samples;
      window.times.at(index) += weight * middle(*entry).count();
      for (const auto [id, value] : entry->values) {
        if (id > last_id) break;
        window.metrics[id].means.at(index) += weight * value;
      }
    }
  }
  return window;
}

}  // namespace oomcast::diagnose
