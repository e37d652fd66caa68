#include <fmt/format.h>

#include "core/text.hpp"
#include "courier/json_text.hpp"
#include "courier/layout.hpp"
#include "courier/services.hpp"
#include "courier/signing.hpp"

namespace oomcast::courier {
namespace {

constexpr std::size_t most_wecom_bytes = 2048;
constexpr std::size_t most_slack_bytes = 3900;
/// DingTalk and Feishu take a body of 20 kB, and JSON's escapes can double a text.
constexpr std::size_t most_robot_bytes = 9000;

std::string robot_body(const std::string& text) {
  return text_of({{"msgtype", "text"}, {"text", {{"content", text}}}});
}

std::string dingtalk_url(const notify::Channel& channel, Moment now) {
  if (channel.secret.empty()) return channel.url;
  const std::int64_t milliseconds = 1000 * unix_seconds(now);
  return fmt::format("{}{}timestamp={}&sign={}", channel.url, channel.url.find('?') == std::string::npos ? '?' : '&',
                     milliseconds, percent_encoded(dingtalk_signature(channel.secret, milliseconds)));
}

std::string feishu_body(const std::string& text, const std::string& secret, Moment now) {
  Json body{{"msg_type", "text"}, {"content", {{"text", text}}}};
  if (!secret.empty()) {
    body["timestamp"] = std::to_string(unix_seconds(now));
    body["sign"] = feishu_signature(secret, unix_seconds(now));
  }
  return text_of(body);
}

std::string slack_body(std::vector<std::string> lines) {
  for (std::string& line : lines) line = replaced(line, "&", "&amp;");
  return text_of({{"text", joined(lines, most_slack_bytes)}, {"mrkdwn", false}, {"unfurl_links", false}});
}

}  // namespace

Request chat_request(const Bulletin& bulletin, const notify::Channel& channel, Moment now) {
  const auto lines = defused_lines_of(bulletin, channel, now);
  switch (channel.service) {
    case notify::Service::wecom: return {.url = channel.url, .body = robot_body(joined(lines, most_wecom_bytes))};
    case notify::Service::dingtalk:
      return {.url = dingtalk_url(channel, now), .body = robot_body(joined(lines, most_robot_bytes))};
    case notify::Service::feishu:
      return {.url = channel.url, .body = feishu_body(joined(lines, most_robot_bytes), channel.secret, now)};
    default: return {.url = channel.url, .body = slack_body(lines)};
  }
}

}  // namespace oomcast::courier
