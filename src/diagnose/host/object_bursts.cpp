#include "diagnose/host/object_bursts.hpp"

#include <utility>

namespace oomcast::diagnose {

void ObjectBursts::review(Seconds now, const std::optional<Growth>& growth) {
  if (clock_.review(now, growth)) previous_ = std::exchange(latest_, {});
}

void ObjectBursts::add(Seconds time, std::vector<Ledger::Amount> objects) {
  if (!is_on()) return;
  latest_.last = time;
  latest_.ledger.add(time, std::move(objects));
}

std::optional<Window> ObjectBursts::window(const Growth& growth) const {
  std::optional<Window> longest;
  for (const Spell* spell : {&previous_, &latest_}) {
    if (spell->last < growth.until - growth.lasted) continue;
    auto window = spell->ledger.window(Seconds::min(), growth.until);
    if (window && (!longest || window->span() > longest->span())) longest = std::move(window);
  }
  return longest;
}

}  // namespace oomcast::diagnose
