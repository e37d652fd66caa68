// What each service is sent, and what its answer means. No I/O.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "alerts/channel.hpp"
#include "alerts/queue/outbox.hpp"
#include "store/json_file.hpp"

namespace oomcast::sender {

/// A POST of JSON.
struct Request {
  std::string url;
  std::vector<std::string> headers;
  std::string body;
};

struct Response {
  long status = 0;
  std::string body;
  Seconds retry_after{};
};

/// For WeCom, DingTalk, Feishu and Slack.
Request chat_request(const alerts::AlertMessage& bulletin, const alerts::Channel& channel, Moment now);
Request webhook_request(const alerts::AlertMessage& bulletin, const alerts::Channel& channel, Moment now);
Request alertmanager_request(const alerts::AlertMessage& bulletin, const alerts::Channel& channel, Moment now);

/// The whole message, with its headers and CRLF.
std::string email_of(const alerts::AlertMessage& bulletin, const alerts::Channel& channel, Moment now);

/// The problem may quote the response, secrets and all.
alerts::Outcome outcome_of(alerts::Service service, const Response& response);

using store::Json;

inline std::string text_of(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

// A bulletin as the text of a message.

/// The first is the title, such as `[oomcast] WARNING node7: host memory runs out in about 31 min (26-38 min)`.
std::vector<std::string> lines_of(const alerts::AlertMessage& bulletin, const alerts::Channel& channel, Moment now);

/// Swaps what a chat service would take for a mention, a link or emphasis for signs that only look the same.
std::string defused(std::string_view text);

/// The lines, defused, for a service that may show them in a chat.
std::vector<std::string> defused_lines_of(const alerts::AlertMessage& bulletin, const alerts::Channel& channel,
                                          Moment now);

/// Joins `lines` within `most_bytes`. The longest are cut, so that none is lost whole.
std::string joined(const std::vector<std::string>& lines, std::size_t most_bytes = std::string::npos);

/// In UTC, as RFC 3339 has it.
std::string timestamp(Moment time);

// How each service wants a message signed.

std::string base64(std::string_view bytes);

std::string dingtalk_signature(std::string_view secret, std::int64_t unix_milliseconds);
std::string feishu_signature(std::string_view secret, std::int64_t unix_seconds);

/// Our own scheme: `sha256=`, and the HMAC of `SECONDS.BODY` in hexadecimal.
std::string webhook_signature(std::string_view secret, std::int64_t unix_seconds, std::string_view body);

}  // namespace oomcast::sender
