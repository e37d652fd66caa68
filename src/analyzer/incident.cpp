#include "analyzer/incident.hpp"

#include <algorithm>
#include <utility>

namespace oomcast::analyzer {
namespace {

/// A steady leak is confirmed when it has taken twice this share, with three quarters of its time still left.
constexpr double confirming_share = 0.125;
/// The smallest loss that counts. It matters for a job at or above its limit, since `--limit` is not enforced.
constexpr double least_share_of_limit = 0.01;
constexpr std::size_t most_checks = 4096;

/// Two iterations of a loop are alike if neither takes more than this many times as long as the other.
constexpr double similar_iterations = 2;

}  // namespace

bool Confirmation::check(std::span<const Resource> in_danger) {
  bool is_confirmed = false;
  for (const Resource& resource : in_danger) {
    if (!resource.limit) continue;
    auto& [free, largest_loss] = headrooms_[resource.series.id];
    if (free.size() == most_checks) free.erase(free.begin() + 1);
    const Bytes now = *resource.limit - resource.used;
    if (!free.empty()) largest_loss = std::max(largest_loss, free.back() - now);
    free.push_back(now);

    const Bytes start = free.front() - largest_loss;
    const Bytes most_free_lately = std::ranges::max(std::span(free).subspan(free.size() / 2));
    const Bytes needed = std::max(confirming_share * start, least_share_of_limit * *resource.limit);
    is_confirmed = is_confirmed || (start - most_free_lately >= needed && most_free_lately - now >= needed);
  }
  return is_confirmed;
}

bool Incident::take(const Series& series, const Alert& alert) {
  const bool is_critical = alert.level == Level::critical;
  const bool begins = is_critical && !is_open();
  if (is_critical) in_danger_.insert(series.id);
  if (alert.level < Level::warning) in_danger_.erase(series.id);
  if (is_critical && (alert.reason == Reason::neighbour || was_loop_running(alert))) ran_through_growth_ = true;
  if (in_danger_.empty()) {
    growing_.clear();
    ran_through_growth_ = is_confirmed_ = is_in_long_iteration_ = false;
    loop_confirmation_ = retry_confirmation_ = {};
  }
  return begins;
}

void Incident::note_loop(Seconds now) {
  const LoopGap gap{std::exchange(loop_seen_at_, now), now};
  while (!gaps_.empty() && gaps_.back().end - gaps_.back().start <= gap.end - gap.start) gaps_.pop_back();
  gaps_.push_back(gap);
}

void Incident::update(Seconds now, std::span<const Resource> resources) {
  growing_.clear();
  std::ranges::copy_if(resources, std::back_inserter(growing_), [&](const Resource& resource) {
    const bool loses_headroom = resource.forecast.verdict == Verdict::leak || resource.neighbour_alert() != nullptr;
    return loses_headroom && in_danger_.contains(resource.series.id);
  });
  if (loop_seen_at_ == now) is_confirmed_ = loop_confirmation_.check(growing_);
  is_in_long_iteration_ =
      std::ranges::any_of(growing_, [&](const Resource& each) { return spans_two_iterations(now, each.forecast); });
}

bool Incident::should_save() const {
  return !growing_.empty() && (ran_through_growth_ || is_confirmed_ || is_in_long_iteration_);
}

/// A loop that asks once in each epoch gives no sign during most of a young leak. The loop still counts as the cause if
/// the leak has lasted through the present iteration and the one before, and the two are of similar length.
bool Incident::spans_two_iterations(Seconds now, const Forecast& forecast) const {
  if (gaps_.empty() || !forecast.convincing) return false;
  const Seconds last = gaps_.back().end - gaps_.back().start;
  const Seconds present = now - loop_seen_at_;
  return present >= last / similar_iterations && present <= similar_iterations * last &&
         forecast.lasted >= present + last / 2 && last >= forecast.lasted / 4;
}

/// Returns false if half of the growth or more fell between two signs of the loop.
bool Incident::was_loop_running(const Alert& alert) const {
  const Seconds began = std::max(alert.time - alert.forecast.idle - alert.forecast.lasted, Seconds());
  const auto covers_half = [&](const LoopGap& gap) {
    return gap.end - std::max(gap.start, began) >= (alert.time - began) / 2;
  };
  return !covers_half({loop_seen_at_, alert.time}) && std::ranges::none_of(gaps_, covers_half);
}

}  // namespace oomcast::analyzer
