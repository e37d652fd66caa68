#pragma once

#include <functional>
#include <string>

#include "cluster/prometheus/client.hpp"
#include "run/replay.hpp"

namespace oomcast::run {

struct PastQuery {
  std::string expression;
  Moment from;
  Moment until;
  Seconds step{};
};

/// Puts a query's series through the pipeline, a chunk of time after the other. The exporters' own metrics come with
/// their limits. Throws `UserError` for a query that is refused or gives no usage, and `QueryError` otherwise.
Report replay_query(const prometheus::Client& client, const PastQuery& query, const ReplayOptions& options,
                    const std::function<void(double)>& progress);

}  // namespace oomcast::run
