#include "analyzer/cause_policy.hpp"

#include <algorithm>
#include <utility>

namespace oomcast::analyzer {
namespace {

/// Under an `info` alert, growth must be this old for its cause to be told.
constexpr Seconds age_for_info = 10min;

/// A new cause waits for this share of the growth's age after the last, so that two close ones do not take turns.
constexpr double quiet_share = 0.25;

/// The cause that was told must have fallen this far behind the first.
constexpr double outrun_share = 0.5;

}  // namespace

bool CausePolicy::goes_with(const SeriesId& series, const Alert& alert) {
  const Level before = std::exchange(levels_[series], alert.level);
  if (alert.level == Level::resolved) told_.reset();
  return alert.level >= Level::warning && alert.level > before;
}

void CausePolicy::note_told(Seconds time, const std::vector<Finding>& findings) {
  told_ = findings.empty() ? std::nullopt : std::optional(findings.front());
  told_at_ = time;
}

bool CausePolicy::is_news(const Growth& growth, const std::vector<Finding>& findings) {
  Level level = Level::resolved;
  for (const auto& [series, each] : levels_) level = std::max(level, each);
  if (findings.empty() || level < (growth.lasted < age_for_info ? Level::warning : Level::info)) return false;
  if (told_) {
    const bool still_stands = std::ranges::any_of(findings, [&](const Finding& finding) {
      return finding.cause == told_->cause && finding.place == told_->place && (told_->holder || !finding.holder) &&
             finding.share > outrun_share * findings.front().share;
    });
    if (still_stands || growth.until - told_at_ < quiet_share * growth.lasted) return false;
  }
  note_told(growth.until, findings);
  return true;
}

}  // namespace oomcast::analyzer
