// How each service wants a message signed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace oomcast::courier {

std::string base64(std::string_view bytes);

std::string dingtalk_signature(std::string_view secret, std::int64_t unix_milliseconds);
std::string feishu_signature(std::string_view secret, std::int64_t unix_seconds);

/// Our own scheme: `sha256=`, and the HMAC of `SECONDS.BODY` in hexadecimal.
std::string webhook_signature(std::string_view secret, std::int64_t unix_seconds, std::string_view body);

}  // namespace oomcast::courier
