#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "core/text.hpp"
#include "courier/json_text.hpp"
#include "courier/services.hpp"

namespace oomcast::courier {
namespace {

using notify::Outcome;
using notify::Service;
using enum Outcome::Result;

/// An error that a robot reports in its body, mostly under HTTP 200. The first row that fits counts, and an error
/// that is not listed is tried again.
struct RobotError {
  Service service;
  std::int64_t code;
  Outcome::Result result;
  std::string_view meaning;
  Seconds wait{};
  std::string_view if_said;  ///< For a code with several meanings: words of its message, in lower case.
};

constexpr std::array robot_errors{
    RobotError{Service::dingtalk, 410100, failed, "too many messages, so the robot is blocked for 10 minutes", 10min},
    RobotError{Service::dingtalk, 130101, failed, "too many messages, so the robot is blocked for 10 minutes", 10min},
    RobotError{Service::dingtalk, 310000, refused, "check the secret, the keyword, the IP list and this host's clock"},
    RobotError{Service::dingtalk, 460101, refused, "the message is too long"},
    RobotError{Service::wecom, 45009, failed, "too many messages", 1min},
    RobotError{Service::wecom, 93000, refused, "check the URL"},
    RobotError{Service::wecom, 40058, refused, "the message is too long"},
    RobotError{Service::feishu, 11232, failed, "too many messages"},
    RobotError{Service::feishu, 9499, failed, "too many messages", 0s, "too many"},
    RobotError{Service::feishu, 19021, refused, "check the secret and this host's clock"},
    RobotError{Service::feishu, 19022, refused, "add this host to the robot's IP list"},
    RobotError{Service::feishu, 19024, refused, "set `keyword` to one of the robot's keywords"},
    RobotError{Service::feishu, 9499, refused, "the message was not understood"}};

bool is_robot(Service service) {
  return service == Service::dingtalk || service == Service::wecom || service == Service::feishu;
}

/// Empty if the body has no code.
std::optional<Outcome> robot_outcome(Service service, const Json& body) {
  const bool is_feishu = service == Service::feishu;
  const auto field = body.find(is_feishu ? "code" : "errcode");
  if (field == body.end() || field->is_structured()) return std::nullopt;
  const auto code = to_number<std::int64_t>(field->is_string() ? field->get<std::string>() : text_of(*field));
  if (!code) return std::nullopt;
  if (*code == 0) return Outcome();

  const auto said = body.find(is_feishu ? "msg" : "errmsg");
  const std::string quote = said != body.end() && said->is_string() ? ": " + said->get<std::string>() : "";
  for (const RobotError& error : robot_errors) {
    if (error.service == service && error.code == *code && contains(lowercase(quote), error.if_said))
      return Outcome{error.result, fmt::format("error {} ({}){}", *code, error.meaning, quote), error.wait};
  }
  return Outcome{failed, fmt::format("error {}{}", *code, quote)};
}

Outcome http_failure(const Response& response) {
  const long status = response.status;
  if (status / 100 == 3) return {refused, fmt::format("HTTP {}, a redirect; give the URL that it leads to", status)};
  const bool may_pass = status >= 500 || status == 408 || status == 425 || status == 429;
  const std::string_view body = trim(response.body);
  const bool is_page = body.starts_with('<');
  return {may_pass ? failed : refused,
          body.empty() || is_page ? fmt::format("HTTP {}", status) : fmt::format("HTTP {}: {}", status, body)};
}

/// Slack's workflows answer in JSON, and its webhooks in a word.
bool is_slack_ok(std::string_view text, const Json& body) {
  return trim(text) == "ok" || (body.contains("ok") && body.at("ok") == true);
}

}  // namespace

Outcome outcome_of(Service service, const Response& response) {
  const Json body = Json::parse(response.body, nullptr, false);
  const auto coded = is_robot(service) ? robot_outcome(service, body) : std::nullopt;
  Outcome outcome;
  if (coded && coded->result != delivered) {
    outcome = *coded;
  } else if (response.status / 100 != 2) {
    outcome = http_failure(response);
  } else if (is_robot(service) ? !coded : service == Service::slack && !is_slack_ok(response.body, body)) {
    outcome = {failed, fmt::format("HTTP {}, but not {}'s word of success: {}", response.status, name_of(service),
                                   trim(response.body))};
  }
  // HTTP 429 is a rate limit, whatever the code in its body means otherwise.
  if (response.status == 429) outcome.result = failed;
  if (outcome.result != delivered) outcome.wait = std::max(outcome.wait, response.retry_after);
  return outcome;
}

}  // namespace oomcast::courier
