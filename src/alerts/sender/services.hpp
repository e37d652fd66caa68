// What each service is sent, and what its response means. No I/O.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "alerts/channel.hpp"
#include "alerts/queue/outbox.hpp"

namespace oomcast::alerts {

/// A POST of JSON.
struct ServiceRequest {
  std::string url;
  std::vector<std::string> headers;
  std::string body;
};

struct ServiceResponse {
  long status = 0;
  std::string body;
  Seconds retry_after{};
};

/// For every service except email.
ServiceRequest request_for(const AlertMessage& message, const Channel& channel, Moment now);

/// For every service except email. The result's problem may quote the response, including any secrets in it.
SendResult result_of(Service service, const ServiceResponse& response);

/// The whole mail, with its headers and CRLF line ends.
std::string email_of(const AlertMessage& message, const Channel& channel, Moment now);

std::string base64(std::string_view bytes);

}  // namespace oomcast::alerts
