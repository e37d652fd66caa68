// Usage over time, in bounded memory, for charts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/masker/masker.hpp"
#include "base/units.hpp"
#include "data/series.hpp"

namespace oomcast {

/// Neighbouring samples, reduced to their envelope.
struct CurvePoint {
  Seconds time{};  ///< The time of the highest sample. Of equal ones, the latest counts.
  Bytes low;
  Bytes high;
  Bytes limit;             ///< At the last sample; zero if unknown.
  std::int64_t step = -1;  ///< At the highest sample; negative if steps are not counted.

  void absorb(const CurvePoint& later);
};

/// One of several equal periods of a curve.
struct CurvePart {
  std::size_t index = 0;
  Seconds end{};
  Bytes low;
  Seconds time_of_low{};
  Bytes high;
};

/// Keeps every sample until it is full. After that, time is cut into slots of equal width, and each slot keeps its
/// lowest and its highest value. The width doubles whenever there are too many slots. So no sample is above the curve,
/// and every `high` is a real sample at its real time.
class Curve {
 public:
  explicit Curve(std::size_t capacity) : capacity_(std::max<std::size_t>(capacity, least_capacity)) {}

  /// A sample that is older than the last is merged into the last.
  void add(const CurvePoint& sample);

  /// The same curve with at most `capacity` points.
  [[nodiscard]] Curve thinned(std::size_t capacity) const;

  /// Oldest first.
  [[nodiscard]] std::span<const CurvePoint> points() const { return points_; }

  /// Cuts the time from `from` to `until` into `count` equal parts, and returns the parts that contain a point.
  [[nodiscard]] std::vector<CurvePart> parts(Seconds from, Seconds until, std::size_t count) const;

  /// The first point at which the job had taken a step.
  [[nodiscard]] std::optional<CurvePoint> first_step() const;

  /// The functions below need at least one sample.
  [[nodiscard]] const CurvePoint& last_sample() const { return last_; }
  [[nodiscard]] Seconds start() const { return start_; }
  [[nodiscard]] Bytes peak() const { return peak_; }

 private:
  static constexpr std::size_t least_capacity = 2;

  [[nodiscard]] bool share_slot(const CurvePoint& earlier, const CurvePoint& later) const;
  void fit();

  std::size_t capacity_;
  std::vector<CurvePoint> points_;
  CurvePoint last_;
  Seconds start_{};
  Seconds width_{};  ///< Zero until the curve has been full.
  Bytes peak_;
};

/// The highest value in each of `count` equal parts of the curve's time. A part without a point repeats the part before
/// it. An empty curve gives an empty result.
std::vector<Bytes> highs_of(const Curve& curve, std::size_t count);

/// The median slope of the troughs between two times, on which spikes and a single step have little effect. Empty if
/// there are too few points.
std::optional<BytesPerSecond> slope_of(const Curve& curve, Seconds from, Seconds until);

/// The slope of the curve's second half. Growth before the job's first step is loading, so it is left out, unless the
/// points after that step are too few for a slope.
std::optional<BytesPerSecond> late_slope_of(const Curve& curve);

struct ProcessCurve {
  ProcessUsage last;
  Curve curve;
};

/// A phase lasts until the next one begins. Time outside any phase has an empty name.
struct PhaseChange {
  Seconds time{};
  std::string name;
};

struct Curves {
  std::map<SeriesId, Curve> series;
  /// The gauges that divide memory by its kind, by subject and name.
  std::map<std::pair<SeriesId, std::string>, Curve> kinds;
  std::map<std::pair<int, std::uint64_t>, ProcessCurve> processes;  ///< By pid and start.
  std::vector<PhaseChange> phases;
  bool lacks_processes = false;  ///< The job has had more processes than are kept.
};

/// Collects the curves of one job in bounded memory. Any thread may call it, and its lock is held only as long as a
/// copy takes.
class CurveStore {
 public:
  /// The number of points kept for each kind of curve, and the number of phase changes.
  struct Detail {
    std::size_t whole = 4096;
    std::size_t part = 512;  ///< One process on a GPU, or one kind of memory.
    std::size_t process = 256;
    std::size_t phases = 2048;
  };

  /// For an agent, which may have thousands of jobs.
  static constexpr Detail compact{.whole = 128, .part = 32, .process = 16, .phases = 0};

  /// Beyond this many processes, a new one replaces one that has ended or has stayed much smaller.
  static constexpr std::size_t most_processes = 64;

  explicit CurveStore(const Detail& detail) : detail_(detail) {}

  void add(const Reading& reading);
  /// Gauges and processes take a point, and not a single sample, because a recording stores merged points.
  void add(const Gauge& gauge, const CurvePoint& point);
  void add(const ProcessUsage& process, const CurvePoint& point);

  void forget(const SeriesId& series);

  /// Masks the names of the phases and the processes.
  void mask(const Masker& secrets);

  [[nodiscard]] Curves curves() const;
  [[nodiscard]] std::optional<Curve> curve_of(const SeriesId& series) const;

  /// The time from a series' first sample to its last, without the cost of a copy. Zero for an unknown series.
  [[nodiscard]] Seconds length_of(const SeriesId& series) const;

 private:
  bool make_room_for(const CurvePoint& first_point);
  void note_phase(Seconds time, const std::string& name);

  Detail detail_;
  mutable std::mutex mutex_;
  Curves curves_;
};

}  // namespace oomcast
