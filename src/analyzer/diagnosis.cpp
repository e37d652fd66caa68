#include "analyzer/diagnosis.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "diagnose/advice_rules.hpp"
#include "diagnose/frames.hpp"

namespace oomcast::analyzer {
namespace {

/// Findings are worked out again when the growth has aged by this share, within the two bounds below.
constexpr double refresh_share = 0.1;
constexpr Seconds shortest_refresh_period = 500ms;
constexpr Seconds longest_refresh_period = 10s;

/// A new cause is shown no sooner than this share of the growth's age after the previous one. Otherwise two causes of
/// nearly the same size would be printed in turn.
constexpr double quiet_share = 0.25;

/// A new cause is shown only once the previous one has fallen below this share of it.
constexpr double overtaken_share = 0.5;

}  // namespace

std::optional<Growth> growth_of(const SeriesId& resource, std::span<const Leak> leaks) {
  const Leak* best = nullptr;
  // Among the host's series, the job's own memory is preferred, and then /dev/shm.
  const auto rank = [&](const Leak& leak) { return std::pair(leak.series.id == resource, leak.series.id.type); };
  for (const Leak& leak : leaks) {
    if (leak.series.id.explained_by() == resource && (best == nullptr || rank(leak) > rank(*best))) best = &leak;
  }
  return best != nullptr ? std::optional(best->growth) : std::nullopt;
}

Diagnosis::Diagnosis() : host_(catalog_, [this](std::span<Frame* const> frames) { add_symbols(frames); }) {}

void Diagnosis::observe(const Tick& tick) {
  catalog_.append(tick.new_sites);
  for (const Frame& frame : tick.symbols) symbols_[{frame.module, frame.offset}] = frame;
  for (const auto& [pid, rank] : tick.ranks) ranks_[pid] = rank;
  if (tick.hooks) {
    has_hooks_ = true;
    for (const HookReport& report : tick.hooks->reports) {
      gpu_.observe(report);
      holders_.observe(report);
    }
    phases_.observe(tick.time, tick.hooks->states);
  }
  // The agent has no hooks, and without them the cause of a GPU's growth cannot be found.
  if (has_hooks_) gpu_.observe(tick);
  if (!tick.evidence) return;
  host_.observe(*tick.evidence, tick.processes);
  add_up_imports(*tick.evidence);
}

void Diagnosis::add_up_imports(const HostEvidence& evidence) {
  imported_ = Bytes();
  for (const auto& [id, usage] : evidence.sites) {
    const Site& site = catalog_.sites[id];
    if (id >= is_import_.size()) is_import_.resize(id + 1);
    auto& known = is_import_[id];
    // A library's own mappings are mostly untouched, and small objects are counted in their arenas.
    const bool is_resident = site.origin <= Origin::grown || site.origin == Origin::arena;
    if (known ? *known : known.emplace(is_resident && diagnose::is_import(site, catalog_))) imported_ += usage.live;
  }
}

void Diagnosis::review(Seconds now, std::span<const Leak> leaks, bool needs_findings, Requests& requests) {
  traced_pids_ = gpu_.review(now, leaks);
  const bool is_due = leaks.empty() || now >= next_refresh_;
  if (is_due) host_.review(now, growth_of(host_memory, leaks));
  if (is_due || needs_findings) refresh(leaks, requests);
  if (is_due && !leaks.empty()) {
    const Leak& youngest = *std::ranges::min_element(leaks, {}, [](const Leak& leak) { return leak.growth.lasted; });
    next_refresh_ =
        now + std::clamp(refresh_share * youngest.growth.lasted, shortest_refresh_period, longest_refresh_period);
  }
  requests.small_objects = host_.wants_objects();
  requests.censuses = holders_.review(now, findings_);
}

void Diagnosis::refresh(std::span<const Leak> leaks, Requests& requests) {
  findings_ = has_hooks_ ? gpu_.explain(leaks) : std::vector<Finding>();
  if (const auto growth = growth_of(host_memory, leaks))
    std::ranges::move(host_.explain(*growth), std::back_inserter(findings_));
  for (Finding& finding : findings_) {
    if (const auto growth = growth_of(finding.resource, leaks)) phases_.name(finding, *growth);
    if (finding.resource != host_memory) finding.advice = diagnose::advice_for(finding, {});
  }
  holders_.name(findings_);
  std::ranges::stable_sort(findings_, std::greater(), &Finding::growth);
  std::ranges::move(std::exchange(unknown_symbols_, {}), std::back_inserter(requests.symbols));
  add_ranks(requests);
}

std::vector<Finding> Diagnosis::findings_of(const SeriesId& resource) const {
  std::vector<Finding> found;
  std::ranges::copy_if(findings_, std::back_inserter(found),
                       [&](const Finding& each) { return each.resource == resource; });
  return found;
}

void Diagnosis::add_symbols(std::span<Frame* const> frames) {
  for (Frame* const frame : frames) {
    if (!frame->is_native()) continue;
    const auto [known, is_new] = symbols_.try_emplace({frame->module, frame->offset}, *frame);
    if (is_new) unknown_symbols_.push_back(*frame);
    *frame = known->second;
  }
}

/// The ranks are remembered because the last findings are worked out after the job has ended, when /proc no longer
/// has its processes.
void Diagnosis::add_ranks(Requests& requests) {
  std::map<int, std::optional<int>> ranks;
  for (Finding& finding : findings_) {
    if (!finding.pid) continue;
    const auto [known, is_new] = ranks_.try_emplace(*finding.pid);
    if (is_new) requests.ranks.push_back(*finding.pid);
    finding.rank = ranks[*finding.pid] = known->second;
  }
  if (!ranks.empty()) ranks_ = std::move(ranks);
}

bool CausePolicy::shows_with_alert(const SeriesId& series, const Alert& alert) {
  const Level level = alert.reason == Reason::neighbour ? Level::resolved : alert.level;
  const Level before = std::exchange(levels_[series], level);
  if (level == Level::resolved) shown_.reset();
  return level >= Level::warning && level > before;
}

void CausePolicy::note_shown(Seconds time, const std::vector<Finding>& findings) {
  shown_ = findings.empty() ? std::nullopt : std::optional(findings.front());
  shown_at_ = time;
}

bool CausePolicy::shows_without_alert(const Growth& growth, const std::vector<Finding>& findings) {
  Level level = Level::resolved;
  for (const auto& [series, each] : levels_) level = std::max(level, each);
  if (findings.empty() || level == Level::resolved) return false;
  if (shown_) {
    const bool is_still_valid = std::ranges::any_of(findings, [&](const Finding& finding) {
      return finding.cause == shown_->cause && finding.place == shown_->place && (shown_->holder || !finding.holder) &&
             finding.share > overtaken_share * findings.front().share;
    });
    if (is_still_valid || growth.until - shown_at_ < quiet_share * growth.lasted) return false;
  }
  note_shown(growth.until, findings);
  return true;
}

}  // namespace oomcast::analyzer
