#include "alerts/queue/outbox.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/digest.hpp"

namespace oomcast::alerts {
namespace {

/// A forecast that has neither failed nor waited this long is still sent before a newer one.
constexpr Seconds fresh_for = 10s;
constexpr Seconds first_backoff = 1s;
/// Longer than the window of any rate limit.
constexpr Seconds attempts_kept_for = 2min;

auto has_id(const std::string& id) {
  return [&id](const QueuedMessage& queued) { return queued.message.id == id; };
}

/// Each wait is up to a quarter shorter, depending on the message, so that the hosts of a cluster do not all
/// retry at once.
Seconds backoff(int failures, const std::string& id) {
  const double spread = static_cast<double>(Digest().add(id).value() % 256) / 1024;
  return std::min(Outbox::longest_backoff, first_backoff * std::exp2(std::min(failures - 1, 16))) * (1 - spread);
}

bool follows(const QueuedMessage& later, const QueuedMessage& queued) {
  return later.message.incident == queued.message.incident && later.message.stage != Stage::event;
}

bool is_superseded(const QueuedMessage& queued, const QueuedMessage& later) {
  const bool is_minor = queued.message.is_forecast() && queued.message.level < Level::critical;
  return follows(later, queued) && (queued.is_reminder || is_minor);
}

}  // namespace

void Outbox::post(AlertMessage message, Moment now) {
  std::erase_if(messages, [&](const QueuedMessage& queued) {
    return queued.is_reminder && queued.message.incident == message.incident;
  });
  if (std::ranges::any_of(messages, has_id(message.id))) return;
  // Refused messages of the same incident get another chance to arrive first.
  for (QueuedMessage& queued : messages)
    queued.is_refused = queued.is_refused && queued.message.incident != message.incident;
  messages.push_back({.message = std::move(message), .posted = now});
  retry_at = {};
}

void Outbox::remind(AlertMessage message, Moment now) {
  if (std::ranges::none_of(messages, has_id(message.id)))
    messages.push_back({.message = std::move(message), .posted = now, .is_reminder = true});
}

void Outbox::refresh(const AlertMessage& message) {
  const auto queued = std::ranges::find_if(messages, has_id(message.id));
  if (queued != messages.end()) queued->message = message;
}

void Outbox::merge(const Outbox& other) {
  for (const QueuedMessage& queued : other.messages) {
    if (std::ranges::none_of(messages, has_id(queued.message.id))) messages.push_back(queued);
  }
  std::ranges::stable_sort(messages, {}, &QueuedMessage::posted);
  blocked_until = std::max(blocked_until, other.blocked_until);
  if (problem.empty()) problem = other.problem;
}

void Outbox::reset_retries() {
  failures = 0;
  retry_at = {};
  for (QueuedMessage& queued : messages) queued.is_refused = false;
}

std::size_t Outbox::prune(Moment now) {
  // The clock may have been set back.
  retry_at = std::min(retry_at, now + longest_backoff);
  blocked_until = std::min(blocked_until, now + longest_block);
  for (Moment& attempt : attempts) attempt = std::min(attempt, now);
  std::erase_if(attempts, [&](Moment attempt) { return now - attempt > attempts_kept_for; });

  for (auto queued = messages.begin(); queued != messages.end();) {
    const bool is_stale = (queued->failed_at || now - queued->posted > fresh_for) &&
                          std::any_of(queued + 1, messages.end(),
                                      [&](const QueuedMessage& later) { return is_superseded(*queued, later); });
    queued = is_stale ? messages.erase(queued) : queued + 1;
  }

  const std::size_t before = undelivered();
  std::erase_if(messages, [&](const QueuedMessage& queued) { return now - queued.posted > longest_wait; });
  while (messages.size() > most_messages) {
    messages.erase(
        std::ranges::min_element(messages, {}, [](const QueuedMessage& queued) { return queued.message.level; }));
  }
  return before - undelivered();
}

std::optional<Moment> Outbox::due(const std::string& owner, std::span<const RateLimit> limits) const {
  if (std::ranges::none_of(messages,
                           [&](const QueuedMessage& each) { return each.owner == owner && !each.is_refused; }))
    return std::nullopt;
  Moment earliest = std::max(retry_at, blocked_until);
  for (const auto& [count, window] : limits) {
    if (attempts.size() >= count) earliest = std::max(earliest, attempts[attempts.size() - count] + window);
  }
  return earliest;
}

std::optional<QueuedMessage> Outbox::take(const std::string& owner, std::span<const RateLimit> limits, Moment now) {
  if (due(owner, limits).value_or(Moment::max()) > now) return std::nullopt;
  const QueuedMessage* best = nullptr;
  std::tuple<Moment, bool, int> best_rank;
  for (const QueuedMessage& queued : messages) {
    if (queued.is_refused) continue;
    const QueuedMessage& first = *std::ranges::find_if(messages, [&](const QueuedMessage& each) {
      return !each.is_refused && each.message.incident == queued.message.incident;
    });
    // The most urgent incident goes first, with its messages in order. After a failure the incidents take turns, since
    // one message may be the cause.
    const std::tuple rank(failures > 0 ? first.failed_at.value_or(Moment()) : Moment(), queued.is_reminder,
                          -static_cast<int>(queued.message.level));
    if (first.owner != owner || (best != nullptr && rank >= best_rank)) continue;
    best = &first;
    best_rank = rank;
  }
  if (best == nullptr) return std::nullopt;
  if (!limits.empty()) attempts.push_back(now);
  return *best;
}

void Outbox::record_result(const std::string& id, const SendResult& result, Moment now) {
  // The service may have counted the attempt at any time until its answer.
  if (!attempts.empty()) attempts.back() = now;
  failures = result.status == SendResult::Status::failed ? failures + 1 : 0;
  if (failures > 0) retry_at = now + backoff(failures, id);
  if (result.wait > 0s) blocked_until = now + std::min(result.wait, longest_block);
  if (result.status != SendResult::Status::delivered) problem = result.problem;

  const auto queued = std::ranges::find_if(messages, has_id(id));
  if (queued == messages.end()) return;
  const bool has_arrived = result.status == SendResult::Status::delivered;
  if (!has_arrived && !queued->is_reminder) {
    queued->failed_at = now;
    queued->is_refused = result.status == SendResult::Status::refused;
    std::ranges::copy(result.reached, std::back_inserter(queued->reached));
    return;
  }
  for (QueuedMessage& earlier : std::span(messages.begin(), queued)) {
    if (has_arrived && follows(*queued, earlier)) earlier.message.is_outdated = true;
  }
  messages.erase(queued);
  if (has_arrived &&
      std::ranges::none_of(messages, [](const QueuedMessage& each) { return each.failed_at.has_value(); }))
    problem.clear();
}

std::size_t Outbox::undelivered() const {
  return static_cast<std::size_t>(std::ranges::count(messages, false, &QueuedMessage::is_reminder));
}

std::size_t Outbox::undelivered_by(const std::string& owner) const {
  return static_cast<std::size_t>(std::ranges::count_if(
      messages, [&](const QueuedMessage& each) { return each.owner == owner && !each.is_reminder; }));
}

}  // namespace oomcast::alerts
