#include "notify/outbox.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/digest.hpp"

namespace oomcast::notify {
namespace {

/// A forecast that has neither failed nor waited this long is still sent before a newer one.
constexpr Seconds fresh_for = 10s;
constexpr Seconds first_backoff = 1s;
/// Longer than the window of any rate.
constexpr Seconds attempts_kept_for = 2min;

auto has_id(const std::string& id) {
  return [&id](const Letter& letter) { return letter.bulletin.id == id; };
}

/// Each wait is up to a quarter shorter, by the letter, so that the hosts of a cluster do not come back at once.
Seconds backoff(int failures, const std::string& id) {
  const double spread = static_cast<double>(Digest().add(id).value() % 256) / 1024;
  return std::min(Outbox::longest_backoff, first_backoff * std::exp2(std::min(failures - 1, 16))) * (1 - spread);
}

bool is_overtaken_by(const Letter& letter, const Letter& later) {
  if (later.bulletin.incident != letter.bulletin.incident || later.bulletin.stage == Stage::event) return false;
  return letter.is_reminder || (letter.bulletin.is_forecast() && letter.bulletin.level < Level::critical);
}

}  // namespace

void Outbox::post(Bulletin bulletin, Moment now) {
  std::erase_if(letters, [&](const Letter& letter) {
    return letter.is_reminder && letter.bulletin.incident == bulletin.incident;
  });
  if (std::ranges::any_of(letters, has_id(bulletin.id))) return;
  letters.push_back({.bulletin = std::move(bulletin), .posted = now});
  retry_at = {};
}

void Outbox::remind(Bulletin bulletin, Moment now) {
  if (std::ranges::none_of(letters, has_id(bulletin.id)))
    letters.push_back({.bulletin = std::move(bulletin), .posted = now, .is_reminder = true});
}

void Outbox::refresh(const Bulletin& bulletin) {
  const auto letter = std::ranges::find_if(letters, has_id(bulletin.id));
  if (letter != letters.end()) letter->bulletin = bulletin;
}

void Outbox::absorb(const Outbox& other) {
  for (const Letter& letter : other.letters) {
    if (std::ranges::none_of(letters, has_id(letter.bulletin.id))) letters.push_back(letter);
  }
  std::ranges::stable_sort(letters, {}, &Letter::posted);
  blocked_until = std::max(blocked_until, other.blocked_until);
  if (problem.empty()) problem = other.problem;
}

void Outbox::try_afresh() {
  failures = 0;
  retry_at = {};
  for (Letter& letter : letters) letter.is_refused = false;
}

std::size_t Outbox::tidy(Moment now) {
  // The clock may have been put back.
  retry_at = std::min(retry_at, now + longest_backoff);
  blocked_until = std::min(blocked_until, now + longest_block);
  for (Moment& attempt : attempts) attempt = std::min(attempt, now);
  std::erase_if(attempts, [&](Moment attempt) { return now - attempt > attempts_kept_for; });

  for (auto letter = letters.begin(); letter != letters.end();) {
    const bool is_stale =
        (letter->has_failed || now - letter->posted > fresh_for) &&
        std::any_of(letter + 1, letters.end(), [&](const Letter& later) { return is_overtaken_by(*letter, later); });
    letter = is_stale ? letters.erase(letter) : letter + 1;
  }

  const std::size_t before = undelivered();
  std::erase_if(letters, [&](const Letter& letter) { return now - letter.posted > longest_wait; });
  while (letters.size() > most_letters)
    letters.erase(std::ranges::min_element(letters, {}, [](const Letter& letter) { return letter.bulletin.level; }));
  return before - undelivered();
}

std::optional<Moment> Outbox::due(std::span<const Rate> rates) const {
  if (std::ranges::all_of(letters, &Letter::is_refused)) return std::nullopt;
  Moment earliest = std::max(retry_at, blocked_until);
  for (const auto& [count, window] : rates) {
    if (attempts.size() >= count) earliest = std::max(earliest, attempts[attempts.size() - count] + window);
  }
  return earliest;
}

std::optional<Bulletin> Outbox::take(Moment now, std::span<const Rate> rates) {
  if (due(rates).value_or(Moment::max()) > now) return std::nullopt;
  // The most urgent thread goes first, and each thread in its order.
  const auto urgent = std::ranges::max_element(letters, {}, [](const Letter& letter) {
    return std::tuple(!letter.is_refused, !letter.is_reminder, letter.bulletin.level);
  });
  const auto first = std::ranges::find_if(letters, [&](const Letter& letter) {
    return !letter.is_refused && letter.bulletin.incident == urgent->bulletin.incident;
  });
  if (!rates.empty()) attempts.push_back(now);
  return first->bulletin;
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
  if (outcome.result == Outcome::Result::delivered || letter->is_reminder) {
    letters.erase(letter);
    if (outcome.result == Outcome::Result::delivered && std::ranges::none_of(letters, &Letter::has_failed))
      problem.clear();
  } else {
    letter->has_failed = true;
    letter->is_refused = outcome.result == Outcome::Result::refused;
  }
}

std::size_t Outbox::undelivered() const {
  return static_cast<std::size_t>(std::ranges::count(letters, false, &Letter::is_reminder));
}

}  // namespace oomcast::notify
