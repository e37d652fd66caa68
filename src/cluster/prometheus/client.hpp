// Queries to Prometheus.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/http/http.hpp"
#include "data/series.hpp"

namespace oomcast::prometheus {

struct Endpoint {
  std::string url;  ///< May hold a login, so it is never shown.
  std::string token;
  std::string ca_file;

  friend bool operator==(const Endpoint&, const Endpoint&) = default;
};

/// `http::network().post`, or a test's stand-in.
using Transport = std::function<http::ClientResponse(const http::ClientRequest&, const http::Cancel&)>;

/// A request that carries the endpoint's credentials.
http::ClientRequest post_to(const Endpoint& endpoint, std::string body, Seconds timeout);

/// Describes a failed exchange in a few printable words.
std::string problem_in(const http::ClientResponse& response);

/// One series in the result of a query.
struct TimeSeries {
  struct Point {
    Moment time;
    double value = 0;
  };

  Labels labels;
  std::vector<Point> points;  ///< In order of time.

  /// The exporter's value of a label, even if a scrape has renamed the label. Empty if the label is missing.
  [[nodiscard]] std::string label(const std::string& name) const {
    auto found = labels.find("exported_" + name);
    if (found == labels.end()) found = labels.find(name);
    return found != labels.end() ? found->second : "";
  }
};

struct QueryResult {
  std::vector<TimeSeries> series;  ///< Without the values that are not finite, or out of order.
  std::string error;               ///< The server's error message, if it refused the query.
};

/// Reads the response to an instant or range query. Empty if `json` is neither. All text in the result is printable and
/// short.
std::optional<QueryResult> parse_query_result(std::string_view json);

class QueryError : public std::runtime_error {
 public:
  enum class Reason : std::uint8_t { unavailable, too_large, bad_query };

  QueryError(Reason why, const std::string& problem) : std::runtime_error(problem), reason(why) {}

  Reason reason;
};

/// The times `first`, `first + step` and so on.
struct Range {
  Moment first;
  Seconds step{};
  std::int64_t count = 0;

  [[nodiscard]] Moment at(std::int64_t index) const { return first + static_cast<double>(index) * step; }
};

/// The query API of Prometheus, and of the servers that copy it. Both kinds of query throw `QueryError`.
class Client {
 public:
  Client(Endpoint endpoint, Transport transport, http::Cancel cancel)
      : endpoint_(std::move(endpoint)), transport_(std::move(transport)), cancel_(std::move(cancel)) {}

  [[nodiscard]] std::vector<TimeSeries> instant(const std::string& query) const;
  [[nodiscard]] std::vector<TimeSeries> over(const Range& range, const std::string& query) const;

 private:
  [[nodiscard]] std::vector<TimeSeries> ask(std::string_view route, const std::string& form) const;

  Endpoint endpoint_;
  Transport transport_;
  http::Cancel cancel_;
};

/// A matcher for a label that has one of these values.
std::string one_of(std::string_view label, const std::set<std::string>& values);

/// Walks through time in ranges that are small enough for the server, and for our own memory.
class Chunks {
 public:
  /// Prometheus refuses more than 11,000 points for a series.
  static constexpr std::int64_t most_points = 10'000;
  /// The samples to aim at in one chunk, which bounds our own memory.
  static constexpr std::int64_t usual_samples = 500'000;

  /// Fetches a range, and returns the most series that any one query gave.
  using Fetch = std::function<std::size_t(const Range&)>;

  /// The times are multiples of `step`, so that replicas and restarts see the same samples.
  Chunks(Moment from, Seconds step);

  /// The first time that is yet to be fetched.
  [[nodiscard]] Moment next() const { return Moment(static_cast<double>(next_) * step_); }

  /// Leaves out what is before `time`.
  void skip_to(Moment time);

  /// Fetches the next chunk. Returns false if everything up to `until` has been fetched. If `fetch` throws, the next
  /// call asks for the same times. A `too_large` error is not passed on, but makes the chunks smaller.
  bool advance(Moment until, const Fetch& fetch);

 private:
  Seconds step_;
  std::int64_t next_ = 0;
  std::int64_t points_ = 1;
  std::int64_t ceiling_ = most_points;
};

}  // namespace oomcast::prometheus
