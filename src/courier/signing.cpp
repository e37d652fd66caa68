#include "courier/signing.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <stdexcept>
#include <vector>

namespace oomcast::courier {
namespace {

using Octets = std::vector<unsigned char>;

std::string hmac_sha256(std::string_view key, std::string_view message) {
  const Octets input(message.begin(), message.end());
  Octets mac(SHA256_DIGEST_LENGTH);
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), input.data(), input.size(), mac.data(), nullptr) ==
      nullptr)
    throw std::runtime_error("OpenSSL cannot compute a signature; check its configuration");
  return {mac.begin(), mac.end()};
}

}  // namespace

std::string base64(std::string_view bytes) {
  const Octets input(bytes.begin(), bytes.end());
  Octets output(((input.size() + 2) / 3 * 4) + 1);
  const int size = EVP_EncodeBlock(output.data(), input.data(), static_cast<int>(input.size()));
  return {output.begin(), output.begin() + size};
}

std::string dingtalk_signature(std::string_view secret, std::int64_t unix_milliseconds) {
  return base64(hmac_sha256(secret, fmt::format("{}\n{}", unix_milliseconds, secret)));
}

std::string feishu_signature(std::string_view secret, std::int64_t unix_seconds) {
  return base64(hmac_sha256(fmt::format("{}\n{}", unix_seconds, secret), ""));
}

std::string webhook_signature(std::string_view secret, std::int64_t unix_seconds, std::string_view body) {
  std::string text = "sha256=";
  for (const char byte : hmac_sha256(secret, fmt::format("{}.{}", unix_seconds, body)))
    text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

}  // namespace oomcast::courier
