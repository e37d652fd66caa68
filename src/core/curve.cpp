#include "core/curve.hpp"

#include <cmath>

namespace oomcast {
namespace {

constexpr Seconds narrowest_slot = 1ms;

/// A slope goes by the lowest value of each of this many blocks.
constexpr std::size_t slope_blocks = 12;
constexpr std::size_t fewest_troughs = 4;

/// Which of `count` equal parts between two times `time` is in.
std::size_t part_at(Seconds time, Seconds from, Seconds until, std::size_t count) {
  const double share = until > from ? std::clamp((time - from) / (until - from), 0.0, 1.0) : 0;
  return std::min(count - 1, static_cast<std::size_t>(share * static_cast<double>(count)));
}

}  // namespace

void Stretch::absorb(const Stretch& later) {
  low = std::min(low, later.low);
  limit = later.limit;
  if (later.high < high) return;
  time = std::max(time, later.time);
  high = later.high;
  step = later.step;
}

void Curve::add(const Stretch& sample) {
  if (stretches_.empty()) start_ = last_.time = sample.time;
  if (sample.time >= last_.time) last_ = sample;
  peak_ = std::max(peak_, sample.high);
  if (!stretches_.empty() && share_slot(stretches_.back(), sample)) {
    stretches_.back().absorb(sample);
    return;
  }
  // Left to itself, the vector would double for the one stretch that makes it too full.
  if (stretches_.size() == stretches_.capacity())
    stretches_.reserve(std::min((2 * stretches_.size()) + 1, capacity_ + 1));
  stretches_.push_back(sample);
  fit();
}

Curve Curve::thinned(std::size_t capacity) const {
  Curve thin = *this;
  thin.capacity_ = std::max(capacity, least_capacity);
  thin.fit();
  return thin;
}

bool Curve::share_slot(const Stretch& earlier, const Stretch& later) const {
  if (later.time <= earlier.time) return true;
  return width_ > 0s && std::floor((earlier.time - start_) / width_) == std::floor((later.time - start_) / width_);
}

void Curve::fit() {
  while (stretches_.size() > capacity_) {
    width_ = std::max(2 * width_, narrowest_slot);
    auto kept = stretches_.begin();
    for (auto next = kept + 1; next != stretches_.end(); ++next) {
      if (share_slot(*kept, *next)) {
        kept->absorb(*next);
      } else {
        *++kept = *next;
      }
    }
    stretches_.erase(kept + 1, stretches_.end());
  }
}

std::vector<Bytes> highs_of(const Curve& curve, std::size_t count) {
  if (curve.stretches().empty() || count == 0) return {};
  std::vector<std::optional<Bytes>> parts(count);
  for (const Stretch& stretch : curve.stretches()) {
    auto& part = parts[part_at(stretch.time, curve.start(), curve.last_sample().time, count)];
    part = std::max(part.value_or(Bytes()), stretch.high);
  }
  std::vector<Bytes> highs;
  highs.reserve(count);
  for (const auto& part : parts)
    highs.push_back(part.value_or(highs.empty() ? curve.stretches().front().low : highs.back()));
  return highs;
}

std::optional<BytesPerSecond> slope_of(const Curve& curve, Seconds from, Seconds until) {
  std::vector<const Stretch*> troughs(slope_blocks);
  for (const Stretch& stretch : curve.stretches()) {
    if (stretch.time < from || stretch.time > until) continue;
    const Stretch*& trough = troughs[part_at(stretch.time, from, until, slope_blocks)];
    if (trough == nullptr || stretch.low < trough->low) trough = &stretch;
  }
  std::erase(troughs, nullptr);
  if (troughs.size() < fewest_troughs) return std::nullopt;
  std::vector<BytesPerSecond> slopes;
  for (auto later = troughs.begin(); later != troughs.end(); ++later) {
    for (const Stretch* earlier : std::span(troughs.begin(), later))
      slopes.push_back(((*later)->low - earlier->low) / ((*later)->time - earlier->time));
  }
  const auto median = slopes.begin() + (std::ssize(slopes) / 2);
  std::ranges::nth_element(slopes, median);
  return *median;
}

}  // namespace oomcast
