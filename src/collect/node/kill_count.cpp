#include "collect/node/kill_count.hpp"

#include <algorithm>
#include <utility>

namespace oomcast::collect {
namespace {

constexpr std::size_t most_counted_groups = 16;
/// Longer than any victim takes to die.
constexpr Seconds claim_period = 30s;

std::optional<double> kills_on_machine(const SystemFiles& files) {
  return field(files.read("/proc/vmstat").value_or(""), "oom_kill");
}

}  // namespace

void KillCount::include(const Cgroup& cgroup) {
  const auto is_it = [&](const Counted& each) { return each.cgroup.folder() == cgroup.folder(); };
  const auto kills = std::ranges::none_of(groups_, is_it) ? cgroup.own_oom_kills() : std::nullopt;
  if (!kills) return;
  if (groups_.size() == most_counted_groups) groups_.erase(groups_.begin());
  groups_.push_back({cgroup, *kills});
}

double KillCount::update(bool was_nearly_full) {
  const auto machine = kills_on_machine(files_);
  const auto before = std::exchange(machine_, machine);
  const bool has_machine_risen = before && machine > before;
  if (groups_.empty()) return total_ += has_machine_risen ? 1 : 0;

  double risen = 0;
  const auto gone = std::erase_if(groups_, [&](Counted& each) {
    const auto kills = each.cgroup.own_oom_kills();
    if (kills) risen += *kills - std::exchange(each.kills, *kills);
    return !kills;
  });
  return total_ += gone > 0 && was_nearly_full && has_machine_risen ? std::max(risen, 1.0) : risen;
}

void KillClaims::update(Seconds now, const SystemFiles& files) {
  const auto before = std::exchange(count_, kills_on_machine(files));
  if (!before || !count_ || *count_ <= *before) return;
  if (now - std::exchange(risen_at_, now) > claim_period) unclaimed_ = 0;
  unclaimed_ += *count_ - *before;
}

bool KillClaims::claim() {
  if (unclaimed_ <= 0) return !count_;
  --unclaimed_;
  return true;
}

}  // namespace oomcast::collect
