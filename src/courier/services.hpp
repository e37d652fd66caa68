// What each service is sent, and what its answer means. No I/O.
#pragma once

#include <string>
#include <vector>

#include "notify/channel.hpp"
#include "notify/outbox.hpp"

namespace oomcast::courier {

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
Request chat_request(const Bulletin& bulletin, const notify::Channel& channel, Moment now);
Request webhook_request(const Bulletin& bulletin, const notify::Channel& channel, Moment now);
Request alertmanager_request(const Bulletin& bulletin, const notify::Channel& channel, Moment now);

/// The whole message, with its headers and CRLF.
std::string email_of(const Bulletin& bulletin, const notify::Channel& channel, Moment now);

/// The problem may quote the response, secrets and all.
notify::Outcome outcome_of(notify::Service service, const Response& response);

}  // namespace oomcast::courier
