#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/units.hpp"

namespace oomcast::logs {

/// Turns the stamps of a log into times that never go back. A stamp that does is a row slightly out of order, a clock
/// that was set back, or the start of another run.
class RunClock {
 public:
  struct Tick {
    Seconds time;
    bool went_back = false;  ///< And was counted on from there.
    bool opens_run = false;
  };

  /// Dates count from the first, and times that are already counted from a start stay as they are.
  Tick tick(std::size_t series, Seconds stamp);

  /// Leaves even large numbers as they are.
  void keep_stamps() { keeps_stamps_ = true; }

  /// Begins a run whatever the stamps say. Returns false if this one has had no sample.
  bool restart();

 private:
  struct Hand {
    Seconds first;
    Seconds latest;
    Seconds now;  ///< What the last stamp said, which may be before `latest`.
    Seconds set_back{};
    std::int64_t samples = 0;
  };

  Hand& advance(std::size_t series, Seconds stamp);

  std::vector<Hand> hands_;  ///< By series, since a file may give one series whole before the next.
  std::optional<Seconds> origin_;
  bool keeps_stamps_ = false;
};

}  // namespace oomcast::logs
