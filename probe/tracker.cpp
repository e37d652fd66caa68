#include "probe/tracker.hpp"

#include <algorithm>

#include "probe/stacks/native_stack.hpp"
#include "probe/stacks/python_stack.hpp"

namespace oomcast::probe {
namespace {

/// Up to this many samples, a key practically always finds room. At the usual interval they stand for 20 GiB.
constexpr std::size_t crowded = LiveTable::capacity * 5 / 8;
constexpr std::size_t roomy = crowded / 4;
constexpr unsigned most_thinnings = 20;

/// A thread is new until this many more have started. Threads that pile up do their allocating while they are new.
constexpr std::uint32_t new_threads = 16;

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
        if (sample.bytes >= interval) return sample;
        const bool survives =
            thread.sampler.uniform() * static_cast<double>(interval) <= static_cast<double>(sample.bytes);
        return survives ? sample_of(sample.site, interval) : Sample();
      },
      recharge);
  process.is_thinning = false;
}

std::uint64_t current_interval() {
  if (process.thinnings > 0 && process.live.size() < roomy && !process.is_thinning.exchange(true)) {
    process.thinnings = 0;
    process.is_thinning = false;
  }
  return wire::sampling_interval << process.thinnings;
}

}  // namespace

void greet_thread() {
  thread.serial = ++process.threads_seen;
  thread.sampler.seed(mix(mix(address_of(&thread), process.salt), thread.serial));
}

std::uint64_t weigh(std::size_t size, std::size_t counted) {
  if (!thread.sampler.is_seeded()) greet_thread();
  const double bytes = thread.sampler.multiplier(counted, current_interval()) * static_cast<double>(size);
  return process.publisher.is_open() && bytes < static_cast<double>(most_bytes) ? static_cast<std::uint64_t>(bytes) : 0;
}

SiteId current_site(wire::Origin origin) {
  // A signal handler that interrupts this goes unsampled, so that handlers cannot nest the stack's buffers.
  if (thread.is_taking_stack) return 0;
  const KeepErrno keep;
  thread.is_taking_stack = true;
  constexpr wire::Ref ref_mask = (1U << wire::ref_bits) - 1;
  const wire::SiteKey key{.native = take_native_stack() & ref_mask,
                          .python = take_python_stack() & ref_mask,
                          .origin = static_cast<unsigned>(origin) & 0xfU,
                          .by_new_thread = thread.serial > 1 && process.threads_seen - thread.serial < new_threads};
  thread.is_taking_stack = false;
  return process.publisher.site(key);
}

void remember(std::uintptr_t key, SiteId site, std::uint64_t bytes) {
  if (site == 0 || bytes == 0) return;
  // An allocator's own functions, such as jemalloc's dallocx, may have freed an earlier block here unseen.
  if (process.live.may_hold(key)) forget(key);
  if (process.live.size() >= crowded) thin();
  const Sample sample = sample_of(site, std::min(bytes, most_bytes));
  if (process.live.put(key, sample)) {
    process.publisher.charge(site, static_cast<std::int64_t>(sample.bytes));
  } else {
    process.publisher.count_drop();
  }
}

Sample forget(std::uintptr_t key) {
  const Sample sample = process.live.take(key);
  if (sample) recharge(sample, {});
  return sample;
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
