#include "data/curve.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <tuple>

#include "base/statistics.hpp"

namespace oomcast {
namespace {

constexpr Seconds narrowest_slot = 1ms;

/// A slope is computed from the lowest value in each of this many parts.
constexpr std::size_t slope_parts = 12;
constexpr std::size_t fewest_troughs = 4;

constexpr std::array<std::string_view, 5> gauges_of_kinds{"private_bytes", "copied_bytes", "shared_bytes",
                                                          "allocated_bytes", "reserved_bytes"};

/// A new process must be this much larger than the one that it replaces, so that similar workers do not keep replacing
/// each other.
constexpr double least_lead = 1.5;
/// A process that has had no sample for this long, or for longer than it had lived, counts as ended.
constexpr Seconds process_timeout = 30s;

/// Merges each phase that is shorter than `shortest` into the phase before it.
void drop_brief_phases(std::vector<PhaseChange>& phases, Seconds shortest) {
  std::vector<PhaseChange> kept;
  for (auto phase = phases.begin(); phase != phases.end(); ++phase) {
    const bool is_brief = !kept.empty() && phase + 1 != phases.end() && (phase + 1)->time - phase->time < shortest;
    if (!is_brief && (kept.empty() || kept.back().name != phase->name)) kept.push_back(std::move(*phase));
  }
  phases = std::move(kept);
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
  // Otherwise the vector would double its memory for the one point that exceeds the capacity.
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

std::vector<CurvePart> Curve::parts(Seconds from, Seconds until, std::size_t count) const {
  const auto total = static_cast<double>(count);
  std::vector<CurvePart> found;
  for (const CurvePoint& point : points_) {
    if (point.time < from || point.time > until) continue;
    const double share = until > from ? (point.time - from) / (until - from) : 0;
    const std::size_t index = std::min(count - 1, static_cast<std::size_t>(share * total));
    if (found.empty() || found.back().index != index)
      found.push_back({index, from + (until - from) * (static_cast<double>(index + 1) / total), point.low, point.time});
    CurvePart& part = found.back();
    if (point.low < part.low) std::tie(part.low, part.time_of_low) = std::tie(point.low, point.time);
    part.high = std::max(part.high, point.high);
  }
  return found;
}

std::optional<CurvePoint> Curve::first_step() const {
  const auto first = std::ranges::find_if(points_, [](const CurvePoint& point) { return point.step > 0; });
  return first != points_.end() ? std::optional(*first) : std::nullopt;
}

std::vector<Bytes> highs_of(const Curve& curve, std::size_t count) {
  if (curve.points().empty() || count == 0) return {};
  std::vector<Bytes> highs(count, curve.points().front().low);
  for (const CurvePart& part : curve.parts(curve.start(), curve.last_sample().time, count))
    std::ranges::fill(std::span(highs).subspan(part.index), part.high);
  return highs;
}

std::optional<BytesPerSecond> slope_of(const Curve& curve, Seconds from, Seconds until) {
  std::vector<double> times;
  std::vector<double> troughs;
  for (const CurvePart& part : curve.parts(from, until, slope_parts)) {
    times.push_back(part.time_of_low.count());
    troughs.push_back(part.low.count());
  }
  if (troughs.size() < fewest_troughs) return std::nullopt;
  return BytesPerSecond(median_slope(times, troughs));
}

std::optional<BytesPerSecond> late_slope_of(const Curve& curve) {
  const Seconds end = curve.last_sample().time;
  const Seconds middle = (curve.start() + end) / 2;
  const auto first = curve.first_step();
  const auto while_stepping = first && first->time > middle ? slope_of(curve, first->time, end) : std::nullopt;
  return while_stepping ? while_stepping : slope_of(curve, middle, end);
}

void CurveStore::add(const Reading& reading) {
  const auto& [series, sample] = reading;
  const std::scoped_lock lock(mutex_);
  curves_.series.try_emplace(series.id, !series.id.is_part() ? detail_.whole : detail_.part)
      .first->second.add(
          {sample.time, sample.used, sample.highest(), sample.limit.value_or(Bytes()), sample.step.value_or(-1)});
  if (detail_.phases > 0) note_phase(sample.time, sample.phase);
}

void CurveStore::add(const Gauge& gauge, const CurvePoint& point) {
  if (std::ranges::count(gauges_of_kinds, gauge.name) == 0) return;
  const std::scoped_lock lock(mutex_);
  curves_.kinds.try_emplace({gauge.subject, gauge.name}, detail_.part).first->second.add(point);
}

void CurveStore::add(const ProcessUsage& process, const CurvePoint& point) {
  const std::scoped_lock lock(mutex_);
  auto& processes = curves_.processes;
  const std::pair key(process.pid, process.start_ticks);
  auto found = processes.find(key);
  if (found == processes.end()) {
    if (!make_room_for(point)) return;
    found = processes.emplace(key, ProcessCurve{.curve = Curve(detail_.process)}).first;
  }
  found->second.last = process;
  found->second.curve.add(point);
}

bool CurveStore::make_room_for(const CurvePoint& first_point) {
  auto& processes = curves_.processes;
  if (processes.size() < most_processes) return true;
  curves_.lacks_processes = true;
  // A process that has ended is replaced by any new process with more than two thirds of its peak.
  const auto priority = [&](const auto& entry) {
    const Curve& curve = entry.second.curve;
    const Seconds seen = curve.last_sample().time;
    const bool has_ended = first_point.time - seen > std::min(process_timeout, seen - curve.start());
    return curve.peak() * (has_ended ? 1 / least_lead : least_lead);
  };
  const auto lowest = std::ranges::min_element(processes, {}, priority);
  if (priority(*lowest) >= first_point.high) return false;
  processes.erase(lowest);
  return true;
}

void CurveStore::note_phase(Seconds time, const std::string& name) {
  auto& phases = curves_.phases;
  if (phases.empty() ? name.empty() : phases.back().name == name || time <= phases.back().time) return;
  phases.push_back({time, name});
  if (phases.size() <= detail_.phases) return;
  // A quarter of the phases is dropped at once, so that this is seldom needed.
  const std::size_t wanted = std::max<std::size_t>(detail_.phases * 3 / 4, 2);
  for (Seconds shortest = 1ms; phases.size() > wanted; shortest *= 2) drop_brief_phases(phases, shortest);
}

void CurveStore::forget(const SeriesId& series) {
  const std::scoped_lock lock(mutex_);
  curves_.series.erase(series);
  std::erase_if(curves_.kinds, [&](const auto& entry) { return entry.first.first == series; });
}

void CurveStore::mask(const Masker& secrets) {
  const std::scoped_lock lock(mutex_);
  for (PhaseChange& phase : curves_.phases) phase.name = secrets.text(phase.name);
  for (auto& [key, process] : curves_.processes) process.last.name = secrets.text(process.last.name);
}

Curves CurveStore::curves() const {
  const std::scoped_lock lock(mutex_);
  return curves_;
}

Seconds CurveStore::length_of(const SeriesId& series) const {
  const std::scoped_lock lock(mutex_);
  const auto found = curves_.series.find(series);
  return found != curves_.series.end() ? found->second.last_sample().time - found->second.start() : 0s;
}

std::optional<Curve> CurveStore::curve_of(const SeriesId& series) const {
  const std::scoped_lock lock(mutex_);
  const auto found = curves_.series.find(series);
  return found != curves_.series.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace oomcast
