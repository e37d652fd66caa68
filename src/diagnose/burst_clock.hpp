#pragma once

#include <optional>

#include "data/forecast.hpp"

namespace oomcast::diagnose {

/// Decides when a closer look is taken that slows the job: in spells, a tenth of the time at most, and only while
/// there is growth to explain.
class BurstClock {
 public:
  /// Returns true if a spell begins.
  bool review(Seconds now, const std::optional<Growth>& growth);

  [[nodiscard]] bool is_on() const { return ends_.has_value(); }

 private:
  std::optional<Seconds> ends_;
  Seconds rests_until_{};
  Seconds last_growth_{};
};

}  // namespace oomcast::diagnose
