#include "cluster/peers/peer_facts.hpp"

#include <algorithm>

#include "cluster/peers/job_identity.hpp"

namespace oomcast::cluster {
namespace {

/// The same code leaks at a similar rate; batch sizes and machines vary it by this factor. Loading is far faster.
constexpr double same_rate_factor = 3;
/// A leak that speeds up was this much slower when it was young.
constexpr double young_rate_factor = 30;

/// Of two ranks that differ, either may be the odd one.
constexpr std::size_t least_peers = 2;
/// A peer is steady if it grows at less than this share of the leak's rate.
constexpr double steady_share_of_rate = 0.25;
/// If fewer of the peers are steady, the leak is probably in code that all ranks run.
constexpr double least_share_steady = 0.75;

bool agree(const std::string& one, const std::string& other) { return !one.empty() && one == other; }

bool is_same_leak(const LeakRecord& candidate, const LeakRecord& known) {
  const LeakSignature& ours = candidate.signature;
  const LeakSignature& theirs = known.signature;
  if (ours.kind != theirs.kind) return false;
  const bool have_stacks = !ours.stack.empty() && !theirs.stack.empty();
  const bool is_same_library =
      ours.cause == Cause::native_leak && theirs.cause == Cause::native_leak && agree(ours.build_id, theirs.build_id);
  if (!is_same_library && !(have_stacks ? ours.stack == theirs.stack : agree(ours.program, theirs.program)))
    return false;
  const double slowest = theirs.shape == GrowthShape::accelerating ? young_rate_factor : same_rate_factor;
  return candidate.rate <= same_rate_factor * known.rate && known.rate <= slowest * candidate.rate;
}

/// A sidecar is not a peer of the container that trains.
std::string peer_group_of(const JobIdentity& identity) {
  return job_key_of(identity) + "/" + (identity.name_space.empty() ? "" : identity.container);
}

std::string member_of(const JobIdentity& identity, const SeriesId& resource) {
  return identity.node + "/" + identity.id + "/" + resource.name();
}

}  // namespace

void PeerQuestions::add(const JobIdentity& identity, const LeakRecord& candidate) {
  const auto want = [](std::set<std::string>& values, const std::string& value) {
    if (!value.empty()) values.insert(value);
  };
  want(programs, candidate.signature.program);
  want(build_ids, candidate.signature.build_id);
  want(stacks, candidate.signature.stack);
  want(groups, identity.group);
  if (!identity.group.empty()) earliest_start = std::min(earliest_start.value_or(identity.started), identity.started);
}

void PeerFacts::add_leak(const JobIdentity& identity, const LeakRecord& leak, std::optional<Moment> ended) {
  if (leak.rate > BytesPerSecond()) known_leaks_.push_back({job_key_of(identity), leak, ended});
}

void PeerFacts::add_growth(const JobIdentity& identity, const Series& series, BytesPerSecond rate) {
  if (series.id.is_whole_gpu() || series.id == host_memory)
    peers_[{peer_group_of(identity), series.id.kind()}][member_of(identity, series.id)] = rate;
}

void PeerFacts::add(const JobView& job, std::optional<Moment> ended) {
  for (const LeakRecord& leak : job.signatures) add_leak(job.identity, leak, ended);
  for (const Resource& resource : job.report.resources) {
    if (!job.has_ended && resource.forecast.verdict != Verdict::unknown)
      add_growth(job.identity, resource.series, resource.forecast.growth.value_or(BytesPerSecond()));
  }
}

int PeerFacts::seen_in(const JobIdentity& identity, const LeakRecord& candidate) const {
  const std::string own = job_key_of(identity);
  std::set<std::string_view> jobs;
  for (const auto& [job_key, leak, ended] : known_leaks_) {
    const bool is_earlier = ended && *ended <= identity.started;
    if ((is_earlier || job_key != own) && is_same_leak(candidate, leak)) jobs.insert(job_key);
  }
  return static_cast<int>(jobs.size());
}

int PeerFacts::steady_peers(const JobIdentity& identity, const LeakRecord& candidate) const {
  const auto group = peers_.find({peer_group_of(identity), candidate.signature.kind});
  const std::string own = member_of(identity, candidate.resource);
  if (group == peers_.end() || !group->second.contains(own)) return 0;
  std::vector<BytesPerSecond> others;
  for (const auto& [member, rate] : group->second) {
    if (member != own) others.push_back(rate);
  }
  return count_steady(candidate.rate, others);
}

int count_steady(BytesPerSecond rate, const std::vector<BytesPerSecond>& others) {
  const auto steady =
      std::ranges::count_if(others, [&](BytesPerSecond other) { return other < steady_share_of_rate * rate; });
  const bool is_most = static_cast<double>(steady) >= least_share_steady * static_cast<double>(others.size());
  return others.size() >= least_peers && is_most ? static_cast<int>(steady) : 0;
}

}  // namespace oomcast::cluster
