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
/// Longer than the window of any rate.
constexpr Seconds attempts_kept_for = 2min;

auto has_id(const std::string& id) {
  return [&id](const QueuedMessage& letter) { return letter.bulletin.id == id; };
}

/// Each wait is up to a quarter shorter, by the letter, so that the hosts of a cluster do not come back at once.
Seconds backoff(int failures, const std::string& id) {
  const double spread = static_cast<double>(Digest().add(id).value() % 256) / 1024;
  return std::min(Outbox::longest_backoff, first_backoff * std::exp2(std::min(failures - 1, 16))) * (1 - spread);
}

bool follows(const QueuedMessage& later, const QueuedMessage& letter) {
  return later.bulletin.incident == letter.bulletin.incident && later.bulletin.stage != Stage::event;
}

bool gives_way(const QueuedMessage& letter, const QueuedMessage& later) {
  const bool is_slight = letter.bulletin.is_forecast() && letter.bulletin.level < Level::critical;
  return follows(later, letter) && (letter.is_reminder || is_slight);
}

}  // namespace

void Outbox::post(AlertMessage bulletin, Moment now) {
  std::erase_if(letters, [&](const QueuedMessage& letter) {
    return letter.is_reminder && letter.bulletin.incident == bulletin.incident;
  });
  if (std::ranges::any_of(letters, has_id(bulletin.id))) return;
  // What was refused of its thread gets a chance to arrive first.
  for (QueuedMessage& letter : letters)
    letter.is_refused = letter.is_refused && letter.bulletin.incident != bulletin.incident;
  letters.push_back({.bulletin = std::move(bulletin), .posted = now});
  retry_at = {};
}

void Outbox::remind(AlertMessage bulletin, Moment now) {
  if (std::ranges::none_of(letters, has_id(bulletin.id)))
    letters.push_back({.bulletin = std::move(bulletin), .posted = now, .is_reminder = true});
}

void Outbox::refresh(const AlertMessage& bulletin) {
  const auto letter = std::ranges::find_if(letters, has_id(bulletin.id));
  if (letter != letters.end()) letter->bulletin = bulletin;
}

void Outbox::absorb(const Outbox& other) {
  for (const QueuedMessage& letter : other.letters) {
    if (std::ranges::none_of(letters, has_id(letter.bulletin.id))) letters.push_back(letter);
  }
  std::ranges::stable_sort(letters, {}, &QueuedMessage::posted);
  blocked_until = std::max(blocked_until, other.blocked_until);
  if (problem.empty()) problem = other.problem;
}

void Outbox::try_afresh() {
  failures = 0;
  retry_at = {};
  for (QueuedMessage& letter : letters) letter.is_refused = false;
}

std::size_t Outbox::tidy(Moment now) {
  // The clock may have been put back.
  retry_at = std::min(retry_at, now + longest_backoff);
  blocked_until = std::min(blocked_until, now + longest_block);
  for (Moment& attempt : attempts) attempt = std::min(attempt, now);
  std::erase_if(attempts, [&](Moment attempt) { return now - attempt > attempts_kept_for; });

  for (auto letter = letters.begin(); letter != letters.end();) {
    const bool is_stale =
        (letter->failed_at || now - letter->posted > fresh_for) &&
        std::any_of(letter + 1, letters.end(), [&](const QueuedMessage& later) { return gives_way(*letter, later); });
    letter = is_stale ? letters.erase(letter) : letter + 1;
  }

  const std::size_t before = undelivered();
  std::erase_if(letters, [&](const QueuedMessage& letter) { return now - letter.posted > longest_wait; });
  while (letters.size() > most_letters)
    letters.erase(
        std::ranges::min_element(letters, {}, [](const QueuedMessage& letter) { return letter.bulletin.level; }));
  return before - undelivered();
}

std::optional<Moment> Outbox::due(const std::string& carrier, std::span<const Rate> rates) const {
  if (std::ranges::none_of(letters,
                           [&](const QueuedMessage& each) { return each.carrier == carrier && !each.is_refused; }))
    return std::nullopt;
  Moment earliest = std::max(retry_at, blocked_until);
  for (const auto& [count, window] : rates) {
    if (attempts.size() >= count) earliest = std::max(earliest, attempts[attempts.size() - count] + window);
  }
  return earliest;
}

std::optional<QueuedMessage> Outbox::take(const std::string& carrier, std::span<const Rate> rates, Moment now) {
  if (due(carrier, rates).value_or(Moment::max()) > now) return std::nullopt;
  const QueuedMessage* best = nullptr;
  std::tuple<Moment, bool, int> best_rank;
  for (const QueuedMessage& letter : letters) {
    if (letter.is_refused) continue;
    const QueuedMessage& first = *std::ranges::find_if(letters, [&](const QueuedMessage& each) {
      return !each.is_refused && each.bulletin.incident == letter.bulletin.incident;
    });
    // The most urgent thread goes first, and each in its order. After a failure the threads take turns, since the fault
    // may be one letter's own.
    const std::tuple rank(failures > 0 ? first.failed_at.value_or(Moment()) : Moment(), letter.is_reminder,
                          -static_cast<int>(letter.bulletin.level));
    if (first.carrier != carrier || (best != nullptr && rank >= best_rank)) continue;
    best = &first;
    best_rank = rank;
  }
  if (best == nullptr) return std::nullopt;
  if (!rates.empty()) attempts.push_back(now);
  return *best;
}

void Outbox::settle(const std::string& id, const Outcome& outcome, Moment now) {
  // The service may have counted the attempt at any time until its answer.
  if (!attempts.empty()) attempts.back() = now;
  failures = outcome.result == Outcome::Result::failed ? failures + 1 : 0;
  if (failures > 0) retry_at = now + backoff(failures, id);
  if (outcome.wait > 0s) blocked_until = now + std::min(outcome.wait, longest_block);
  if (outcome.result != Outcome::Result::delivered) problem = outcome.problem;

  const auto letter = std::ranges::find_if(letters, has_id(id));
  if (letter == letters.end()) return;
  const bool has_arrived = outcome.result == Outcome::Result::delivered;
  if (!has_arrived && !letter->is_reminder) {
    letter->failed_at = now;
    letter->is_refused = outcome.result == Outcome::Result::refused;
    std::ranges::copy(outcome.reached, std::back_inserter(letter->reached));
    return;
  }
  for (QueuedMessage& earlier : std::span(letters.begin(), letter)) {
    if (has_arrived && follows(*letter, earlier)) earlier.bulletin.is_overtaken = true;
  }
  letters.erase(letter);
  if (has_arrived &&
      std::ranges::none_of(letters, [](const QueuedMessage& each) { return each.failed_at.has_value(); }))
    problem.clear();
}

std::size_t Outbox::undelivered() const {
  return static_cast<std::size_t>(std::ranges::count(letters, false, &QueuedMessage::is_reminder));
}

std::size_t Outbox::undelivered_by(const std::string& carrier) const {
  return static_cast<std::size_t>(std::ranges::count_if(
      letters, [&](const QueuedMessage& each) { return each.carrier == carrier && !each.is_reminder; }));
}

}  // namespace oomcast::alerts
