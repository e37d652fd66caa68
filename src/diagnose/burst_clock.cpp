#include "diagnose/burst_clock.hpp"

#include <algorithm>

namespace oomcast::diagnose {
namespace {

/// What outlives a spell looks as if it stayed for good, so spells lengthen with the growth's age.
constexpr Seconds shortest_spell = 2min;
constexpr double share_of_age = 0.25;

/// From the start of one spell to the next, in lengths of the first.
constexpr double spell_cycle = 10;

/// A spell ends early, and earns no rest, when there has been no growth for this long.
constexpr Seconds spell_timeout = 15s;

}  // namespace

bool BurstClock::review(Seconds now, const std::optional<Growth>& growth) {
  if (growth) last_growth_ = now;
  if (ends_ && now - last_growth_ > spell_timeout) {
    ends_.reset();
    rests_until_ = now;
  }
  if (ends_ && now >= *ends_) ends_.reset();
  if (ends_ || !growth || now < rests_until_) return false;
  const Seconds length = std::max(shortest_spell, share_of_age * growth->lasted);
  ends_ = now + length;
  rests_until_ = now + spell_cycle * length;
  return true;
}

}  // namespace oomcast::diagnose
