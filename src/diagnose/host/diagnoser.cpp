#include "diagnose/host/diagnoser.hpp"

#include <algorithm>
#include <ranges>

#include "diagnose/advice_rules.hpp"
#include "diagnose/frames.hpp"
#include "diagnose/host/accounts.hpp"
#include "diagnose/host/reconcile.hpp"

namespace oomcast::diagnose {
namespace {

/// Small objects are worth sampling when their arenas are this much of the growth.
constexpr double notable_arena_share = 0.2;

constexpr std::size_t most_stacks = 24;

/// The names of processes that have ended are kept for as long as an exit can take.
constexpr Seconds name_memory = 3min;

/// Blocks of this share of the growth, freed at the window's end, would be enough to make their rise look over.
constexpr double notable_release = 0.1;

Ledger::Amount amount(Account number, double value) { return {number, static_cast<float>(value)}; }
Ledger::Amount amount(Account number, Bytes size) { return amount(number, size.count()); }

/// A job frees its blocks as it shuts down or ends an epoch, and a heap with holes stays as large as it was. That must
/// not acquit the blocks, so the growth is taken to end where they were freed, unless it has gone on without them.
Growth before_release(Growth growth, const Ledger& ledger) {
  const Seconds middle = growth.until - growth.lasted / 2;
  const auto live = ledger.balances(account::in_sites, middle, growth.until);
  if (live.empty()) return growth;
  const double full = std::ranges::max(live, {}, &Ledger::Balance::value).value -
                      (notable_release * (growth.rate * growth.lasted).count());
  const auto backwards = live | std::views::reverse;
  const Seconds last_full =
      std::ranges::find_if(backwards, [&](const Ledger::Balance& each) { return each.value >= full; })->time;
  const auto used = ledger.balances(account::used, last_full, growth.until);
  const Seconds since = used.back().time - last_full;
  if (Bytes(used.back().value - used.front().value) >= growth.rate * since / 2) return growth;
  return {.until = last_full, .lasted = growth.lasted - (growth.until - last_full), .rate = growth.rate};
}

}  // namespace

void Diagnoser::observe(const HostEvidence& evidence) {
  is_probed_ = is_probed_ || !evidence.probed.empty();
  remember_processes(evidence);
  std::vector<Ledger::Amount> amounts;
  std::vector<Ledger::Amount> objects;
  Bytes arenas;
  Bytes in_sites;
  for (const auto& [site, usage] : evidence.sites) {
    const Origin origin = catalog_->sites[site].origin;
    if (origin == Origin::arena) arenas += usage.live;
    if (!is_small_object(origin)) in_sites += usage.live;
    (is_small_object(origin) ? objects : amounts).push_back(amount(account::of_site(site), usage.live));
    if (SiteUsage& highest = at_highest_[site]; usage.live > highest.live) highest = usage;
  }
  Bytes in_processes;
  for (const ProcessUsage& process : evidence.processes) {
    in_processes += process.used;
    amounts.push_back(amount(account::of_process(process.pid), process.used));
  }
  amounts.insert(amounts.end(),
                 {amount(account::used, evidence.used), amount(account::shared, evidence.shared),
                  amount(account::copied, evidence.copied), amount(account::in_processes, in_processes),
                  amount(account::processes, static_cast<double>(evidence.processes.size())),
                  amount(account::most_threads, evidence.most_threads), amount(account::heap, evidence.heap_added),
                  amount(account::probed_heap, evidence.probed_heap_added),
                  amount(account::anonymous, evidence.anonymous_added), amount(account::arenas, arenas),
                  amount(account::in_sites, in_sites), amount(account::in_dev_shm, evidence.in_dev_shm)});
  std::ranges::sort(amounts, {}, &Ledger::Amount::account);
  ledger_.add(evidence.time, std::move(amounts));
  spells_.add(evidence.time, std::move(objects));
}

void Diagnoser::remember_processes(const HostEvidence& evidence) {
  for (const ProcessUsage& process : evidence.processes)
    processes_[process.pid] = {process.name, evidence.time, evidence.probed.contains(process.pid)};
  std::erase_if(processes_, [&](const auto& entry) { return evidence.time - entry.second.last_seen > name_memory; });
}

void Diagnoser::review(Seconds now, const std::optional<Growth>& growth) {
  const auto window = growth ? ledger_.window(growth->until - growth->lasted, growth->until) : std::nullopt;
  const bool arenas_grow =
      growth && window && window->sustained(window->of(account::arenas)) >= notable_arena_share * growth->rate.count();
  spells_.review(now, arenas_grow ? growth : std::nullopt);
}

std::vector<Finding> Diagnoser::explain(const Growth& seen) const {
  if (seen.rate <= BytesPerSecond()) return {};
  const Growth growth = before_release(seen, ledger_);
  const auto window = ledger_.window(growth.until - growth.lasted, growth.until);
  if (!window) return {};
  auto suspects = find_suspects(*window, spells_.window(growth), *catalog_, threads_pile_up(*window));

  std::vector<Finding> findings;
  for (Suspect& suspect : reconcile(*window, std::move(suspects), growth.rate)) {
    const BytesPerSecond rate(suspect.rate);
    Finding& finding =
        findings.emplace_back(Finding{.cause = suspect.cause, .growth = rate, .share = rate / growth.rate});
    add_stacks(std::move(suspect), finding);
    add_outside_view(*window, finding);
  }

  std::vector<Frame*> frames;
  for (Finding& finding : findings) {
    for (StackGrowth& stack : finding.stacks) {
      for (Frame& frame : stack.frames) frames.push_back(&frame);
    }
  }
  name_frames_(frames);
  const bool dev_shm_grows =
      window->sustained(window->of(account::in_dev_shm)) >= window->sustained(window->of(account::shared)) / 2;
  for (Finding& finding : findings) {
    if (!finding.library.empty()) finding.allocator = finding.stacks.front().frames.back();
    refine_cause(finding);
    const auto process = processes_.find(finding.pid.value_or(0));
    const bool is_probed = process != processes_.end() ? process->second.is_probed : is_probed_;
    finding.advice = advice_for(finding, {.is_probed = is_probed, .dev_shm_grows = dev_shm_grows});
  }
  return findings;
}

void Diagnoser::add_stacks(Suspect suspect, Finding& finding) const {
  if (suspect.parts.empty()) return;
  std::ranges::sort(suspect.parts, std::greater(), &Suspect::Part::weight);
  double total = 0;
  for (const Suspect::Part& part : suspect.parts) total += part.weight;

  // Sites that differ only in plumbing are one stack.
  struct Merged {
    SiteId site;
    StackGrowth stack;
  };
  std::vector<Merged> merged;
  for (const auto [site, weight] : suspect.parts) {
    auto frames = telling_frames(catalog_->sites[site], *catalog_);
    auto same = std::ranges::find_if(merged, [&](const Merged& each) { return each.stack.frames == frames; });
    if (same == merged.end() && merged.size() == most_stacks) continue;
    if (same == merged.end()) same = merged.insert(same, {site, {std::move(frames)}});
    same->stack.growth += finding.growth * (weight / total);
    finding.processes = std::max(finding.processes.value_or(0), at_highest_.at(site).processes);
  }
  std::ranges::sort(merged, std::greater(), [](const Merged& each) { return each.stack.growth; });

  const Location location = locate(catalog_->sites[merged.front().site], *catalog_);
  if (location.place) finding.place = catalog_->frames[*location.place];
  finding.library = location.library;
  name_process(at_highest_.at(merged.front().site).heaviest_pid, finding);
  for (Merged& each : merged) finding.stacks.push_back(std::move(each.stack));
}

void Diagnoser::add_outside_view(const Window& window, Finding& finding) const {
  const auto last_count = [&](Account number) { return static_cast<int>(std::lround(window.of(number).means.back())); };
  if (finding.cause == Cause::thread_pileup) finding.threads = last_count(account::most_threads);
  if (finding.cause == Cause::shared_memory) finding.mapping = MappingKind::shared;
  if (finding.cause == Cause::fragmentation) finding.mapping = MappingKind::heap;
  if (finding.cause == Cause::unattributed) {
    const double heap = window.sustained(window.of(account::heap));
    const double anonymous = window.sustained(window.of(account::anonymous));
    if (std::max(heap, anonymous) >= finding.growth.count() / 2)
      finding.mapping = heap > anonymous ? MappingKind::heap : MappingKind::anonymous;
  }
  if (finding.pid) return;

  // For a pile-up, the largest of the newcomers stands for them. Otherwise it is the process that grows fastest.
  const bool is_pileup = finding.cause == Cause::process_pileup;
  std::multimap<double, int, std::greater<>> ranked;
  for (const auto& [number, course] : window.courses) {
    const auto pid = account::pid_in(number);
    if (!pid || course.means.back() <= 0) continue;
    if (is_pileup && course.means.front() <= 0 && course.means[Course::blocks - 2] > 0)
      ranked.emplace(course.means.back(), *pid);
    if (!is_pileup) ranked.emplace(window.sustained(course), *pid);
  }
  if (is_pileup) finding.processes = last_count(account::processes);
  if (ranked.empty()) return;
  const auto [most, pid] = *ranked.begin();
  if (!is_pileup && most * static_cast<double>(ranked.size()) < finding.growth.count() / 2) return;
  name_process(pid, finding);
  if (!is_pileup) finding.processes = static_cast<int>(std::distance(ranked.begin(), ranked.upper_bound(most / 4)));
}

void Diagnoser::name_process(int pid, Finding& finding) const {
  finding.pid = pid;
  if (const auto known = processes_.find(pid); known != processes_.end()) finding.process_name = known->second.name;
}

}  // namespace oomcast::diagnose
