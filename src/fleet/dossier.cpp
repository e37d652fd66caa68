#include "fleet/dossier.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "fleet/naming.hpp"

namespace oomcast::fleet {
namespace {

/// Growth has changed its shape if its rate is off by this factor from what it was at half its age.
constexpr double changed_rate_factor = 1.5;
constexpr double age_between_rates = 1.2;

void add_finding(const Finding& finding, const Dossier::BuildIdOf& build_id_of, Signature& signature) {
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

Shape Dossier::Course::follow(Seconds now, BytesPerSecond rate) {
  const Seconds age = now - began;
  if (rates.empty() || age > age_between_rates * rates.rbegin()->first) rates[age] = rate;
  rates.erase(rates.begin(), rates.lower_bound(age / 2));
  const BytesPerSecond before = rates.empty() ? rate : rates.begin()->second;
  if (rate > changed_rate_factor * before) return Shape::accelerating;
  return before > changed_rate_factor * rate ? Shape::slowing : Shape::steady;
}

void Dossier::inherit(const std::vector<SignedLeak>& leaks) {
  for (const SignedLeak& leak : leaks) {
    if (leak.rate <= BytesPerSecond()) continue;
    std::erase_if(entries_, [&](const Entry& entry) { return entry.leak.resource == leak.resource; });
    entries_.push_back({leak, true});
  }
}

void Dossier::review(Seconds now, const JobIdentity& identity, const Report& report, const BuildIdOf& build_id_of) {
  note_kills(report.events);
  leads_.clear();
  for (const Resource& resource : report.resources) {
    const auto& [series, forecast] = std::tie(resource.series, resource.forecast);
    if (!series.part_of.empty()) continue;
    if (resource.level() == Level::resolved) take_back(series.name);
    if (forecast.verdict != Verdict::leak || !forecast.growth) {
      if (resource.level() == Level::resolved) courses_.erase(series.name);
      continue;
    }
    Course& course = courses_.try_emplace(series.name, Course{now - forecast.lasted}).first->second;
    SignedLeak lead{series.name,
                    {.kind = series.kind, .shape = course.follow(now, *forecast.growth), .program = identity.program},
                    *forecast.growth};
    const auto finding =
        std::ranges::find(report.findings, series.kind == Kind::host ? host_resource : series.name, &Finding::resource);
    if (finding != report.findings.end()) add_finding(*finding, build_id_of, lead.signature);
    if (resource.level() >= Level::warning && forecast.convincing && !forecast.company.is_decisive) confirm(lead);
    leads_.push_back(std::move(lead));
  }
  if (!wants_ranks()) ranks_ = {};
}

/// Memory falls when a worker is killed, which proves the leak and does not undo it.
void Dossier::note_kills(const std::vector<Event>& events) {
  for (; events_seen_ < events.size(); ++events_seen_) {
    if (!events[events_seen_].is_fatal_oom()) continue;
    for (Entry& entry : entries_) entry.is_final = entry.is_final || entry.leak.rate > BytesPerSecond();
  }
}

void Dossier::confirm(const SignedLeak& lead) {
  const auto is_of_resource = [&](const Entry& entry) { return entry.leak.resource == lead.resource; };
  auto same = std::ranges::find_if(entries_, [&](const Entry& entry) {
    Signature reshaped = entry.leak.signature;
    reshaped.shape = lead.signature.shape;
    return is_of_resource(entry) && reshaped == lead.signature;
  });
  if (same == entries_.end()) {
    const bool stands = std::ranges::any_of(entries_, [&](const Entry& entry) {
      return is_of_resource(entry) && !entry.is_final && entry.leak.rate > BytesPerSecond();
    });
    const bool says_less = stands && lead.signature.cause == Cause::unattributed;
    if (says_less || std::cmp_greater_equal(std::ranges::count_if(entries_, is_of_resource), most_for_resource)) return;
    same = entries_.insert(same, {lead});
  }
  take_back(lead.resource);
  same->leak.rate = lead.rate;
}

void Dossier::take_back(const std::string& resource) {
  for (Entry& entry : entries_) {
    if (entry.leak.resource == resource && !entry.is_final) entry.leak.rate = {};
  }
}

std::vector<SignedLeak> Dossier::confirmed() const {
  std::vector<SignedLeak> leaks(entries_.size());
  std::ranges::transform(entries_, leaks.begin(), &Entry::leak);
  return leaks;
}

Company Dossier::company_of(const SignedLeak& lead, const JobIdentity& identity, const Knowledge& knowledge) const {
  Company company{.seen_in = knowledge.seen_in(identity, lead), .steady_peers = knowledge.steady_peers(identity, lead)};
  if (const auto odd = lead.resource == host_resource ? ranks_.odd_one(lead.rate) : std::nullopt) {
    company.odd_rank = odd->rank;
    company.steady_peers = odd->steady_peers;
  }
  return company;
}

}  // namespace oomcast::fleet
