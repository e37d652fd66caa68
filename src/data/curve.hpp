// A figure over time, in bounded memory, for drawing.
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

#include "base/units.hpp"
#include "data/series.hpp"

namespace oomcast {

/// Neighbouring samples, reduced to their envelope.
struct CurvePoint {
  Seconds time{};  ///< Of the highest sample, and of the latest of those.
  Bytes low;
  Bytes high;
  Bytes limit;             ///< At the last sample; zero if unknown.
  std::int64_t step = -1;  ///< At the highest sample; negative if steps are not counted.

  void absorb(const CurvePoint& later);
};

/// Keeps each sample until it is full. From then on, time is cut into slots of one width, which doubles whenever they
/// are too many, and each slot keeps its lowest and its highest value. So no sample is above the curve, and every
/// `high` is a real sample at its real time.
class Curve {
 public:
  explicit Curve(std::size_t capacity) : capacity_(std::max<std::size_t>(capacity, least_capacity)) {}

  /// A sample that is older than the last is merged into the last.
  void add(const CurvePoint& sample);

  /// The same curve in no more than so many stretches.
  [[nodiscard]] Curve thinned(std::size_t capacity) const;

  /// Oldest first.
  [[nodiscard]] std::span<const CurvePoint> points() const { return points_; }

  /// These three are for a curve that has had a sample.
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
  Seconds width_{};  ///< Zero until it has been full.
  Bytes peak_;
};

/// The highest value in each of `count` equal parts of the curve's time. A part without a stretch repeats the one
/// before it. Empty if the curve is.
std::vector<Bytes> highs_of(const Curve& curve, std::size_t count);

/// The slope of the troughs between two times, as the median over pairs of them, so that spikes and a single step count
/// for little. Empty if there are too few stretches.
std::optional<BytesPerSecond> slope_of(const Curve& curve, Seconds from, Seconds until);

/// That of the curve's second half, which leaves out the start-up.
inline std::optional<BytesPerSecond> late_slope_of(const Curve& curve) {
  const Seconds end = curve.last_sample().time;
  return slope_of(curve, (curve.start() + end) / 2, end);
}

// The curves of one job: what charts are drawn from.

struct ProcessCurve {
  ProcessUsage last;
  Curve curve;
};

/// A phase lasts until the next begins. The time in no phase has an empty name.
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
  bool lacks_processes = false;  ///< The job has had more than are kept.
};

/// Gathers curves in bounded memory. Any thread may call it, and none holds it for longer than a copy takes.
class CurveStore {
 public:
  /// In stretches for each curve, and in changes of phase.
  struct Detail {
    std::size_t whole = 4096;
    std::size_t part = 512;  ///< One process on a GPU, or one kind of memory.
    std::size_t process = 256;
    std::size_t phases = 2048;
  };

  /// For an agent, which may have thousands of jobs.
  static constexpr Detail compact{.whole = 128, .part = 32, .process = 16, .phases = 0};

  /// Beyond this many, a newcomer takes the place of one that has ended or has stayed far smaller.
  static constexpr std::size_t most_processes = 64;

  explicit CurveStore(const Detail& detail) : detail_(detail) {}

  void add(const Reading& reading);
  /// These two take a stretch, since a recording gives one.
  void add(const Gauge& gauge, const CurvePoint& stretch);
  void add(const ProcessUsage& process, const CurvePoint& stretch);

  void forget(const SeriesId& series);

  [[nodiscard]] Curves curves() const;
  [[nodiscard]] std::optional<Curve> curve_of(const SeriesId& series) const;

 private:
  bool make_room_for(const CurvePoint& newcomer);
  void note_phase(Seconds time, const std::string& name);

  Detail detail_;
  mutable std::mutex mutex_;
  Curves curves_;
};

}  // namespace oomcast
