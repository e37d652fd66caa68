#include "cluster/prometheus/publish.hpp"

#include <fmt/format.h>
#include <snappy.h>

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "base/varint.hpp"

namespace oomcast::prometheus {
namespace {

constexpr Seconds push_timeout = 20s;
constexpr Seconds first_push_backoff = 500ms;
constexpr Seconds longest_push_backoff = 30s;

/// The NaN that says that a series has ended.
constexpr std::uint64_t stale_marker = 0x7ff0000000000002;

// The protobuf messages are request {1 series}, series {1 label, 2 sample}, label {1 name, 2 value} and
// sample {1 double, 2 milliseconds}.
enum class WireType : std::uint8_t { varint = 0, fixed64 = 1, bytes = 2 };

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

std::string exposition(const MetricSource& metrics) {
  std::map<std::string_view, std::string> jobs;
  metrics([&](const Metric& metric, const LabelList& labels, double value) {
    std::string& text = jobs[metric.name];
    if (text.empty()) {
      text = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", metric.name, metric.help,
                         metric.is_counter() ? "counter" : "gauge");
    }
    text += metric.name;
    char before = '{';
    for (const auto& [name, content] : labels) {
      if (content.empty()) continue;
      text.append(1, std::exchange(before, ',')).append(name).append("=\"");
      // One byte of broken UTF-8 in a process's name would fail the whole scrape.
      for (const char c : printable(content)) text.append(c == '\\' || c == '"' ? 1 : 0, '\\').push_back(c);
      text += '"';
    }
    fmt::format_to(std::back_inserter(text), "{} {}\n", before == ',' ? "}" : "", value);
  });
  std::string whole;
  for (const auto& [name, text] : jobs) whole += text;
  return whole;
}

std::string WriteRequests::next(const MetricSource& metrics, Moment time) {
  last_ms_ = std::max(last_ms_ + 1, static_cast<std::int64_t>(time.time_since_epoch() / 1ms));
  std::string request;
  const auto before = std::exchange(live_series_, {});
  metrics([&](const Metric& metric, LabelList labels, double value) {
    labels.insert(labels.end(), {{"__name__", metric.name}, {"job", "oomcast"}, {"instance", instance_}});
    const auto [series, is_new] = live_series_.insert(encoded_labels(std::move(labels)));
    if (is_new) put_series(request, *series, std::bit_cast<std::uint64_t>(value), last_ms_);
  });
  for (const std::string& series : before) {
    if (!live_series_.contains(series)) put_series(request, series, stale_marker, last_ms_);
  }
  std::string body;
  snappy::Compress(request.data(), request.size(), &body);
  return body;
}

void Pusher::push(std::string body) {
  const std::scoped_lock lock(mutex_);
  waiting_bytes_ += waiting_.emplace_back(std::move(body)).size();
  for (; waiting_bytes_ > most_waiting && waiting_.size() > 1; waiting_.pop_front())
    waiting_bytes_ -= waiting_.front().size();
  if (std::exchange(is_idle_, false)) schedule_attempt();
}

bool Pusher::flush(Seconds timeout) {
  skip_backoff_.request_stop();
  const bool is_done = worker_.wait(timeout);
  const std::scoped_lock lock(mutex_);
  return is_done && !is_failing_;
}

void Pusher::schedule_attempt() {
  worker_.post([this](const std::stop_token& stop) { send_oldest(stop); });
}

void Pusher::send_oldest(const std::stop_token& stop) {
  const std::stop_callback wake_at_exit(stop, [this] { skip_backoff_.request_stop(); });
  const bool is_last_try = !sleep_unless_stopped(skip_backoff_.get_token(), backoff_);
  if (stop.stop_requested()) return;

  std::unique_lock lock(mutex_);
  http::ClientRequest post = post_to(endpoint_, std::move(waiting_.front()), push_timeout);
  waiting_.pop_front();
  waiting_bytes_ -= post.body.size();
  lock.unlock();
  post.headers.insert(post.headers.end(), {"Content-Encoding: snappy", "Content-Type: application/x-protobuf",
                                           "X-Prometheus-Remote-Write-Version: 0.1.0"});
  const http::ClientResponse response = transport_(post, [&] { return stop.stop_requested(); });
  const bool is_temporary = response.status == 0 || response.status == 429 || response.status >= 500;
  backoff_ = is_temporary ? std::clamp(2 * backoff_, first_push_backoff, longest_push_backoff) : 0s;

  lock.lock();
  if (is_temporary) waiting_bytes_ += waiting_.emplace_front(std::move(post.body)).size();
  is_idle_ = waiting_.empty();
  if (!is_idle_ && (!is_temporary || !is_last_try)) schedule_attempt();
  is_failing_ = response.status / 100 != 2;
  if (is_failing_) throw std::runtime_error(problem_in(response));
}

}  // namespace oomcast::prometheus
