#include "alerts/sender/route.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "alerts/sender/delivery.hpp"

namespace oomcast::sender {
namespace {

/// How often the file is read: other couriers change it, and die, without a word.
constexpr Seconds busy_period = 1s;
constexpr Seconds idle_period = 1min;
/// At the end, while a letter waits behind one that another courier is sending.
constexpr Seconds shortest_pause = 100ms;
/// How often what was refused is tried again, and other hosts' leavings are looked for.
constexpr Seconds fresh_start_period = 5min;

}  // namespace

Route::Route(alerts::Channel channel, const alerts::SenderConfig& errand,
             std::function<void(const std::string&)> notice)
    : channel_(std::move(channel)),
      run_(errand.run),
      notice_(std::move(notice)),
      file_(errand.home, channel_.id(), errand.host, errand.run),
      thread_([this](const std::stop_token& stop) { work(stop); }) {}

void Route::hear(const alerts::AlertUpdate& news) {
  const Lock lock(mutex_);
  change([&](alerts::ChannelState& mail, Moment now) { mail.incidents.hear(news, channel_, now, mail.outbox); });
  has_news_ = true;
  changed_.notify_all();
}

void Route::begin_shutdown(Instant deadline) {
  const Lock lock(mutex_);
  deadline_ = deadline;
  change([](alerts::ChannelState& mail, Moment) { mail.outbox.retry_at = {}; });
  has_news_ = true;
  changed_.notify_all();
}

alerts::DeliveryStatus Route::finish() {
  Lock lock(mutex_);
  changed_.wait_until(lock, deadline_.value_or(Instant()), [&] { return is_done_; });
  thread_.request_stop();
  const alerts::Outbox& outbox = file_.mail().outbox;
  alerts::DeliveryStatus left = channel_.remainder();
  left.delivered = delivered_;
  left.undelivered = outbox.undelivered_by(run_);
  left.is_kept = file_.is_on_disk();
  if (left.undelivered == 0) return left;
  left.problem = outbox.problem;
  if (left.problem.empty())
    left.problem = is_done_ && time_to_next() > 0s ? "held back by the service's rate limit" : "no answer in time";
  return left;
}

void Route::work(const std::stop_token& stop) {
  Lock lock(mutex_);
  bool has_all = true;
  for (Instant fresh_start; !stop.stop_requested();) {
    has_news_ = false;
    const bool is_fresh_start = Clock::now() >= fresh_start;
    if (is_fresh_start) fresh_start = Clock::now() + fresh_start_period;
    if (is_fresh_start || !has_all) has_all = file_.adopt_orphans(std::chrono::system_clock::now());
    change([&](alerts::ChannelState& mail, Moment) {
      if (is_fresh_start) mail.outbox.try_afresh();
    });
    if (!is_worth_waiting_for()) break;
    if (!send_one(lock)) changed_.wait_for(lock, stop, pause(), [&] { return has_news_; });
  }
  is_done_ = true;
  changed_.notify_all();
}

Seconds Route::pause() const {
  const alerts::ChannelState& mail = file_.mail();
  const bool may_inherit = std::ranges::any_of(mail.outbox.letters, [&](const alerts::QueuedMessage& letter) {
    return letter.carrier != run_ && !letter.failed_at;
  });
  const bool is_busy = may_inherit || mail.incidents.is_busy(std::chrono::system_clock::now());
  const Seconds period = is_busy ? busy_period : idle_period;
  const Seconds next = time_to_next().value_or(period);
  if (next > 0s) return std::min(next, period);
  return deadline_ ? shortest_pause : busy_period;
}

void Route::change(const std::function<void(alerts::ChannelState&, Moment)>& edit) {
  const auto is_watched = [&](const std::string& run) { return run == run_ ? !deadline_ : file_.is_watched(run); };
  std::size_t dropped = 0;
  file_.change([&](alerts::ChannelState& mail) {
    const Moment now = std::chrono::system_clock::now();
    mail.incidents.review(is_watched, channel_, now, mail.outbox);
    dropped = mail.outbox.tidy(now);
    const auto adopt = [&] {
      for (alerts::QueuedMessage& letter : mail.outbox.letters) {
        if (letter.carrier.empty() || !file_.is_watched(letter.carrier)) letter.carrier = run_;
      }
    };
    adopt();
    edit(mail, now);
    adopt();
  });
  for (const std::string& problem : file_.take_problems()) notice_(problem);
  if (dropped > 0)
    notice_(fmt::format("gave up on {} of the alerts for {}, as too old or too many", dropped, channel_.name));
}

bool Route::send_one(Lock& lock) {
  if (time_to_next().value_or(Seconds::max()) > 0s) return false;
  std::optional<alerts::QueuedMessage> letter;
  change([&](alerts::ChannelState& mail, Moment now) {
    letter = mail.outbox.take(run_, rates_of(channel_.service), now);
  });
  if (!letter) return false;
  lock.unlock();
  const alerts::Outcome outcome = deliver(*letter, channel_);
  lock.lock();
  change(
      [&, id = letter->bulletin.id](alerts::ChannelState& mail, Moment now) { mail.outbox.settle(id, outcome, now); });
  note(outcome);
  return true;
}

void Route::note(const alerts::Outcome& outcome) {
  const bool was_well = std::exchange(last_result_, outcome.result) == alerts::Outcome::Result::delivered;
  const bool is_well = outcome.result == alerts::Outcome::Result::delivered;
  if (is_well) ++delivered_;
  // At the end, the remainder says it.
  if (deadline_ || is_well == was_well) return;
  notice_(is_well ? fmt::format("alerts reach {} again", channel_.name)
                  : fmt::format("cannot alert {}, and will keep trying: {}", channel_.name, outcome.problem));
}

std::optional<Seconds> Route::time_to_next() const {
  const auto due = file_.mail().outbox.due(run_, rates_of(channel_.service));
  return due ? std::optional<Seconds>(*due - std::chrono::system_clock::now()) : std::nullopt;
}

bool Route::is_worth_waiting_for() const {
  if (!deadline_) return true;
  const auto next = time_to_next();
  if (!next || Clock::now() + std::max<Seconds>(*next, 0s) > *deadline_) return false;
  // What earlier runs have left gets one attempt, or a dead server would hold up every job's exit.
  return last_result_ != alerts::Outcome::Result::failed ||
         std::ranges::any_of(file_.mail().outbox.letters, [&](const alerts::QueuedMessage& letter) {
           return letter.carrier == run_ && letter.bulletin.time >= started_ && !letter.is_reminder;
         });
}

}  // namespace oomcast::sender
