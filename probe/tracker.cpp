#include "probe/tracker.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "probe/census_call.hpp"
#include "probe/stacks/native_stack.hpp"
#include "probe/stacks/python_stack.hpp"

namespace oomcast::probe {
namespace {

/// Up to this many samples, a key practically always finds room. At the usual interval they stand for 20 GiB.
constexpr std::size_t crowded = LiveTable::capacity * 5 / 8;
constexpr std::size_t roomy = crowded / 4;
constexpr unsigned most_thinnings = 20;

/// A thread is new until one is started this much later than it was. Threads that pile up do their allocating while
/// they are new; those of a pool go on after.
constexpr std::int64_t generation_ms = 1000;

/// What is allocated this shortly before a thread starts was probably made for it.
constexpr std::int64_t hand_over_ms = 20;

constexpr std::uint64_t most_bytes = (1ULL << 48U) - 1;

Sample sample_of(SiteId site, std::uint64_t bytes) { return {.site = site & 0xffffU, .bytes = bytes & most_bytes}; }

void recharge(Sample before, Sample after) {
  const auto change = static_cast<std::int64_t>(after.bytes) - static_cast<std::int64_t>(before.bytes);
  if (change != 0) process.publisher.charge(before.site, change);
}

/// Doubles the sampling interval, also for the past: a lighter sample survives in proportion to its weight, and then
/// weighs a whole interval. Sums stay unbiased, so a bounded table serves a heap of any size.
void thin() {
  if (process.thinnings >= most_thinnings || process.is_thinning.exchange(true)) return;
  const std::uint64_t interval = wire::sampling_interval << ++process.thinnings;
  process.live.revise(
      [&](std::uintptr_t, Sample sample) {
        const std::uint64_t bytes = thread.sampler.at_least(interval, sample.bytes);
        return bytes != 0 ? sample_of(sample.site, bytes) : Sample();
      },
      recharge);
  process.is_thinning = false;
}

void adopt_recent_samples() {
  for (const RecentSample& recent : process.recent) {
    if (thread.born_ms - recent.time_ms > hand_over_ms) continue;
    relabel(recent.key, [](wire::SiteKey site) {
      site.by_new_thread = 1;
      return site;
    });
  }
}

std::uint64_t current_interval() {
  if (process.thinnings > 0 && process.live.size() < roomy && !process.is_thinning.exchange(true)) {
    process.thinnings = 0;
    process.is_thinning = false;
  }
  return wire::sampling_interval << process.thinnings;
}

}  // namespace

std::int64_t monotonic_ms() {
  timespec now{};
  ::syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);  // libfaketime hooks the wrapper.
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

void greet_thread() {
  // The first thread is greeted before the tables are open, and so is never new.
  thread.born_ms = process.publisher.is_open() ? monotonic_ms() : 0;
  process.latest_birth_ms = thread.born_ms;
  if (thread.born_ms != 0) adopt_recent_samples();
  thread.sampler.seed(mix(mix(address_of(&thread), process.salt), ++process.threads_seen));
}

std::uint64_t weigh(std::size_t size, std::size_t counted) {
  if (!thread.sampler.is_seeded()) greet_thread();
  const std::uint64_t bytes = thread.sampler.weigh(size, counted, current_interval());
  return process.publisher.is_open() && bytes < most_bytes ? bytes : 0;
}

SiteId current_site(wire::Origin origin) {
  // A signal handler that interrupts this goes unsampled, so that handlers cannot nest the stack's buffers.
  if (thread.is_taking_stack) return 0;
  const KeepErrno keep;
  thread.is_taking_stack = true;
  constexpr wire::Ref ref_mask = (1U << wire::ref_bits) - 1;
  const wire::SiteKey key{
      .native = take_native_stack() & ref_mask,
      .python = take_python_stack() & ref_mask,
      .origin = static_cast<unsigned>(origin) & 0xfU,
      .by_new_thread = thread.born_ms != 0 && process.latest_birth_ms - thread.born_ms < generation_ms ? 1U : 0U};
  if (key.python != 0 && process.publisher.take_census_request()) schedule_census();
  thread.is_taking_stack = false;
  return process.publisher.site(key);
}

void remember(std::uintptr_t key, SiteId site, std::uint64_t bytes) {
  if (site == 0 || bytes == 0) return;
  // An allocator's own functions, such as jemalloc's dallocx, may have freed an earlier block here unseen.
  release(key);
  if (process.live.size() >= crowded) thin();
  const Sample sample = sample_of(site, std::min(bytes, most_bytes));
  if (process.live.put(key, sample)) {
    process.publisher.charge(site, static_cast<std::int64_t>(sample.bytes));
    if (process.threads_seen == 1) return;
    RecentSample& recent = process.recent[process.recent_count++ % process.recent.size()];
    recent.key = key;
    recent.time_ms = monotonic_ms();
  } else {
    process.publisher.count_drop();
  }
}

Sample forget(std::uintptr_t key) {
  const Sample sample = process.live.take(key);
  if (sample) recharge(sample, {});
  return sample;
}

void relabel(std::uintptr_t key, wire::SiteKey (*change)(wire::SiteKey)) {
  process.live.revise(
      key,
      [&](Sample sample) {
        const SiteId site = process.publisher.site(change(process.publisher.key_of(sample.site)));
        return site != 0 ? sample_of(site, sample.bytes) : sample;
      },
      [](Sample before, Sample after) {
        process.publisher.charge(after.site, static_cast<std::int64_t>(after.bytes));
        recharge(before, {});
      });
}

void forget_all(Tag tag, std::uintptr_t first, std::uintptr_t end) {
  if (process.live.size() == 0) return;
  process.live.revise(
      [&](std::uintptr_t key, Sample sample) {
        return tag_of(key) == tag && key >= first && key < end ? Sample() : sample;
      },
      recharge);
}

}  // namespace oomcast::probe
