#include "prometheus/client.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "prometheus/query_answer.hpp"

namespace oomcast::prometheus {
namespace {

constexpr Seconds query_timeout = 1min;
constexpr std::size_t longest_query_answer = 128U << 20U;

}  // namespace

std::vector<TimeSeries> Client::instant(const std::string& query) const {
  return ask("query", "query=" + percent_encoded(query));
}

std::vector<TimeSeries> Client::over(const Range& range, const std::string& query) const {
  // Without `nocache`, VictoriaMetrics moves the times to suit its cache. Without the slack, rounding may cost the
  // last.
  return ask("query_range", fmt::format("query={}&start={:.3f}&end={:.3f}&step={}ms&nocache=1", percent_encoded(query),
                                        range.first.time_since_epoch().count(),
                                        Moment(range.at(range.count - 1) + 5ms).time_since_epoch().count(),
                                        std::llround(range.step / 1ms)));
}

std::vector<TimeSeries> Client::ask(std::string_view route, const std::string& form) const {
  using enum QueryError::Reason;
  net::Post post = post_to(endpoint_, form, query_timeout);
  const std::size_t path_end = std::min(post.url.find('?'), post.url.size());
  post.url.insert(path_end, fmt::format("{}api/v1/{}", post.url.substr(0, path_end).ends_with('/') ? "" : "/", route));
  post.longest_answer = longest_query_answer;

  const net::Answer answer = transport_(post, cancel_);
  if (answer.is_too_long) throw QueryError(too_large, "the answer is over 128 MiB");
  auto parsed = parse_query_answer(answer.body);
  if (parsed && !parsed->error.empty()) {
    // A server's limit on samples gives 422, as do some faults of a query that parses.
    if (answer.status == 422) throw QueryError(too_large, parsed->error);
    throw QueryError(answer.status == 400 ? bad_query : unavailable, parsed->error);
  }
  if (answer.status != 200) throw QueryError(unavailable, problem_in(answer));
  if (!parsed) throw QueryError(unavailable, "the answer is not Prometheus's; give the URL that comes before /api/v1");
  return std::move(parsed->series);
}

std::string one_of(std::string_view label, const std::set<std::string>& values) {
  std::string pattern;
  for (const std::string& value : values) {
    if (!pattern.empty()) pattern += '|';
    for (const char c : value) {
      const bool is_plain = is_letter(c) || is_digit(c) || c == '-' || static_cast<unsigned char>(c) >= 0x80;
      pattern += is_plain ? std::string(1, c) : fmt::format("\\\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  return fmt::format("{}=~\"{}\"", label, pattern);
}

}  // namespace oomcast::prometheus
