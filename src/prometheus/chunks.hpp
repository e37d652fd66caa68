#pragma once

#include <functional>

#include "prometheus/client.hpp"

namespace oomcast::prometheus {

/// Walks through time in ranges that are small enough for the server, and for our own memory.
class Chunks {
 public:
  /// Prometheus refuses more than 11,000 points for a series.
  static constexpr std::int64_t most_points = 10'000;
  static constexpr std::int64_t usual_samples = 500'000;

  /// Fetches a range, and returns the most series that any one query gave.
  using Fetch = std::function<std::size_t(const Range&)>;

  /// The times are multiples of `step`, so that replicas and restarts see the same samples.
  Chunks(Moment from, Seconds step);

  /// The first time that is yet to be fetched.
  [[nodiscard]] Moment next() const { return Moment(static_cast<double>(next_) * step_); }

  /// Leaves out what is before `time`.
  void skip_to(Moment time);

  /// Has the next chunk fetched, and returns true, unless all is fetched up to `until`. If `fetch` throws, the same
  /// times come again; if it is for their number, they do so at once, in smaller chunks.
  bool advance(Moment until, const Fetch& fetch);

 private:
  Seconds step_;
  std::int64_t next_ = 0;
  std::int64_t points_ = 1;
  std::int64_t ceiling_ = most_points;
};

}  // namespace oomcast::prometheus
