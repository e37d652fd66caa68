#include "diagnose/object_spells.hpp"

#include <algorithm>
#include <utility>

namespace oomcast::diagnose {
namespace {

/// Objects that outlive a spell look as if they stayed for good, so spells lengthen with the growth's age.
constexpr Seconds shortest_spell = 2min;
constexpr double share_of_age = 0.25;

/// From the start of one spell to the next, in lengths of the first.
constexpr double spell_cycle = 10;

/// A spell ends early, and earns no rest, when there has been no growth for this long.
constexpr Seconds spell_patience = 15s;

}  // namespace

void ObjectSpells::review(Seconds now, const std::optional<Growth>& growth) {
  if (growth) last_growth_ = now;
  if (ends_ && now - last_growth_ > spell_patience) {
    ends_.reset();
    rests_until_ = now;
  }
  if (ends_ && now >= *ends_) ends_.reset();
  if (ends_ || !growth || now < rests_until_) return;
  const Seconds length = std::max(shortest_spell, share_of_age * growth->lasted);
  previous_ = std::exchange(latest_, {});
  ends_ = now + length;
  rests_until_ = now + spell_cycle * length;
}

void ObjectSpells::add(Seconds time, std::vector<Ledger::Amount> objects) {
  if (!is_on()) return;
  latest_.last = time;
  latest_.ledger.add(time, std::move(objects));
}

std::optional<Window> ObjectSpells::window(const Growth& growth) const {
  std::optional<Window> longest;
  for (const Spell* spell : {&previous_, &latest_}) {
    if (spell->last < growth.until - growth.lasted) continue;
    auto window = spell->ledger.window(Seconds::min(), growth.until);
    if (window && (!longest || window->span() > longest->span())) longest = std::move(window);
  }
  return longest;
}

}  // namespace oomcast::diagnose
