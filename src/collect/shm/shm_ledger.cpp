#include "collect/shm/shm_ledger.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace oomcast::collect {
namespace {

/// Counters and files are not read at the same instant, and files are rounded up to pages.
constexpr double least_cover = 0.5;
/// Every busy process has page faults, so they are weaker evidence than writes, by this factor of misfit.
constexpr double fault_handicap = 2;
constexpr double no_fit = std::numeric_limits<double>::infinity();

/// By what factor `counted` differs from `grown`, if it is enough to explain it at all.
double misfit(Bytes counted, Bytes grown) {
  return counted < least_cover * grown ? no_fit : std::max(counted / grown, grown / counted);
}

double misfit(const Activity& activity, Bytes grown) {
  return std::min(misfit(activity.written, grown), fault_handicap * misfit(activity.touched, grown));
}

/// Whether the job made `grown` bytes of files. Empty if that cannot be told yet.
std::optional<bool> job_made(Bytes grown, const ShmLedger::Survey& evidence) {
  const double fit = misfit(evidence.job, grown);
  const auto others = evidence.others();
  if (fit == no_fit) return false;
  if (others) return std::ranges::none_of(*others, [&](const Activity& other) { return misfit(other, grown) < fit; });
  return misfit(evidence.job.written, grown) <= 1 / least_cover ? std::optional(true) : std::nullopt;
}

}  // namespace

ShmLedger::ShmLedger(const ShmFiles& existing) {
  for (const auto& [inode, file] : existing) entries_[inode] = {file.size, file.size, Owner::other};
}

Bytes ShmLedger::note_growth(const Survey& evidence) {
  Bytes grown;
  for (const auto& [inode, file] : evidence.files) {
    if (file.owner != evidence.user) continue;
    Entry& entry = entries_[inode];
    if (entry.owner != Owner::job && file.size > entry.size) {
      entry.owner = evidence.holdings.files.contains(inode) ? Owner::job : Owner::undecided;
      if (entry.owner == Owner::undecided) grown += file.size - entry.size;
    }
    entry.size = file.size;
  }
  return grown;
}

ShmLedger::Account ShmLedger::update(const Survey& evidence) {
  std::erase_if(entries_, [&](const auto& entry) { return !evidence.files.contains(entry.first); });

  const Bytes grown = note_growth(evidence);
  const auto verdict = grown > Bytes() ? job_made(grown, evidence) : std::nullopt;

  Account account;
  for (auto& [inode, entry] : entries_) {
    if (verdict && entry.owner == Owner::undecided) entry.owner = *verdict ? Owner::job : Owner::other;
    if (entry.owner == Owner::job) account.in_dev_shm += at_least_zero(entry.size - entry.before);
  }
  for (const auto& [inode, file] : evidence.holdings.files) {
    account.held += file.size;
    if (file.unlinked) account.in_dev_shm += file.size;
  }
  for (const auto& [inode, size] : evidence.holdings.memfds) account.in_memfds += size;
  account.held += account.in_memfds;
  return account;
}

}  // namespace oomcast::collect
