#include "cluster/prometheus/client.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/masker/masker.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "logs/formats/json_events.hpp"

namespace oomcast::prometheus {

namespace {

constexpr Seconds query_timeout = 1min;
/// A time range with few series says little about the next one, so a chunk is at most this many times the last.
constexpr std::int64_t chunk_growth = 8;

// Bounds on what a faulty server can make us hold.
constexpr std::size_t longest_query_response = 128U << 20U;
constexpr std::size_t most_labels = 128;
constexpr std::size_t longest_label = 256;
constexpr double latest_time = 1e11;

/// A series is at data.result[], its labels below `metric`, and its pairs at `values`[] or `value`.
constexpr std::size_t series_depth = 3;

class QueryResultReader final : public logs::JsonEvents {
 public:
  using JsonEvents::JsonEvents;

  QueryResult result;
  std::string status;

 private:
  [[nodiscard]] bool is_in_result() const {
    return path().size() >= series_depth && path()[0] == "data" && path()[1] == "result";
  }

  void on_scalar(std::optional<double> number, const std::string& text) override {
    if (path().size() == 1 && path()[0] == "status") status = text;
    if (path().size() == 1 && path()[0] == "error") result.error = printable(shortened(text, longest_label));
    if (!is_in_result() || path().size() < series_depth + 2) return;
    const std::string& part = path()[series_depth];
    if (part == "metric" && series_.labels.size() < most_labels) {
      series_.labels[printable(shortened(path().back(), longest_label))] = printable(shortened(text, longest_label));
    } else if (part == "values" || part == "value") {
      if (++items_ == 1) time_ = number.value_or(-1);
      const bool is_valid = items_ == 2 && number && time_ >= 0 && time_ < latest_time;
      if (is_valid && (series_.points.empty() || Moment(Seconds(time_)) > series_.points.back().time))
        series_.points.push_back({Moment(Seconds(time_)), *number});
    }
  }

  void on_leave() override {
    items_ = 0;
    if (!is_in_result() || path().size() != series_depth) return;
    if (!series_.points.empty()) result.series.push_back(std::move(series_));
    series_ = {};
  }

  TimeSeries series_;
  std::size_t items_ = 0;  ///< How many items of the current [time, value] pair have been read.
  double time_ = 0;
};

}  // namespace

http::ClientRequest post_to(const Endpoint& endpoint, std::string body, Seconds timeout) {
  http::ClientRequest post{.url = endpoint.url,
                           .body = std::move(body),
                           .ca_file = endpoint.ca_file,
                           .timeout = timeout,
                           .longest_response = 1U << 16U};
  if (!endpoint.token.empty()) post.headers.push_back("Authorization: Bearer " + endpoint.token);
  return post;
}

std::string problem_in(const http::ClientResponse& response) {
  if (response.status == 0) return printable(response.problem);
  if (response.status == 401 || response.status == 403)
    return fmt::format("HTTP {}; give a login in the URL, or prometheus.token in the config", response.status);
  const std::string text = Masker::of_this_process().text(trim(response.body));
  if (text.empty() || text.starts_with('<')) return fmt::format("HTTP {}; check the URL", response.status);
  return fmt::format("HTTP {}: {}", response.status, printable(shortened(text.substr(0, text.find('\n')), 200)));
}

std::optional<QueryResult> parse_query_result(std::string_view json) {
  const logs::Remarks remarks("the answer");
  QueryResultReader reader(remarks);
  try {
    if (!nlohmann::json::sax_parse(json, &reader)) return std::nullopt;
  } catch (const UserError&) {
    return std::nullopt;
  }
  if (reader.status != "success" && reader.result.error.empty()) return std::nullopt;
  return std::move(reader.result);
}

std::vector<TimeSeries> Client::instant(const std::string& query) const {
  return ask("query", "query=" + percent_encoded(query));
}

std::vector<TimeSeries> Client::over(const Range& range, const std::string& query) const {
  // Without `nocache`, VictoriaMetrics moves the times to suit its cache. Without the extra 5 ms, rounding may lose
  // the last point.
  return ask("query_range", fmt::format("query={}&start={:.3f}&end={:.3f}&step={}ms&nocache=1", percent_encoded(query),
                                        range.first.time_since_epoch().count(),
                                        Moment(range.at(range.count - 1) + 5ms).time_since_epoch().count(),
                                        std::llround(range.step / 1ms)));
}

std::vector<TimeSeries> Client::ask(std::string_view route, const std::string& form) const {
  using enum QueryError::Reason;
  http::ClientRequest post = post_to(endpoint_, form, query_timeout);
  Url url = Url::parse(post.url).value_or(Url());
  url.path += fmt::format("{}api/v1/{}", url.path.ends_with('/') ? "" : "/", route);
  post.url = url.text();
  post.longest_response = longest_query_response;

  const http::ClientResponse response = transport_(post, cancel_);
  if (response.is_too_long) throw QueryError(too_large, "the response is over 128 MiB");
  auto parsed = parse_query_result(response.body);
  if (parsed && !parsed->error.empty()) {
    // A server's limit on samples gives 422, as do some faults of a query that parses.
    if (response.status == 422) throw QueryError(too_large, parsed->error);
    throw QueryError(response.status == 400 ? bad_query : unavailable, parsed->error);
  }
  if (response.status != 200) throw QueryError(unavailable, problem_in(response));
  if (!parsed)
    throw QueryError(unavailable, "the response is not from Prometheus; give the URL that comes before /api/v1");
  return std::move(parsed->series);
}

std::string one_of(std::string_view label, const std::set<std::string>& values) {
  std::string pattern;
  for (const std::string& value : values) {
    if (!pattern.empty()) pattern += '|';
    for (const char c : value) {
      const bool is_plain = is_alphanumeric(c) || c == '-' || static_cast<unsigned char>(c) >= 0x80;
      pattern += is_plain ? std::string(1, c) : fmt::format("\\\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  return fmt::format("{}=~\"{}\"", label, pattern);
}

Chunks::Chunks(Moment from, Seconds step) : step_(std::chrono::round<std::chrono::milliseconds>(step)) {
  skip_to(from);
}

void Chunks::skip_to(Moment time) {
  next_ = std::max(next_, static_cast<std::int64_t>(std::ceil(time.time_since_epoch() / step_)));
}

bool Chunks::advance(Moment until, const Fetch& fetch) {
  const auto due = static_cast<std::int64_t>(std::floor(until.time_since_epoch() / step_)) - next_ + 1;
  if (due <= 0) return false;
  const Range range{next(), step_, std::min(due, points_)};
  try {
    const auto series = std::max<std::int64_t>(static_cast<std::int64_t>(fetch(range)), 1);
    next_ += range.count;
    points_ = std::clamp<std::int64_t>(usual_samples / series, 1, std::min(ceiling_, chunk_growth * points_));
  } catch (const QueryError& error) {
    if (error.reason != QueryError::Reason::too_large || range.count == 1) throw;
    points_ = ceiling_ = range.count / 2;
  }
  return true;
}

}  // namespace oomcast::prometheus
