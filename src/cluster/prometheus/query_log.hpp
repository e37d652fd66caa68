#pragma once

#include <functional>
#include <string>

#include "cluster/prometheus/client.hpp"
#include "logs/options.hpp"

namespace oomcast::cluster {

struct PastQuery {
  std::string expression;
  Moment from;
  Moment until;
  Seconds step{};
};

/// Reads a query's series as if they were a log, one chunk of time after another. The exporters' own metrics come with
/// their limits. Throws `UserError` for a query that is refused or gives no usage, and `QueryError` otherwise.
void read_query(const prometheus::Client& client, const PastQuery& query, const logs::LogOptions& options,
                const std::function<void(const Reading&)>& take, const std::function<void(double)>& progress);

}  // namespace oomcast::cluster
