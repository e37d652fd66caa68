#include "store/recording/timeline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "store/recording/schema.hpp"

namespace oomcast::store {
namespace {

/// A point of tier 1 covers 10 s, and the points of each later tier cover six times as much.
constexpr std::int64_t first_width_ms = 10'000;
constexpr std::int64_t width_factor = 6;

/// The last tier's points cover half a year each, and are never merged.
constexpr std::size_t tier_count = 10;

/// A full tier or track table loses one entry in this many, so that it is not full again at once.
constexpr std::int64_t freed_fraction = 10;

/// A track without a point for this long has ended.
constexpr Seconds track_timeout = 1min;

}  // namespace

TrackPoint point_of(const Reading& reading) {
  const Sample& sample = reading.sample;
  return {.subject = reading.series.id.name(),
          .metric = std::string(series_metric),
          .time = sample.time,
          .low = std::round(sample.used.count()),
          .high = std::round(sample.highest().count()),
          .limit = sample.limit ? std::optional(bytes(sample.limit->rounded())) : std::nullopt,
          .step = sample.step,
          .phase = sample.phase.empty() ? std::nullopt : std::optional(sample.phase),
          .source = sample.source};
}

TrackPoint point_of(const Gauge& gauge, Seconds time) {
  return {gauge.subject.name(), gauge.name, time, gauge.value, gauge.value};
}

TrackPoint point_of(const ProcessUsage& process, const CurvePoint& range) {
  return {fmt::format("{} {} {}", process.pid, process.start_ticks, process.name), std::string(process_metric),
          range.time, std::round(range.low.count()), std::round(range.high.count())};
}

std::optional<ProcessUsage> process_named(std::string_view subject) {
  const auto pid = to_number<int>(next_word(subject));
  const auto start = to_number<std::uint64_t>(next_word(subject));
  return pid && start ? std::optional(ProcessUsage{*pid, *start, std::string(trim(subject))}) : std::nullopt;
}

Timeline::Timeline(Database& database, Capacity capacity) : database_(&database), capacity_(capacity) {
  for (auto row = database.query("SELECT subject, metric, id FROM track"); row.step();) {
    const std::pair key{row.take<std::string>(), row.take<std::string>()};
    tracks_[key].id = row.take<std::int64_t>();
  }
  count_points();
}

void Timeline::add(std::span<const TrackPoint> points) {
  if (points.empty()) return;
  auto insert = database_->query("INSERT OR IGNORE INTO point VALUES (0,?,?,1,?,?,?,?,?,?)");
  for (const TrackPoint& point : points) {
    TrackState& track = track_of(point);
    ++track.points;
    track.latest = point.time;
    insert
        .with(std::llround(point.time / 1ms), track.id, point.low, point.high, point.limit, point.step, point.phase,
              point.source)
        .step();
  }
  tier_sizes_[0] += std::ssize(points);
  if (tracks_.size() > capacity_.tracks) drop_brief_tracks(points.back().time);
  for (std::size_t tier = 0; tier + 1 < tier_count; ++tier) {
    if (tier_sizes_[tier] > capacity_.points_per_tier) thin(tier);
  }
}

Timeline::TrackState& Timeline::track_of(const TrackPoint& point) {
  TrackState& track = tracks_[{point.subject, point.metric}];
  if (track.id == 0) {
    database_->change("INSERT INTO track (subject, metric) VALUES (?,?)", point.subject, point.metric);
    track.id = database_->number("SELECT last_insert_rowid()");
  }
  return track;
}

void Timeline::thin(std::size_t tier) {
  std::int64_t width = first_width_ms;
  for (std::size_t i = 0; i < tier; ++i) width *= width_factor;
  const std::int64_t excess =
      tier_sizes_[tier] - capacity_.points_per_tier + capacity_.points_per_tier / freed_fraction;
  const std::int64_t cutoff =
      database_->number("SELECT t_ms FROM point WHERE tier = ? ORDER BY t_ms LIMIT 1 OFFSET ?", tier, excess);
  tier_sizes_[tier + 1] += database_->change(
      "INSERT OR REPLACE INTO point SELECT tier + 1, min(t_ms), track, sum(samples), min(low), max(high), "
      "min(limit_bytes),"
      " max(step), max(phase), max(source) FROM point WHERE tier = ? AND t_ms < ? GROUP BY track, t_ms / ?",
      tier, cutoff, width);
  tier_sizes_[tier] -= database_->change("DELETE FROM point WHERE tier = ? AND t_ms < ?", tier, cutoff);
}

void Timeline::drop_brief_tracks(Seconds now) {
  std::vector<decltype(tracks_)::iterator> ended;
  for (auto track = tracks_.begin(); track != tracks_.end(); ++track) {
    // Only a process's series has a slash in its name, as in `gpu0/1234`.
    const auto& [subject, metric] = track->first;
    const bool of_a_process = metric == process_metric || subject.find('/') != std::string::npos;
    if (of_a_process && now - track->second.latest > track_timeout) ended.push_back(track);
  }
  if (ended.empty()) return;
  std::ranges::sort(ended, {}, [](const auto& track) { return std::pair(track->second.points, track->second.id); });
  ended.resize(std::min(ended.size(), tracks_.size() - capacity_.tracks + capacity_.tracks / freed_fraction));
  auto drop = database_->query("DELETE FROM track WHERE id = ?");
  for (const auto& track : ended) {
    drop.with(track->second.id).step();
    tracks_.erase(track);
  }
  database_->execute("DELETE FROM point WHERE track NOT IN (SELECT id FROM track)");
  count_points();
}

void Timeline::count_points() {
  tier_sizes_.clear();
  while (tier_sizes_.size() < tier_count) {
    tier_sizes_.push_back(database_->number("SELECT count(*) FROM point WHERE tier = ?", tier_sizes_.size()));
  }
}

}  // namespace oomcast::store
