#include "data/curve.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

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

void CurvePoint::absorb(const CurvePoint& later) {
  low = std::min(low, later.low);
  limit = later.limit;
  if (later.high < high) return;
  time = std::max(time, later.time);
  high = later.high;
  step = later.step;
}

void Curve::add(const CurvePoint& sample) {
  if (points_.empty()) start_ = last_.time = sample.time;
  if (sample.time >= last_.time) last_ = sample;
  peak_ = std::max(peak_, sample.high);
  if (!points_.empty() && share_slot(points_.back(), sample)) {
    points_.back().absorb(sample);
    return;
  }
  // Left to itself, the vector would double for the one stretch that makes it too full.
  if (points_.size() == points_.capacity()) points_.reserve(std::min((2 * points_.size()) + 1, capacity_ + 1));
  points_.push_back(sample);
  fit();
}

Curve Curve::thinned(std::size_t capacity) const {
  Curve thin = *this;
  thin.capacity_ = std::max(capacity, least_capacity);
  thin.fit();
  return thin;
}

bool Curve::share_slot(const CurvePoint& earlier, const CurvePoint& later) const {
  if (later.time <= earlier.time) return true;
  return width_ > 0s && std::floor((earlier.time - start_) / width_) == std::floor((later.time - start_) / width_);
}

void Curve::fit() {
  while (points_.size() > capacity_) {
    width_ = std::max(2 * width_, narrowest_slot);
    auto kept = points_.begin();
    for (auto next = kept + 1; next != points_.end(); ++next) {
      if (share_slot(*kept, *next)) {
        kept->absorb(*next);
      } else {
        *++kept = *next;
      }
    }
    points_.erase(kept + 1, points_.end());
  }
}

std::vector<Bytes> highs_of(const Curve& curve, std::size_t count) {
  if (curve.points().empty() || count == 0) return {};
  std::vector<std::optional<Bytes>> parts(count);
  for (const CurvePoint& stretch : curve.points()) {
    auto& part = parts[part_at(stretch.time, curve.start(), curve.last_sample().time, count)];
    part = std::max(part.value_or(Bytes()), stretch.high);
  }
  std::vector<Bytes> highs;
  highs.reserve(count);
  for (const auto& part : parts)
    highs.push_back(part.value_or(highs.empty() ? curve.points().front().low : highs.back()));
  return highs;
}

std::optional<BytesPerSecond> slope_of(const Curve& curve, Seconds from, Seconds until) {
  std::vector<const CurvePoint*> troughs(slope_blocks);
  for (const CurvePoint& stretch : curve.points()) {
    if (stretch.time < from || stretch.time > until) continue;
    const CurvePoint*& trough = troughs[part_at(stretch.time, from, until, slope_blocks)];
    if (trough == nullptr || stretch.low < trough->low) trough = &stretch;
  }
  std::erase(troughs, nullptr);
  if (troughs.size() < fewest_troughs) return std::nullopt;
  std::vector<BytesPerSecond> slopes;
  for (auto later = troughs.begin(); later != troughs.end(); ++later) {
    for (const CurvePoint* earlier : std::span(troughs.begin(), later))
      slopes.push_back(((*later)->low - earlier->low) / ((*later)->time - earlier->time));
  }
  const auto median = slopes.begin() + (std::ssize(slopes) / 2);
  std::ranges::nth_element(slopes, median);
  return *median;
}

namespace {

constexpr std::array<std::string_view, 5> gauges_of_kinds{"private_bytes", "copied_bytes", "shared_bytes",
                                                          "allocated_bytes", "reserved_bytes"};

/// So that workers of much the same size do not keep displacing each other.
constexpr double least_lead = 1.5;
/// A process that has had no sample for this long, or for longer than it had lived, counts as ended.
constexpr Seconds process_silence = 30s;

/// Each phase that is shorter than `shortest` goes to the one before it.
void drop_brief_phases(std::vector<PhaseChange>& phases, Seconds shortest) {
  std::vector<PhaseChange> kept;
  for (auto phase = phases.begin(); phase != phases.end(); ++phase) {
    const bool is_brief = !kept.empty() && phase + 1 != phases.end() && (phase + 1)->time - phase->time < shortest;
    if (!is_brief && (kept.empty() || kept.back().name != phase->name)) kept.push_back(std::move(*phase));
  }
  phases = std::move(kept);
}

}  // namespace

void CurveStore::add(const Reading& reading) {
  const auto& [series, sample] = reading;
  const std::scoped_lock lock(mutex_);
  curves_.series.try_emplace(series.id, !series.id.is_part() ? detail_.whole : detail_.part)
      .first->second.add(
          {sample.time, sample.used, sample.highest(), sample.limit.value_or(Bytes()), sample.step.value_or(-1)});
  if (detail_.phases > 0) note_phase(sample.time, sample.phase);
}

void CurveStore::add(const Gauge& gauge, const CurvePoint& stretch) {
  if (std::ranges::count(gauges_of_kinds, gauge.name) == 0) return;
  const std::scoped_lock lock(mutex_);
  curves_.kinds.try_emplace({gauge.subject, gauge.name}, detail_.part).first->second.add(stretch);
}

void CurveStore::add(const ProcessUsage& process, const CurvePoint& stretch) {
  const std::scoped_lock lock(mutex_);
  auto& processes = curves_.processes;
  const std::pair key(process.pid, process.start_ticks);
  auto found = processes.find(key);
  if (found == processes.end()) {
    if (!make_room_for(stretch)) return;
    found = processes.emplace(key, ProcessCurve{.curve = Curve(detail_.process)}).first;
  }
  found->second.last = process;
  found->second.curve.add(stretch);
}

bool CurveStore::make_room_for(const CurvePoint& newcomer) {
  auto& processes = curves_.processes;
  if (processes.size() < most_processes) return true;
  curves_.lacks_processes = true;
  // One that has ended keeps its place only against newcomers of less than two thirds of its peak.
  const auto claim = [&](const auto& entry) {
    const Curve& curve = entry.second.curve;
    const Seconds seen = curve.last_sample().time;
    const bool has_ended = newcomer.time - seen > std::min(process_silence, seen - curve.start());
    return curve.peak() * (has_ended ? 1 / least_lead : least_lead);
  };
  const auto weakest = std::ranges::min_element(processes, {}, claim);
  if (claim(*weakest) >= newcomer.high) return false;
  processes.erase(weakest);
  return true;
}

void CurveStore::note_phase(Seconds time, const std::string& name) {
  auto& phases = curves_.phases;
  if (phases.empty() ? name.empty() : phases.back().name == name || time <= phases.back().time) return;
  phases.push_back({time, name});
  if (phases.size() <= detail_.phases) return;
  // A quarter goes at once, so that this is seldom done.
  const std::size_t wanted = std::max<std::size_t>(detail_.phases * 3 / 4, 2);
  for (Seconds shortest = 1ms; phases.size() > wanted; shortest *= 2) drop_brief_phases(phases, shortest);
}

void CurveStore::forget(const SeriesId& series) {
  const std::scoped_lock lock(mutex_);
  curves_.series.erase(series);
  std::erase_if(curves_.kinds, [&](const auto& entry) { return entry.first.first == series; });
}

Curves CurveStore::curves() const {
  const std::scoped_lock lock(mutex_);
  return curves_;
}

std::optional<Curve> CurveStore::curve_of(const SeriesId& series) const {
  const std::scoped_lock lock(mutex_);
  const auto found = curves_.series.find(series);
  return found != curves_.series.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace oomcast
