#include "collect/gpu/framework_series.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.hpp"

namespace oomcast::collect {
namespace {

/// PyTorch's smallest segment for large tensors. Small tensors have their own segments, whose growth does not show
/// whether large holes are usable.
constexpr Bytes large_segment = 20_MiB;

/// Every job has some memory outside its pool, so the series `gpuN.outside` begins only when that has risen by this
/// much.
constexpr Bytes notable_outside_rise = 256_MiB;

Bytes sum_of(const std::map<int, Bytes>& sizes) {
  Bytes sum;
  for (const auto& [pid, size] : sizes) sum += size;
  return sum;
}

/// The lower of two limits. An unknown limit is ignored.
std::optional<Bytes> lower(std::optional<Bytes> a, std::optional<Bytes> b) {
  if (a && b) return std::min(a, b);
  return a ? a : b;
}

/// The sum, or nothing if either size is unknown.
std::optional<Bytes> plus(std::optional<Bytes> a, std::optional<Bytes> b) {
  return a && b ? std::optional(*a + *b) : std::nullopt;
}

void add_counters(const SeriesId& subject, const DeviceUsage& usage, Tick& tick) {
  const auto add = [&](const char* name, std::optional<Bytes> size) {
    if (size) tick.gauges.push_back({subject, name, size->count()});
  };
  add("allocated_bytes", usage.allocated);
  add("peak_allocated_bytes", usage.peak);
  add("reserved_bytes", usage.reserved);
  add("inactive_split_bytes", usage.split);
  add("cap_bytes", usage.cap);
  if (usage.retries) tick.gauges.push_back({subject, "alloc_retries", *usage.retries});
  if (usage.ooms) tick.gauges.push_back({subject, "ooms", *usage.ooms});
}

}  // namespace

void PoolModel::observe(const DeviceUsage& usage) {
  if (usage.framework != Source::pytorch || !usage.reserved) return;
  const Bytes reserved = *usage.reserved;
  const Bytes before = reserved_at_growth_.value_or(reserved);
  const bool has_grown = reserved >= before + large_segment;
  reserved_at_growth_ = has_grown ? reserved : std::min(before, reserved);

  // A hole may fit the next tensor. It is known to be unusable only when the pool grows while the hole stays empty.
  idle_private_ = usage.idle_private.value_or(Bytes());
  const Bytes idle = std::min(usage.split.value_or(Bytes()), at_least_zero(reserved - usage.high - idle_private_));
  unusable_split_ = has_grown ? idle : std::min(unusable_split_, idle);

  if (reserved < before) unmapped_ = Bytes();
  reserved_ = reserved;
  allocated_ = usage.allocated;
  least_allocated_ = std::min(least_allocated_, allocated_);
}

/// The counters and the driver are read at different moments, so they give only bounds, taken over two polls.
void PoolModel::compare_with_driver(Bytes held) {
  // Some drivers list a process in a container with no memory at all.
  if (held == Bytes()) return;
  const Bytes least = at_least_zero(std::exchange(least_allocated_, allocated_) - held);
  const Bytes missing = at_least_zero(reserved_ - held);
  const Bytes most = std::max(missing, std::exchange(missing_before_, missing));
  unmapped_ = std::max(least, std::min(unmapped_, most));
}

void FrameworkSeries::observe_driver(std::vector<GpuCard> cards, Tick& driver) {
  cards_ = std::move(cards);
  std::erase_if(driver.readings, [&](const Reading& reading) { return gpus_.contains(reading.series.id.gpu); });
  std::erase_if(driver.ended, [&](const SeriesId& part) { return gpus_.contains(part.gpu); });
  for (const GpuCard& card : cards_) {
    const auto found = gpus_.find(card.id);
    if (found == gpus_.end()) continue;
    Gpu& gpu = found->second;
    for (auto& [pid, pool] : gpu.pools) {
      if (card.held.contains(pid)) pool.compare_with_driver(card.held.at(pid));
    }
    if (!gpu.reported_since.empty()) gpu.most_before_poll = gpu.most_for_pools;
    // The driver and the pools are read at different moments. So a poll is compared with the pools only after a later
    // report has shown that they did not change.
    const Bytes reserved = sum_of(gpu.reserved);
    const bool has_moved = std::exchange(gpu.reserved_at_poll, reserved) != reserved;
    const bool is_confirmed = !has_moved && std::ranges::includes(gpu.reported_since, std::views::keys(gpu.reserved));
    if (is_confirmed) add_outside(gpu.unconfirmed, gpu, driver);
    if (!is_confirmed && !has_moved) continue;
    gpu.unconfirmed = card;
    gpu.unconfirmed_since = driver.time;
    gpu.reported_since.clear();
  }
}

void FrameworkSeries::note_report(int pid, Seconds time) {
  for (auto& [id, gpu] : gpus_) {
    if (gpu.reserved.contains(pid) && time > gpu.unconfirmed_since) gpu.reported_since.insert(pid);
  }
}

void FrameworkSeries::observe(const HookStates& states, Tick& tick) {
  std::map<GpuId, std::vector<FrameworkProcess>> users;
  for (const auto& [pid, state] : states) {
    for (const DeviceUsage& device : state.devices) {
      auto& here = users[gpu_of(pid, state, device)];
      // If a process has two frameworks, the one that holds more memory is used.
      if (here.empty() || here.back().pid != pid) here.push_back({pid, &state, device});
      if (device.allocated > here.back().usage.allocated) here.back().usage = device;
    }
  }
  std::erase_if(gpus_, [&](const auto& entry) {
    if (users.contains(entry.first)) return false;
    tick.ended.insert(tick.ended.end(), entry.second.parts.begin(), entry.second.parts.end());
    return true;
  });
  for (const auto& [id, here] : users) {
    // A GPU gets no readings while its processes shut down. The driver's figures would end the series with a jump.
    if (!std::ranges::all_of(here, [](const FrameworkProcess& user) { return user.state->is_final; }))
      observe_gpu(id, here, tick);
  }
}

void FrameworkSeries::add_gauges(const HookReport& report, Tick& tick) const {
  for (const DeviceUsage& device : report.state.devices)
    add_counters(SeriesId::of(gpu_of(report.pid, report.state, device), report.pid), device, tick);
}

GpuId FrameworkSeries::gpu_of(int pid, const HookState& state, const DeviceUsage& device) const {
  const auto number = to_number<unsigned>(device.identity);
  if (!number && !device.identity.empty()) {
    // PyTorch leaves out the `GPU-` or `MIG-`.
    const auto card = std::ranges::find_if(
        cards_, [&](const GpuCard& each) { return each.uuid.find(device.identity) != std::string::npos; });
    if (card != cards_.end()) return card->id;
  }
  // CUDA may number the cards differently from the driver, but a process that uses only one card is unambiguous.
  const auto holds = [&](const GpuCard& card) { return card.held.contains(pid); };
  if (state.devices.size() == 1 && std::ranges::count_if(cards_, holds) == 1)
    return std::ranges::find_if(cards_, holds)->id;
  const GpuId id{number.value_or(device.index)};
  return cards_.empty() || card_of(id) != nullptr ? id : GpuId{device.index};
}

std::optional<GpuId> FrameworkSeries::gpu_of(const HookReport& report, const FrameworkOom& oom) const {
  const DeviceUsage* fullest = nullptr;
  for (const DeviceUsage& each : report.state.devices) {
    const bool may_be = each.framework == oom.framework && oom.index.value_or(each.index) == each.index;
    if (may_be && (fullest == nullptr || each.high > fullest->high)) fullest = &each;
  }
  return fullest != nullptr ? std::optional(gpu_of(report.pid, report.state, *fullest)) : std::nullopt;
}

std::optional<Bytes> FrameworkSeries::held_by_others(GpuId gpu, int pid) const {
  const GpuCard* const card = card_of(gpu);
  if (card == nullptr || !card->used || !card->held.contains(pid)) return std::nullopt;
  return at_least_zero(*card->used - card->held.at(pid));
}

const GpuCard* FrameworkSeries::card_of(GpuId id) const {
  const auto card = std::ranges::find(cards_, id, &GpuCard::id);
  return card != cards_.end() ? &*card : nullptr;
}

void FrameworkSeries::observe_gpu(GpuId id, const std::vector<FrameworkProcess>& users, Tick& tick) {
  Gpu& gpu = gpus_[id];
  const GpuCard unknown;
  const GpuCard* const known = card_of(id);
  const GpuCard& card = known != nullptr ? *known : unknown;
  gpu.reserved.clear();
  for (const auto& [pid, state, usage] : users) {
    if (!usage.reserved) continue;
    gpu.reserved[pid] = *usage.reserved;
    gpu.pools[pid].observe(usage);
  }
  std::erase_if(gpu.pools, [&](const auto& entry) { return !gpu.reserved.contains(entry.first); });
  const auto room = room_for_pools(card, gpu);

  Reading whole{{SeriesId::of(id), {{"scope", "job"}}}, {.time = tick.time, .peak = Bytes()}};
  std::optional<Bytes> all_pools = room;
  std::optional<Bytes> all_caps = Bytes();
  std::set<SeriesId> parts;
  const auto add_part = [&](int pid, Labels labels, Sample sample, std::optional<Bytes> pool,
                            std::optional<Bytes> cap) {
    labels["pid"] = std::to_string(pid);
    sample.time = tick.time;
    sample.limit = lower(cap, plus(pool, room));
    whole.sample.used += sample.used;
    whole.sample.peak = plus(whole.sample.peak, sample.highest());
    all_pools = plus(all_pools, pool);
    all_caps = plus(all_caps, sample.limit);
    const SeriesId& part = *parts.insert(SeriesId::of(id, pid)).first;
    tick.readings.push_back({{part, std::move(labels)}, std::move(sample)});
  };

  auto others = card.held;
  for (const auto& [pid, state, usage] : users) {
    const auto listed = others.extract(pid);
    const std::string framework(name_of(usage.framework));
    const PoolModel pool = usage.reserved ? gpu.pools.at(pid) : PoolModel();
    const auto on_card = [&](Bytes size) { return at_least_zero(size - pool.unmapped()); };
    const auto size = usage.reserved || listed.empty() ? usage.reserved : listed.mapped();
    add_part(pid, {{"framework", framework}},
             {.used = on_card(usage.allocated),
              .peak = on_card(usage.high),
              .step = state->step,
              .source = usage.framework,
              .batches = state->batches},
             plus(size, Bytes() - pool.unusable() - pool.unmapped()), plus(usage.cap, Bytes() - pool.unusable()));
    whole.sample.source = usage.framework;
    whole.sample.step = std::max(whole.sample.step, state->step);
    whole.sample.batches = std::max(whole.sample.batches, state->batches);
    whole.series.labels["framework"] = framework;
  }
  for (const auto& [pid, held] : others) add_part(pid, {}, {.used = held, .source = Source::nvml}, held, std::nullopt);
  std::ranges::set_difference(gpu.parts, parts, std::back_inserter(tick.ended));
  gpu.parts = std::move(parts);

  whole.sample.limit = lower(all_pools, all_caps);
  // A pool that its cap holds back loses nothing to other jobs.
  const auto is_listed = [&](const FrameworkProcess& user) { return card.held.contains(user.pid); };
  if (whole.sample.limit == all_pools && std::ranges::all_of(users, is_listed)) whole.sample.others = card.others;
  if (!card.uuid.empty()) whole.series.labels.insert({{"uuid", card.uuid}, {"model", card.model}});
  tick.readings.push_back(whole);
  add_split(whole, gpu, tick);
}

/// The pools can grow to their size at the driver's poll plus the memory that was free then. The poll came at some
/// moment between two reports, which gives only bounds. So the previous figure is kept while it is within them.
std::optional<Bytes> FrameworkSeries::room_for_pools(const GpuCard& card, Gpu& gpu) {
  if (!card.free) return std::nullopt;
  Bytes listed;
  for (const auto& [pid, size] : card.held) listed += gpu.reserved.contains(pid) ? size : Bytes();
  const Bytes now = sum_of(gpu.reserved);
  const Bytes before = gpu.reserved_at_poll.value_or(std::min(listed, now));
  gpu.most_for_pools = std::clamp(gpu.most_before_poll.value_or(*card.free + listed),
                                  *card.free + std::min(before, now), *card.free + std::max(before, now));
  return at_least_zero(*gpu.most_for_pools - now);
}

/// Split blocks can grow while the allocated memory stays level, so they need a series of their own. It begins when
/// they are large enough to cause a failure.
void FrameworkSeries::add_split(const Reading& whole, Gpu& gpu, Tick& tick) {
  Bytes split;
  for (const auto& [pid, pool] : gpu.pools) split += pool.unusable_split();
  const Sample& all = whole.sample;
  gpu.has_split_series = gpu.has_split_series || (all.limit && split >= large_cache_share * (*all.limit + split));
  if (!gpu.has_split_series) return;
  tick.readings.push_back(
      {{{SeriesType::gpu_split, whole.series.id.gpu}},
       {.time = all.time,
        .used = split,
        .limit = all.limit ? std::optional(split + at_least_zero(*all.limit - all.highest())) : std::nullopt,
        .step = all.step,
        .source = all.source}});
}

/// A library that allocates directly from the driver can leak without changing the framework's counters.
void FrameworkSeries::add_outside(const GpuCard& card, Gpu& gpu, Tick& tick) {
  Bytes outside;
  for (const auto& [pid, reserved] : gpu.reserved) {
    const auto held = card.held.find(pid);
    if (held != card.held.end()) outside += at_least_zero(held->second - reserved);
  }
  if (outside == Bytes()) return;
  gpu.first_outside = gpu.first_outside.value_or(outside);
  gpu.has_outside_series = gpu.has_outside_series || outside >= *gpu.first_outside + notable_outside_rise;
  if (!gpu.has_outside_series) return;
  tick.readings.push_back(
      {{{SeriesType::gpu_outside, card.id}},
       {.time = tick.time, .used = outside, .limit = plus(outside, card.free), .source = Source::nvml}});
}

}  // namespace oomcast::collect
