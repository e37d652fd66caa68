#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "prometheus/measure.hpp"

namespace oomcast::prometheus {

struct QueryAnswer {
  std::vector<TimeSeries> series;  ///< Without the values that are not finite, or out of order.
  std::string error;               ///< The server's own words, if it has refused.
};

/// For instant and range queries alike. Empty if `json` is no answer to either. All its text is printable and short.
std::optional<QueryAnswer> parse_query_answer(std::string_view json);

}  // namespace oomcast::prometheus
