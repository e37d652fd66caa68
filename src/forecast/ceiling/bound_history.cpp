#include "forecast/ceiling/bound_history.hpp"

#include <algorithm>
#include <ranges>

#include "forecast/thresholds.hpp"

namespace oomcast::forecast {
namespace {

/// The pace is taken from the latest few surveys, and from the one before them if they show too few items.
constexpr std::size_t most_positions = 4;
constexpr std::int64_t enough_items = 16;

Bytes item_size_of(const Bound& buffer, Kind kind) {
  return kind == Kind::gpu ? buffer.gpu_item_size : buffer.host_item_size;
}

}  // namespace

void BoundHistory::add(const Survey& survey, std::optional<std::int64_t> step) {
  for (const Bound& bound : survey.bounds) {
    Progress& progress = progress_[{survey.pid, bound.identity}];
    auto& positions = progress.positions;
    // A new iterator or buffer often has the address of the previous one.
    if (bound.total != progress.bound.total || bound.done < progress.bound.done) positions.clear();
    if (!positions.empty() && positions.back().time >= survey.time) continue;
    if (positions.size() == most_positions)
      positions.erase(positions.begin() + (bound.done - positions[1].done < enough_items ? 1 : 0));
    positions.push_back({survey.time, bound.done, step});
    // The path by which a survey reaches an object depends on where the job was paused, so the first name is kept.
    const BoundId id = positions.size() > 1 ? progress.id() : BoundId(bound.name, bound.number);
    progress.bound = bound;
    std::tie(progress.bound.name, progress.bound.number) = id;
  }
  std::erase_if(progress_, [&](const auto& entry) {
    return entry.first.first == survey.pid && entry.second.positions.back().time < survey.time;
  });
}

void BoundHistory::forget_before(Seconds time) {
  std::erase_if(progress_, [&](const auto& entry) { return entry.second.positions.back().time < time; });
}

std::optional<Estimate> BoundHistory::estimate(const PresentGrowth& growth,
                                               const std::map<BoundId, Bytes>& excluded) const {
  std::vector<const Progress*> buffers;
  std::optional<Estimate> longest;
  for (const auto& [key, progress] : progress_) {
    if (progress.advance() <= 0 || progress.remaining() < 0 || excluded.contains(progress.id())) continue;
    if (is_buffer(progress.bound.kind)) {
      buffers.push_back(&progress);
    } else if (const auto found = by_loop(progress, growth); found && (!longest || found->end > longest->end)) {
      longest = found;
    }
  }
  auto filling = by_buffers(buffers, growth);
  if (!filling) return longest;
  // The loop that fills a buffer may end before the buffer is full.
  if (longest && longest->end < filling->end && !growth.has_room_for(*filling)) {
    filling->ceiling.usage = longest->ceiling.usage;
    std::tie(filling->bound, filling->least, filling->end) = std::tie(longest->bound, longest->least, longest->end);
  }
  return filling;
}

bool BoundHistory::contains(const BoundId& bound) const {
  return std::ranges::any_of(progress_, [&](const auto& entry) { return entry.second.id() == bound; });
}

/// Buffers often fill side by side, as the arrays of a replay buffer or the caches of several workers do.
std::optional<Estimate> BoundHistory::by_buffers(const std::vector<const Progress*>& buffers,
                                                 const PresentGrowth& growth) {
  // A count of whole items may be off by one, which gives a range for the rate at which the buffers fill.
  const auto rate_of = [&](const Progress* buffer, double error = 0) {
    return std::max(buffer->advance() + error, 0.5) * item_size_of(buffer->bound, growth.kind) / buffer->span();
  };
  // A buffer that has just become full has no room left, but it still accounts for its part of the growth so far.
  auto with_room = buffers | std::views::filter([](const Progress* buffer) { return buffer->remaining() > 0; });
  if (with_room.empty()) return std::nullopt;
  const Progress* const fastest = std::ranges::max(with_room, {}, rate_of);
  BytesPerSecond slowest_rate;
  BytesPerSecond fastest_rate;
  Bytes room;
  Certainty certainty = fastest->bound.certainty;
  for (const Progress* buffer : buffers) {
    if (rate_of(buffer) < threshold::least_share_of_fastest_buffer * rate_of(fastest)) continue;
    // The room of the slower buffers is part of the ceiling too, so an early warning needs all of them to be exact.
    if (buffer->bound.certainty != Certainty::exact) certainty = std::max(certainty, Certainty::at_most);
    slowest_rate += rate_of(buffer, -1);
    fastest_rate += rate_of(buffer, +1);
    const Bytes since_survey = rate_of(buffer) * (growth.now - buffer->positions.back().time);
    room += at_least_zero(buffer->remaining() * item_size_of(buffer->bound, growth.kind) - since_survey);
  }
  if (fastest_rate < threshold::least_buffer_share * growth.rate) return std::nullopt;

  // The items' sizes are estimates, so they are scaled as far as the measured growth demands.
  const double scale = std::clamp(1.0, growth.rate / fastest_rate, growth.rate / slowest_rate);
  const Bound& bound = fastest->bound;
  return Estimate{.ceiling = {.usage = growth.used + scale * room,
                              .kind = bound.kind,
                              .name = bound.name,
                              .items = bound.total,
                              .item_size = scale * item_size_of(bound, growth.kind),
                              .certainty = certainty},
                  .bound = fastest->id(),
                  .least = growth.used + std::min(scale, 1.0) * room,
                  .end = growth.now + scale * room / growth.rate,
                  .surveys = fastest->positions.size()};
}

std::optional<Estimate> BoundHistory::by_loop(const Progress& loop, const PresentGrowth& growth) {
  const Bound& bound = loop.bound;
  const Seconds item_time = loop.span() / loop.advance();
  const Seconds age = item_time * static_cast<double>(bound.done) + (growth.now - loop.positions.back().time);
  if (loop.advance() < threshold::least_loop_advance || age < threshold::least_loop_share * growth.lasted)
    return std::nullopt;
  const auto& [first, last] = std::tie(loop.positions.front(), loop.positions.back());
  // The item that the loop has just taken is counted as done, though its work is still to come.
  const Seconds end = std::max(last.time + item_time * (loop.remaining() + 0.5), growth.now);
  const Bytes rise = growth.rate * (end - growth.now);
  return Estimate{.ceiling = {.usage = growth.used + rise,
                              .kind = bound.kind,
                              .name = bound.name,
                              .items = bound.total,
                              .item_size = growth.rate * item_time,
                              .is_in_training = first.step != last.step,
                              .certainty = bound.certainty},
                  .bound = loop.id(),
                  .least = growth.used + rise * (loop.advance() / (loop.advance() + 1)),
                  .end = end,
                  .surveys = loop.positions.size()};
}

}  // namespace oomcast::forecast
