#include "prometheus/endpoint.hpp"

#include <fmt/format.h>

#include "core/masker/masker.hpp"
#include "core/text.hpp"

namespace oomcast::prometheus {

net::Post post_to(const Endpoint& endpoint, std::string body, Seconds timeout) {
  net::Post post{.url = endpoint.url,
                 .body = std::move(body),
                 .ca_file = endpoint.ca_file,
                 .timeout = timeout,
                 .longest_answer = 1U << 16U};
  if (!endpoint.token.empty()) post.headers.push_back("Authorization: Bearer " + endpoint.token);
  return post;
}

std::string problem_in(const net::Answer& answer) {
  if (answer.status == 0) return printable(answer.problem);
  if (answer.status == 401 || answer.status == 403)
    return fmt::format("HTTP {}; give a login in the URL, or prometheus.token in the config", answer.status);
  const std::string text = Masker::of_this_process().text(trim(answer.body));
  if (text.empty() || text.starts_with('<')) return fmt::format("HTTP {}; check the URL", answer.status);
  return fmt::format("HTTP {}: {}", answer.status, printable(shortened(text.substr(0, text.find('\n')), 200)));
}

}  // namespace oomcast::prometheus
