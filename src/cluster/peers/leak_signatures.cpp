#include "cluster/peers/leak_signatures.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "cluster/peers/job_identity.hpp"

namespace oomcast::cluster {
namespace {

/// The slope of fewer samples is mostly noise.
constexpr std::size_t least_rank_points = 8;
constexpr std::size_t most_rank_points = 48;
/// Growth has changed its shape if its rate is off by this factor from what it was at half its age.
constexpr double changed_rate_factor = 1.5;
/// A rate is kept each time the age grows by this factor, so only a few are ever held.
constexpr double age_between_rates = 1.2;

void add_finding(const Finding& finding, const LeakSignatures::BuildIdOf& build_id_of, LeakSignature& signature) {
  signature.cause = finding.cause;
  signature.library = finding.library;
  if (finding.stacks.empty()) return;
  const std::vector<Frame>& frames = finding.stacks.front().frames;
  signature.stack = stack_digest(frames);
  const auto in_library = std::ranges::find_if(
      frames, [&](const Frame& frame) { return frame.is_native() && base_name(frame.module) == finding.library; });
  if (in_library != frames.end() && build_id_of) signature.build_id = build_id_of(in_library->module);
}

}  // namespace

void RankTrends::observe(Seconds time, const std::map<int, Bytes>& by_rank) {
  std::erase_if(curves_, [&](const auto& entry) { return !by_rank.contains(entry.first); });
  for (const auto& [rank, size] : by_rank)
    curves_.try_emplace(rank, most_rank_points).first->second.add({time, size, size});
}

std::optional<RankTrends::OddRank> RankTrends::odd_rank(BytesPerSecond growth) const {
  std::vector<int> ranks;
  std::vector<BytesPerSecond> rates;
  for (const auto& [rank, curve] : curves_) {
    const auto slope = slope_of(curve, curve.start(), curve.last_sample().time);
    if (!slope || curve.points().size() < least_rank_points) continue;
    ranks.push_back(rank);
    rates.push_back(*slope);
  }
  const auto fastest = std::ranges::max_element(rates);
  if (fastest == rates.end() || *fastest < growth / 2) return std::nullopt;
  const int rank = *(ranks.begin() + (fastest - rates.begin()));
  const BytesPerSecond rate = *fastest;
  rates.erase(fastest);
  const int steady = count_steady(rate, rates);
  return steady > 0 ? std::optional(OddRank{rank, steady}) : std::nullopt;
}

GrowthShape LeakSignatures::RateHistory::follow(Seconds now, BytesPerSecond rate) {
  const Seconds age = now - began;
  if (rates.empty() || age > age_between_rates * rates.rbegin()->first) rates[age] = rate;
  rates.erase(rates.begin(), rates.lower_bound(age / 2));
  const BytesPerSecond before = rates.empty() ? rate : rates.begin()->second;
  if (rate > changed_rate_factor * before) return GrowthShape::accelerating;
  return before > changed_rate_factor * rate ? GrowthShape::slowing : GrowthShape::steady;
}

void LeakSignatures::inherit(const std::vector<LeakRecord>& leaks) {
  for (const LeakRecord& leak : leaks) {
    if (leak.rate <= BytesPerSecond()) continue;
    std::erase_if(confirmed_, [&](const Confirmed& entry) { return entry.leak.resource == leak.resource; });
    confirmed_.push_back({leak, true});
  }
}

void LeakSignatures::review(Seconds now, const JobIdentity& identity, const Report& report,
                            const BuildIdOf& build_id_of) {
  note_kills(report.events);
  candidates_.clear();
  for (const Resource& resource : report.resources) {
    const auto& [series, forecast] = std::tie(resource.series, resource.forecast);
    if (series.id.is_part()) continue;
    if (resource.level() == Level::resolved) withdraw(series.id);
    if (forecast.verdict != Verdict::leak || !forecast.growth) {
      if (resource.level() == Level::resolved) histories_.erase(series.id);
      continue;
    }
    RateHistory& history = histories_.try_emplace(series.id, RateHistory{now - forecast.lasted}).first->second;
    LeakRecord candidate{
        series.id,
        {.kind = series.id.kind(), .shape = history.follow(now, *forecast.growth), .program = identity.program},
        *forecast.growth};
    const auto finding = std::ranges::find(report.findings, series.id.explained_by(), &Finding::resource);
    if (finding != report.findings.end()) add_finding(*finding, build_id_of, candidate.signature);
    if (resource.level() >= Level::warning && resource.neighbour_alert() == nullptr && forecast.convincing &&
        !forecast.peer_evidence.is_decisive)
      confirm(candidate);
    candidates_.push_back(std::move(candidate));
  }
  if (!wants_ranks()) ranks_ = {};
}

/// Memory falls when a worker is killed. That proves the leak, so its signature must not be withdrawn.
void LeakSignatures::note_kills(const std::vector<Event>& events) {
  for (; events_seen_ < events.size(); ++events_seen_) {
    if (!events[events_seen_].is_fatal_oom()) continue;
    for (Confirmed& entry : confirmed_) entry.is_final = entry.is_final || entry.leak.rate > BytesPerSecond();
  }
}

void LeakSignatures::confirm(const LeakRecord& candidate) {
  const auto is_of_resource = [&](const Confirmed& entry) { return entry.leak.resource == candidate.resource; };
  auto same = std::ranges::find_if(confirmed_, [&](const Confirmed& entry) {
    LeakSignature reshaped = entry.leak.signature;
    reshaped.shape = candidate.signature.shape;
    return is_of_resource(entry) && reshaped == candidate.signature;
  });
  if (same == confirmed_.end()) {
    const bool has_active = std::ranges::any_of(confirmed_, [&](const Confirmed& entry) {
      return is_of_resource(entry) && !entry.is_final && entry.leak.rate > BytesPerSecond();
    });
    const bool is_less_specific = has_active && candidate.signature.cause == Cause::unattributed;
    if (is_less_specific ||
        std::cmp_greater_equal(std::ranges::count_if(confirmed_, is_of_resource), most_for_resource))
      return;
    same = confirmed_.insert(same, {candidate});
  }
  withdraw(candidate.resource);
  same->leak.rate = candidate.rate;
}

void LeakSignatures::withdraw(const SeriesId& resource) {
  for (Confirmed& entry : confirmed_) {
    if (entry.leak.resource == resource && !entry.is_final) entry.leak.rate = {};
  }
}

std::vector<LeakRecord> LeakSignatures::confirmed() const {
  std::vector<LeakRecord> leaks(confirmed_.size());
  std::ranges::transform(confirmed_, leaks.begin(), &Confirmed::leak);
  return leaks;
}

PeerEvidence LeakSignatures::peer_evidence_for(const LeakRecord& candidate, const JobIdentity& identity,
                                               const PeerFacts& facts) const {
  PeerEvidence peer_evidence{.seen_in = facts.seen_in(identity, candidate),
                             .steady_peers = facts.steady_peers(identity, candidate)};
  if (const auto odd = candidate.resource == host_memory ? ranks_.odd_rank(candidate.rate) : std::nullopt) {
    peer_evidence.odd_rank = odd->rank;
    peer_evidence.steady_peers = odd->steady_peers;
  }
  return peer_evidence;
}

}  // namespace oomcast::cluster
