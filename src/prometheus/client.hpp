#pragma once

#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "prometheus/endpoint.hpp"
#include "prometheus/measure.hpp"

namespace oomcast::prometheus {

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

/// The query API of Prometheus, and of the servers that copy it. Both queries throw `QueryError`.
class Client {
 public:
  Client(Endpoint endpoint, Transport transport, net::Cancel cancel)
      : endpoint_(std::move(endpoint)), transport_(std::move(transport)), cancel_(std::move(cancel)) {}

  [[nodiscard]] std::vector<TimeSeries> instant(const std::string& query) const;
  [[nodiscard]] std::vector<TimeSeries> over(const Range& range, const std::string& query) const;

 private:
  [[nodiscard]] std::vector<TimeSeries> ask(std::string_view route, const std::string& form) const;

  Endpoint endpoint_;
  Transport transport_;
  net::Cancel cancel_;
};

/// A matcher for a label that has one of these values.
std::string one_of(std::string_view label, const std::set<std::string>& values);

}  // namespace oomcast::prometheus
