#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "data/curve.hpp"
#include "data/series.hpp"
#include "store/recording/sqlite.hpp"

namespace oomcast::store {

/// One value of one track: a series' sample, a gauge, or a process's memory.
struct TrackPoint {
  std::string subject;
  std::string metric;
  Seconds time{};
  double low = 0;
  double high = 0;
  std::optional<Bytes> limit;
  std::optional<std::int64_t> step;
  std::optional<std::string> phase;
  std::optional<Source> source;
};

TrackPoint point_of(const Reading& reading);
TrackPoint point_of(const Gauge& gauge, Seconds time);
TrackPoint point_of(const ProcessUsage& process, const CurvePoint& range);

/// The process that a track's subject names, without its usage.
std::optional<ProcessUsage> process_named(std::string_view subject);

/// The `track` and `point` tables, kept to a bounded size.
///
/// Points enter tier 0. When a tier is full, its oldest points are merged into the next one, whose points each cover
/// a longer period and keep its lowest and highest value. The file thus grows with the logarithm of the run's length,
/// and no peak or trough is lost.
class Timeline {
 public:
  struct Capacity {
    std::int64_t points_per_tier = 200'000;
    std::size_t tracks = 5'000;  ///< Beyond this, the tracks of the shortest-lived processes are dropped.
  };

  /// Reads what the tables hold. After a rollback, make a new `Timeline`.
  Timeline(Database& database, Capacity capacity);

  void add(std::span<const TrackPoint> points);

 private:
  struct TrackState {
    std::int64_t id = 0;
    std::int64_t points = 0;
    Seconds latest{};
  };

  TrackState& track_of(const TrackPoint& point);
  void thin(std::size_t tier);
  void drop_brief_tracks(Seconds now);
  void count_points();

  Database* database_;
  Capacity capacity_;
  std::map<std::pair<std::string, std::string>, TrackState> tracks_;
  std::vector<std::int64_t> tier_sizes_;
};

}  // namespace oomcast::store
