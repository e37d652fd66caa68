#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "data/bound.hpp"
#include "data/forecast.hpp"

namespace oomcast::forecast {

/// Identifies a loop or a buffer in the job's code, across all the times that it runs or is made.
using BoundId = std::pair<std::string, std::int64_t>;

/// How much more a series will grow, according to one bound.
struct Estimate {
  Ceiling ceiling;  ///< Without `fits`.
  BoundId bound;
  Bytes least;  ///< The lowest ceiling that the surveys allow, since they count only whole items.
  Seconds end{};
  std::size_t surveys = 0;  ///< The number of surveys that it rests on.
};

/// The growth of a series at one sample.
struct PresentGrowth {
  Kind kind = Kind::host;
  Seconds now{};
  Bytes used;
  BytesPerSecond rate;
  Seconds lasted{};
  std::optional<Bytes> limit;

  [[nodiscard]] bool has_room_for(const Estimate& estimate) const { return !limit || estimate.ceiling.usage < *limit; }
};

/// Follows the progress of a job's loops and buffers from survey to survey.
class BoundHistory {
 public:
  /// `step` is the job's training step at that time.
  void add(const Survey& survey, std::optional<std::int64_t> step);

  /// Forgets the bounds that were last seen before `time`, since their process may have ended.
  void forget_before(Seconds time);

  /// The estimate from the buffers that account for the growth, or else from the longest loop that has run through it.
  /// The bounds in `excluded` are not used.
  [[nodiscard]] std::optional<Estimate> estimate(const PresentGrowth& growth,
                                                 const std::map<BoundId, Bytes>& excluded) const;

  /// Whether the latest surveys list this bound.
  [[nodiscard]] bool contains(const BoundId& bound) const;

 private:
  struct Position {
    Seconds time{};
    std::int64_t done = 0;
    std::optional<std::int64_t> step;
  };

  struct Progress {
    Bound bound;
    std::vector<Position> positions;  ///< The latest few, oldest first.

    [[nodiscard]] BoundId id() const { return {bound.name, bound.number}; }
    [[nodiscard]] double advance() const { return static_cast<double>(bound.done - positions.front().done); }
    [[nodiscard]] double remaining() const { return static_cast<double>(bound.total - bound.done); }
    [[nodiscard]] Seconds span() const { return positions.back().time - positions.front().time; }
  };

  static std::optional<Estimate> by_buffers(const std::vector<const Progress*>& buffers, const PresentGrowth& growth);
  static std::optional<Estimate> by_loop(const Progress& loop, const PresentGrowth& growth);

  std::map<std::pair<int, std::int64_t>, Progress> progress_;  ///< By pid and identity.
};

}  // namespace oomcast::forecast
