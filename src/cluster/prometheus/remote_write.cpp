#include "cluster/prometheus/remote_write.hpp"

#include <snappy.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/text.hpp"
#include "base/worker.hpp"

namespace oomcast::prometheus {
namespace {

/// The NaN that says that a series has ended.
constexpr std::uint64_t stale_marker = 0x7ff0000000000002;

// The messages are request {1 series}, series {1 label, 2 sample}, label {1 name, 2 value} and
// sample {1 double, 2 milliseconds}.
enum class WireType : std::uint8_t { varint = 0, fixed64 = 1, bytes = 2 };

void put_varint(std::string& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7U) out += static_cast<char>(number | 0x80U);
  out += static_cast<char>(number);
}

void put_tag(std::string& out, unsigned field, WireType type) {
  put_varint(out, field << 3U | static_cast<unsigned>(type));
}

void put_bytes(std::string& out, unsigned field, std::string_view content) {
  put_tag(out, field, WireType::bytes);
  put_varint(out, content.size());
  out += content;
}

std::string encoded_labels(LabelList labels) {
  std::ranges::sort(labels);
  std::string out;
  for (const auto& [name, value] : labels) {
    if (value.empty()) continue;
    std::string label;
    put_bytes(label, 1, name);
    put_bytes(label, 2, printable(value));
    put_bytes(out, 1, label);
  }
  return out;
}

void put_series(std::string& out, std::string labels, std::uint64_t value_bits, std::int64_t time_ms) {
  std::string sample;
  put_tag(sample, 1, WireType::fixed64);
  for (unsigned shift = 0; shift < 64; shift += 8) sample += static_cast<char>(value_bits >> shift);
  put_tag(sample, 2, WireType::varint);
  put_varint(sample, static_cast<std::uint64_t>(time_ms));
  put_bytes(labels, 2, sample);
  put_bytes(out, 1, labels);
}

}  // namespace

std::string WriteRequests::next(const Measures& measures, Moment time) {
  last_ms_ = std::max(last_ms_ + 1, static_cast<std::int64_t>(time.time_since_epoch() / 1ms));
  std::string request;
  const auto before = std::exchange(standing_, {});
  measures([&](const Metric& metric, LabelList labels, double value) {
    labels.insert(labels.end(), {{"__name__", metric.name}, {"job", "oomcast"}, {"instance", instance_}});
    const auto [series, is_new] = standing_.insert(encoded_labels(std::move(labels)));
    if (is_new) put_series(request, *series, std::bit_cast<std::uint64_t>(value), last_ms_);
  });
  for (const std::string& series : before) {
    if (!standing_.contains(series)) put_series(request, series, stale_marker, last_ms_);
  }
  std::string body;
  snappy::Compress(request.data(), request.size(), &body);
  return body;
}

namespace {

constexpr Seconds push_timeout = 20s;
constexpr Seconds first_pause = 500ms;
constexpr Seconds longest_pause = 30s;

}  // namespace

Pusher::Pusher(Endpoint endpoint, Transport transport)
    : endpoint_(std::move(endpoint)),
      transport_(std::move(transport)),
      thread_(thread_without_signals([this](const std::stop_token& stop) { work(stop); })) {}

void Pusher::push(std::string body) {
  const std::scoped_lock lock(mutex_);
  waiting_bytes_ += waiting_.emplace_back(std::move(body)).size();
  for (; waiting_bytes_ > most_waiting && waiting_.size() > 1; waiting_.pop_front())
    waiting_bytes_ -= waiting_.front().size();
  changed_.notify_all();
}

bool Pusher::flush(Seconds timeout) {
  std::unique_lock lock(mutex_);
  is_hurried_ = true;
  changed_.notify_all();
  const auto is_over = [&] { return has_given_up_ || (waiting_.empty() && !is_sending_); };
  return changed_.wait_for(lock, timeout, is_over) && !is_failing_;
}

std::optional<std::string> Pusher::take_problem() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(problem_, std::nullopt);
}

void Pusher::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  Seconds pause = first_pause;
  while (!has_given_up_ && changed_.wait(lock, stop, [&] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    http::Post post = post_to(endpoint_, std::move(waiting_.front()), push_timeout);
    post.headers.insert(post.headers.end(), {"Content-Encoding: snappy", "Content-Type: application/x-protobuf",
                                             "X-Prometheus-Remote-Write-Version: 0.1.0"});
    waiting_.pop_front();
    waiting_bytes_ -= post.body.size();
    const bool is_last_try = is_hurried_;
    is_sending_ = true;
    lock.unlock();
    const http::Answer answer = transport_(post, [&] { return stop.stop_requested(); });
    lock.lock();
    is_sending_ = false;

    const bool has_failed = answer.status / 100 != 2;
    if (has_failed) ++failures_;
    if (!std::exchange(is_failing_, has_failed) && has_failed) problem_ = problem_in(answer);
    const bool may_pass = answer.status == 0 || answer.status == 429 || answer.status >= 500;
    if (may_pass) waiting_bytes_ += waiting_.emplace_front(std::move(post.body)).size();
    has_given_up_ = may_pass && is_last_try;
    changed_.notify_all();
    if (may_pass) changed_.wait_for(lock, stop, pause, [&] { return is_hurried_; });
    pause = may_pass ? std::min(2 * pause, longest_pause) : first_pause;
  }
}

}  // namespace oomcast::prometheus
