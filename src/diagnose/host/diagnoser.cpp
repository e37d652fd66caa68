#include "diagnose/host/diagnoser.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "diagnose/advice_rules.hpp"
#include "diagnose/frames.hpp"
#include "diagnose/host/contributors.hpp"

namespace oomcast::diagnose {
namespace {

/// Small Python objects are sampled once their arenas are this share of the growth.
constexpr double notable_arena_share = 0.2;

/// A finding keeps this many stacks, the fastest growing ones.
constexpr std::size_t most_stacks = 24;

/// The names of processes that have ended are kept for as long as an exit can take.
constexpr Seconds name_retention = 3min;

/// Freeing this share of the growth at the window's end is enough to make a rise look as if it were over.
constexpr double notable_release = 0.1;

MetricValue value_of(MetricId number, double value) { return {number, static_cast<float>(value)}; }
MetricValue value_of(MetricId number, Bytes size) { return value_of(number, size.count()); }

/// A job frees its blocks when it exits or ends an epoch, but a heap with holes does not shrink. The blocks are still
/// the cause, so the growth counts as ending where they were freed, unless it has continued without them.
Growth before_release(Growth growth, const MetricHistory& history) {
  const Seconds middle = growth.until - growth.lasted / 2;
  const auto live = history.points_of(metric::in_sites, middle, growth.until);
  if (live.empty()) return growth;
  const double full = std::ranges::max(live, {}, &MetricHistory::Point::value).value -
                      (notable_release * (growth.rate * growth.lasted).count());
  const auto backwards = live | std::views::reverse;
  const Seconds last_full =
      std::ranges::find_if(backwards, [&](const MetricHistory::Point& each) { return each.value >= full; })->time;
  const auto used = history.points_of(metric::used, last_full, growth.until);
  const Seconds since = used.back().time - last_full;
  if (Bytes(used.back().value - used.front().value) >= growth.rate * since / 2) return growth;
  return {.until = last_full, .lasted = growth.lasted - (growth.until - last_full), .rate = growth.rate};
}

}  // namespace

void Diagnoser::observe(const HostEvidence& evidence, std::span<const ProcessUsage> processes) {
  is_probed_ = is_probed_ || !evidence.probed.empty();
  std::vector<MetricValue> values;
  std::vector<MetricValue> objects;
  Bytes arenas;
  Bytes in_sites;
  for (const auto& [site, usage] : evidence.sites) {
    const Origin origin = catalog_->sites[site].origin;
    if (origin == Origin::arena) arenas += usage.live;
    if (!is_small_object(origin)) in_sites += usage.live;
    (is_small_object(origin) ? objects : values).push_back(value_of(metric::of_site(site), usage.live));
    if (SiteUsage& highest = at_highest_[site]; usage.live > highest.live) highest = usage;
  }
  Bytes in_processes;
  for (const ProcessUsage& process : processes) {
    processes_[process.pid] = {process.name, evidence.time, evidence.probed.contains(process.pid)};
    in_processes += process.used;
    values.push_back(value_of(metric::of_process(process.pid), process.used));
  }
  std::erase_if(processes_, [&](const auto& entry) { return evidence.time - entry.second.last_seen > name_retention; });
  values.insert(values.end(),
                {value_of(metric::used, evidence.used), value_of(metric::shared, evidence.shared),
                 value_of(metric::copied, evidence.copied), value_of(metric::in_processes, in_processes),
                 value_of(metric::processes, static_cast<double>(processes.size())),
                 value_of(metric::most_threads, evidence.most_threads), value_of(metric::heap, evidence.heap_added),
                 value_of(metric::probed_heap, evidence.probed_heap_added),
                 value_of(metric::anonymous, evidence.anonymous_added), value_of(metric::arenas, arenas),
                 value_of(metric::in_sites, in_sites), value_of(metric::in_dev_shm, evidence.in_dev_shm)});
  std::ranges::sort(values, {}, &MetricValue::id);
  history_.add(evidence.time, std::move(values));
  if (!wants_objects()) return;
  latest_burst_.last = evidence.time;
  latest_burst_.history.add(evidence.time, std::move(objects));
}

void Diagnoser::review(Seconds now, const std::optional<Growth>& growth) {
  // The sites and processes are left out, since they are nearly all the cost of a window.
  const auto totals =
      growth ? history_.window(growth->until - growth->lasted, growth->until, metric::arenas) : std::nullopt;
  const bool arenas_grow =
      growth && totals && totals->sustained_rate(metric::arenas) >= notable_arena_share * growth->rate.count();
  if (burst_clock_.review(now, arenas_grow ? growth : std::nullopt)) previous_burst_ = std::exchange(latest_burst_, {});
}

std::optional<Window> Diagnoser::objects_during(const Growth& growth) const {
  std::optional<Window> longest;
  for (const ObjectBurst* burst : {&previous_burst_, &latest_burst_}) {
    if (burst->last < growth.until - growth.lasted) continue;
    auto window = burst->history.window(Seconds::min(), growth.until);
    if (window && (!longest || window->span() > longest->span())) longest = std::move(window);
  }
  return longest;
}

std::vector<Finding> Diagnoser::explain(const Growth& seen) const {
  if (seen.rate <= BytesPerSecond()) return {};
  const Growth growth = before_release(seen, history_);
  const auto window = history_.window(growth.until - growth.lasted, growth.until);
  if (!window) return {};

  std::vector<Finding> findings;
  for (Contributor& contributor : divide_growth(growth.rate, *window, objects_during(growth), *catalog_)) {
    const BytesPerSecond rate(contributor.rate);
    Finding& finding =
        findings.emplace_back(Finding{.cause = contributor.cause, .growth = rate, .share = rate / growth.rate});
    add_stacks(std::move(contributor), finding);
    add_process_details(*window, finding);
  }

  std::vector<Frame*> frames;
  for (Finding& finding : findings) {
    for (StackGrowth& stack : finding.stacks) {
      for (Frame& frame : stack.frames) frames.push_back(&frame);
    }
  }
  name_frames_(frames);
  const bool dev_shm_grows = window->sustained_rate(metric::in_dev_shm) >= window->sustained_rate(metric::shared) / 2;
  for (Finding& finding : findings) {
    if (!finding.library.empty()) finding.allocator = finding.stacks.front().frames.back();
    refine_cause(finding);
    const auto process = processes_.find(finding.pid.value_or(0));
    const bool is_probed = process != processes_.end() ? process->second.is_probed : is_probed_;
    finding.advice = advice_for(finding, {.is_probed = is_probed, .dev_shm_grows = dev_shm_grows});
  }
  return findings;
}

void Diagnoser::add_stacks(Contributor contributor, Finding& finding) const {
  if (contributor.parts.empty()) return;
  std::ranges::sort(contributor.parts, std::greater(), &Contributor::Part::weight);
  double total = 0;
  for (const Contributor::Part& part : contributor.parts) total += part.weight;

  // Sites that differ only in runtime frames count as one stack.
  struct Merged {
    SiteId site;
    StackGrowth stack;
  };
  std::vector<Merged> merged;
  for (const auto [site, weight] : contributor.parts) {
    auto frames = relevant_frames(catalog_->sites[site], *catalog_);
    auto same = std::ranges::find_if(merged, [&](const Merged& each) { return each.stack.frames == frames; });
    if (same == merged.end() && merged.size() == most_stacks) continue;
    if (same == merged.end()) same = merged.insert(same, {site, {std::move(frames)}});
    same->stack.growth += finding.growth * (weight / total);
    finding.processes = std::max(finding.processes.value_or(0), at_highest_.at(site).processes);
  }
  std::ranges::sort(merged, std::greater(), [](const Merged& each) { return each.stack.growth; });

  const SiteLocation location = locate(catalog_->sites[merged.front().site], *catalog_);
  if (location.place) finding.place = catalog_->frames[*location.place];
  finding.library = location.library;
  name_process(at_highest_.at(merged.front().site).heaviest_pid, finding);
  for (Merged& each : merged) finding.stacks.push_back(std::move(each.stack));
}

void Diagnoser::add_process_details(const Window& window, Finding& finding) const {
  const auto last_count = [&](MetricId number) {
    return static_cast<int>(std::lround(window.of(number).means.back()));
  };
  if (finding.cause == Cause::thread_pileup) finding.threads = last_count(metric::most_threads);
  if (finding.cause == Cause::shared_memory) finding.mapping = MappingKind::shared;
  if (finding.cause == Cause::fragmentation) finding.mapping = MappingKind::heap;
  if (finding.cause == Cause::unattributed) {
    const double heap = window.sustained_rate(metric::heap);
    const double anonymous = window.sustained_rate(metric::anonymous);
    if (std::max(heap, anonymous) >= finding.growth.count() / 2)
      finding.mapping = heap > anonymous ? MappingKind::heap : MappingKind::anonymous;
  }
  if (finding.pid) return;

  // A pile-up names its largest new process. Any other finding names the process that grows fastest.
  const bool is_pileup = finding.cause == Cause::process_pileup;
  std::multimap<double, int, std::greater<>> ranked;
  for (const auto& [number, blocks] : window.metrics) {
    const auto pid = metric::pid_in(number);
    if (!pid || blocks.means.back() <= 0) continue;
    if (is_pileup && blocks.means.front() <= 0 && blocks.means[window_blocks - 2] > 0)
      ranked.emplace(blocks.means.back(), *pid);
    if (!is_pileup) ranked.emplace(window.sustained_rate(blocks), *pid);
  }
  if (is_pileup) finding.processes = last_count(metric::processes);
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
