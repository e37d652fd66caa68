#include "probe/tracker.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "probe/stacks/native_stack.hpp"
#include "probe/stacks/python.hpp"

namespace oomcast::probe {
namespace {

/// Up to this many samples, a key practically always finds room. At the usual interval they stand for 20 GiB.
constexpr std::size_t thin_above = LiveTable::capacity * 5 / 8;
constexpr std::size_t reset_below = thin_above / 4;
constexpr unsigned most_thinnings = 20;

/// A thread counts as new until another is started this much later. Threads that pile up allocate while they are new.
/// The threads of a pool keep allocating after that.
constexpr std::int64_t generation_ms = 1000;

/// Memory that is allocated within this time before a thread starts was probably allocated for that thread.
constexpr std::int64_t thread_setup_ms = 20;

constexpr std::uint64_t most_bytes = (1ULL << 48U) - 1;

Sample sample_of(SiteId site, std::uint64_t bytes) { return {.site = site & 0xffffU, .bytes = bytes & most_bytes}; }

void update_site_bytes(Sample before, Sample after) {
  const auto change = static_cast<std::int64_t>(after.bytes) - static_cast<std::int64_t>(before.bytes);
  if (change != 0) process.publisher.charge(before.site, change);
}

/// Doubles the sampling interval, for existing samples too. A lighter sample is kept with a chance in proportion to its
/// weight, and then weighs a whole interval. Sums stay unbiased, so a bounded table works for a heap of any size.
void thin() {
  if (process.thinnings >= most_thinnings || process.is_thinning.exchange(true)) return;
  const std::uint64_t interval = wire::sampling_interval << ++process.thinnings;
  process.live.revise(
      [&](std::uintptr_t, Sample sample) {
        const std::uint64_t bytes = thread.sampler.at_least(interval, sample.bytes);
        return bytes != 0 ? sample_of(sample.site, bytes) : Sample();
      },
      update_site_bytes);
  process.is_thinning = false;
}

void adopt_recent_samples() {
  for (const RecentSample& recent : process.recent) {
    if (thread.started_ms - recent.time_ms > thread_setup_ms) continue;
    relabel(recent.key, [](wire::SiteKey site) {
      site.by_new_thread = 1;
      return site;
    });
  }
}

std::uint64_t current_interval() {
  if (process.thinnings > 0 && process.live.size() < reset_below && !process.is_thinning.exchange(true)) {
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

void init_thread() {
  // The first thread is initialised before the tables are open, so it never counts as new.
  thread.started_ms = process.publisher.is_open() ? monotonic_ms() : 0;
  process.latest_thread_start_ms = thread.started_ms;
  if (thread.started_ms != 0) adopt_recent_samples();
  thread.sampler.seed(mix(mix(address_of(&thread), process.salt), ++process.threads_seen));
}

std::uint64_t weigh(std::size_t size, std::size_t counted) {
  if (!thread.sampler.is_seeded()) init_thread();
  const std::uint64_t bytes = thread.sampler.weigh(size, counted, current_interval());
  return process.publisher.is_open() && bytes < most_bytes ? bytes : 0;
}

SiteId current_site(wire::Origin origin) {
  // A signal handler that interrupts this is not sampled, so that nested handlers cannot overflow the stack with
  // buffers.
  if (thread.is_taking_stack) return 0;
  const KeepErrno keep;
  thread.is_taking_stack = true;
  constexpr wire::Ref ref_mask = (1U << wire::ref_bits) - 1;
  const wire::SiteKey key{
      .native = take_native_stack() & ref_mask,
      .python = take_python_stack() & ref_mask,
      .origin = static_cast<unsigned>(origin) & 0xfU,
      .by_new_thread =
          thread.started_ms != 0 && process.latest_thread_start_ms - thread.started_ms < generation_ms ? 1U : 0U};
  if (key.python != 0) schedule_requests();
  thread.is_taking_stack = false;
  return process.publisher.site(key);
}

void remember(std::uintptr_t key, SiteId site, std::uint64_t bytes) {
  if (site == 0 || bytes == 0) return;
  // An earlier block at this address may have been freed by a function that is not hooked, such as jemalloc's dallocx.
  release(key);
  if (process.live.size() >= thin_above) thin();
  const Sample sample = sample_of(site, std::min(bytes, most_bytes));
  if (process.live.put(key, sample)) {
    process.publisher.charge(site, static_cast<std::int64_t>(sample.bytes));
    if (tag_of(key) == Tag::block && bytes >= wire::least_block_size) process.publisher.add_block({key, bytes, site});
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
  if (sample) update_site_bytes(sample, {});
  if (sample.bytes >= wire::least_block_size) process.publisher.remove_block(key);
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
        update_site_bytes(before, {});
      });
}

void forget_all(Tag tag, std::uintptr_t first, std::uintptr_t end) {
  if (process.live.size() == 0) return;
  process.live.revise(
      [&](std::uintptr_t key, Sample sample) {
        return tag_of(key) == tag && key >= first && key < end ? Sample() : sample;
      },
      update_site_bytes);
}

}  // namespace oomcast::probe
