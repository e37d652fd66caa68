// The sender: the process that delivers alerts. Only it loads libcurl and OpenSSL, and no failure of it can stop the
// watcher. Its standard input is a socket to the watcher's `SenderLink`.
#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <future>
#include <list>
#include <mutex>
#include <thread>

#include "alerts/queue/channel_state.hpp"
#include "alerts/queue/sender_link.hpp"
#include "alerts/sender/delivery.hpp"

namespace oomcast::alerts {
namespace {

/// How long the sender goes on if the watcher has been killed.
constexpr Seconds orphan_timeout = 4s;
/// How often the outbox's file is read. Other senders change it, or die, without any notification.
constexpr Seconds busy_period = 1s;
constexpr Seconds idle_period = 1min;
/// The same during shutdown, while a message waits behind one that another sender is delivering.
constexpr Seconds shutdown_period = 100ms;
/// How often refused messages are tried again, and the files of other hosts are checked.
constexpr Seconds retry_refused_period = 5min;

Deadline steady_now() { return std::chrono::steady_clock::now(); }

/// May be called from any thread.
void send_reply(const SenderReply& reply) {
  const std::string packet = pack(reply);
  ::send(STDIN_FILENO, packet.data(), packet.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

/// Delivers one channel's messages on a thread of its own, so that a server that hangs delays no other channel.
///
/// It is not a `Worker`, because it has no queue of tasks. Its work comes from timers and from a file that other
/// processes also change, and an update must reach that file even while an attempt hangs.
class ChannelSender {
 public:
  ChannelSender(Channel channel, const SenderConfig& config)
      : channel_(std::move(channel)),
        run_(config.run),
        file_(config.home, channel_.id(), config.host, config.run),
        thread_([this](const std::stop_token& stop) { work(stop); }) {}

  /// When this returns, any message that the update leads to is on disk.
  void apply(const AlertUpdate& update) {
    const Lock lock(mutex_);
    change([&](ChannelState& state, Moment now) { state.incidents.apply(update, channel_, now, state.outbox); });
    wake();
  }

  /// Skips the current backoff. From now on the run counts as unwatched.
  void begin_shutdown(Deadline deadline) {
    const Lock lock(mutex_);
    deadline_ = deadline;
    change([](ChannelState& state, Moment) { state.outbox.retry_at = {}; });
    wake();
  }

  /// Waits until nothing more can be delivered before the deadline.
  DeliveryStatus finish() {
    Lock lock(mutex_);
    changed_.wait_until(lock, deadline_.value_or(Deadline()), [&] { return is_done_; });
    thread_.request_stop();
    const Outbox& outbox = file_.state().outbox;
    DeliveryStatus status = channel_.empty_status();
    status.delivered = delivered_;
    status.undelivered = outbox.undelivered_by(run_);
    status.is_kept = file_.is_on_disk();
    if (status.undelivered == 0) return status;
    status.problem = outbox.problem;
    if (status.problem.empty())
      status.problem = is_done_ && time_to_next() > 0s ? "held back by the service's rate limit" : "no answer in time";
    return status;
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  void wake() {
    is_woken_ = true;
    changed_.notify_all();
  }

  void work(const std::stop_token& stop) {
    Lock lock(mutex_);
    bool has_adopted_all = true;
    for (Deadline next_reset; !stop.stop_requested();) {
      is_woken_ = false;
      const bool is_reset = steady_now() >= next_reset;
      if (is_reset) next_reset = steady_now() + retry_refused_period;
      if (is_reset || !has_adopted_all) has_adopted_all = file_.adopt_orphans(std::chrono::system_clock::now());
      change([&](ChannelState& state, Moment) {
        if (is_reset) state.outbox.reset_retries();
      });
      if (!should_continue()) break;
      if (!send_one(lock)) changed_.wait_for(lock, stop, sleep_time(), [&] { return is_woken_; });
    }
    is_done_ = true;
    changed_.notify_all();
  }

  /// Brings the state up to date, takes over the messages that have no sender, and lets `edit` change the state.
  void change(const std::function<void(ChannelState&, Moment)>& edit) {
    const auto is_watched = [&](const std::string& run) { return run == run_ ? !deadline_ : file_.is_watched(run); };
    std::size_t dropped = 0;
    file_.change([&](ChannelState& state) {
      const Moment now = std::chrono::system_clock::now();
      state.incidents.review(is_watched, channel_, now, state.outbox);
      dropped = state.outbox.prune(now);
      adopt_messages(state.outbox);
      edit(state, now);
      adopt_messages(state.outbox);
    });
    for (const std::string& problem : file_.take_problems()) send_reply({.notice = problem});
    if (dropped == 0) return;
    send_reply({.notice = fmt::format("dropped {} of the alerts for {}, because they were too old or too many", dropped,
                                      channel_.name)});
  }

  void adopt_messages(Outbox& outbox) {
    for (QueuedMessage& queued : outbox.messages) {
      if (queued.owner.empty() || !file_.is_watched(queued.owner)) queued.owner = run_;
    }
  }

  /// Returns false if no message is due.
  bool send_one(Lock& lock) {
    if (time_to_next().value_or(Seconds::max()) > 0s) return false;
    std::optional<QueuedMessage> queued;
    change([&](ChannelState& state, Moment now) {
      queued = state.outbox.take(run_, rate_limits_of(channel_.service), now);
    });
    if (!queued) return false;
    lock.unlock();
    const SendResult result = deliver(*queued, channel_);
    lock.lock();
    change(
        [&, id = queued->message.id](ChannelState& state, Moment now) { state.outbox.record_result(id, result, now); });
    count_and_report(result);
    return true;
  }

  void count_and_report(const SendResult& result) {
    const bool was_working = std::exchange(last_status_, result.status) == SendResult::Status::delivered;
    const bool is_working = result.status == SendResult::Status::delivered;
    if (is_working) ++delivered_;
    // During shutdown, the final status reports a failure.
    if (deadline_ || is_working == was_working) return;
    send_reply({.notice = is_working ? fmt::format("alerts reach {} again", channel_.name)
                                     : fmt::format("cannot alert {}, and will keep trying: {}", channel_.name,
                                                   result.problem)});
  }

  [[nodiscard]] std::optional<Seconds> time_to_next() const {
    const auto due = file_.state().outbox.due(run_, rate_limits_of(channel_.service));
    return due ? std::optional<Seconds>(*due - std::chrono::system_clock::now()) : std::nullopt;
  }

  [[nodiscard]] Seconds sleep_time() const {
    const ChannelState& state = file_.state();
    const bool may_take_over = std::ranges::any_of(
        state.outbox.messages, [&](const QueuedMessage& queued) { return queued.owner != run_ && !queued.failed_at; });
    const bool is_busy = may_take_over || state.incidents.is_busy(std::chrono::system_clock::now());
    const Seconds period = is_busy ? busy_period : idle_period;
    const Seconds next = time_to_next().value_or(period);
    if (next > 0s) return std::min(next, period);
    return deadline_ ? shutdown_period : busy_period;
  }

  [[nodiscard]] bool should_continue() const {
    if (!deadline_) return true;
    const auto next = time_to_next();
    if (!next || steady_now() + std::max<Seconds>(*next, 0s) > *deadline_) return false;
    // The messages of earlier runs get only one attempt. Otherwise a dead server would delay every job's exit.
    return last_status_ != SendResult::Status::failed ||
           std::ranges::any_of(file_.state().outbox.messages, [&](const QueuedMessage& queued) {
             return queued.owner == run_ && queued.message.time >= started_ && !queued.is_reminder;
           });
  }

  Channel channel_;
  std::string run_;
  Moment started_ = std::chrono::system_clock::now();

  std::mutex mutex_;  ///< Guards everything below. It is never held during an attempt.
  std::condition_variable_any changed_;
  ChannelStateFile file_;
  bool is_woken_ = false;
  bool is_done_ = false;
  std::size_t delivered_ = 0;
  SendResult::Status last_status_ = SendResult::Status::delivered;
  std::optional<Deadline> deadline_;
  std::jthread thread_;
};

/// Empty if the other end is gone.
template <typename Message>
std::optional<Message> wait_for_packet(Descriptor& socket) {
  while (socket) {
    if (const auto packet = receive_packet(socket)) return unpack<Message>(*packet);
    pollfd wanted{.fd = socket.get(), .events = POLLIN};
    if (socket) ::poll(&wanted, 1, -1);
  }
  return std::nullopt;
}

/// Does not wait for threads that are in the middle of an attempt. Their messages stay in the outbox.
[[noreturn]] void reply_and_exit(std::vector<DeliveryStatus> statuses) {
  send_reply({.statuses = std::move(statuses)});
  std::_Exit(EXIT_SUCCESS);
}

[[noreturn]] void send_test_message(const std::vector<Channel>& channels, const AlertMessage& message) {
  const auto send_to = [&](const Channel& channel) {
    const SendResult result = deliver({.message = message}, channel);
    DeliveryStatus status = channel.empty_status();
    (result.status == SendResult::Status::delivered ? status.delivered : status.undelivered) = 1;
    status.problem = result.problem;
    return status;
  };
  std::list<std::future<DeliveryStatus>> attempts;
  for (const Channel& channel : channels) attempts.push_back(std::async(std::launch::async, send_to, channel));
  std::vector<DeliveryStatus> statuses(attempts.size());
  std::ranges::transform(attempts, statuses.begin(), &std::future<DeliveryStatus>::get);
  reply_and_exit(std::move(statuses));
}

[[noreturn]] void serve_watcher(const SenderConfig& config, Descriptor& socket) {
  std::list<ChannelSender> senders;
  for (const Channel& channel : config.channels) senders.emplace_back(channel, config);

  Seconds timeout = orphan_timeout;
  while (const auto command = wait_for_packet<SenderCommand>(socket)) {
    if (!command->update) {
      timeout = command->finish_within.value_or(timeout);
      break;
    }
    for (ChannelSender& sender : senders) sender.apply(*command->update);
    send_reply({.has_stored_update = true});
  }
  const Deadline deadline = steady_now() + timeout;
  for (ChannelSender& sender : senders) sender.begin_shutdown(deadline);
  std::vector<DeliveryStatus> statuses(senders.size());
  std::ranges::transform(senders, statuses.begin(), &ChannelSender::finish);
  reply_and_exit(std::move(statuses));
}

int sender_main() {
  // Closing this copy leaves standard input open, so a network connection can never get the number that replies go to.
  Descriptor socket(::dup(STDIN_FILENO));
  const auto config = wait_for_packet<SenderConfig>(socket);
  if (!config) {
    write_all(STDERR_FILENO, "oomcast-sender: this is started by oomcast; try `oomcast alert test`\n");
    return EXIT_FAILURE;
  }
  // The last message must go out even if a scheduler signals every process of the job.
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  curl_global_init(CURL_GLOBAL_DEFAULT);
  if (config->test) send_test_message(config->channels, *config->test);
  serve_watcher(*config, socket);
}

}  // namespace
}  // namespace oomcast::alerts

int main() {
  try {
    return oomcast::alerts::sender_main();
  } catch (const std::exception& error) {
    oomcast::write_all(STDERR_FILENO, error.what());
    return EXIT_FAILURE;
  }
}
