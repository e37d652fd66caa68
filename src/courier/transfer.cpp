#include "courier/transfer.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace oomcast::courier {
namespace {

constexpr std::size_t longest_response = 1U << 16U;

std::size_t keep_response(char* data, std::size_t /*one*/, std::size_t size, void* response) {
  std::string& body = *static_cast<std::string*>(response);
  if (body.size() < longest_response) body.append(data, size);
  return size;
}

std::size_t give_email(char* buffer, std::size_t /*one*/, std::size_t size, void* email) {
  std::string_view& rest = *static_cast<std::string_view*>(email);
  const std::size_t given = rest.copy(buffer, size);
  rest.remove_prefix(given);
  return given;
}

/// Empty for a failure that may pass by itself.
std::string_view remedy_for(CURLcode code) {
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION: return "if a private CA signed the certificate, name its file in `ca_file`";
    case CURLE_SSL_CACERT_BADFILE: return "`ca_file` and SSL_CERT_FILE must name a file of PEM certificates";
    case CURLE_USE_SSL_FAILED: return "use smtps://, or `starttls = false` for a relay that needs no login";
    case CURLE_LOGIN_DENIED: return "check the username and the secret; many providers want an app password";
    case CURLE_URL_MALFORMAT: return "check the URL";
    default: return {};
  }
}

}  // namespace

void Transfer::set(CURLoption option, auto value) {
  if (const CURLcode code = curl_easy_setopt(handle_.get(), option, value); code != CURLE_OK)
    throw std::runtime_error(fmt::format("libcurl, option {}: {}", static_cast<int>(option), curl_easy_strerror(code)));
}

Transfer::Transfer(const notify::Channel& channel) : channel_(&channel), handle_(curl_easy_init(), curl_easy_cleanup) {
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_ERRORBUFFER, error_.data());
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(channel.timeout / 1ms));
  if (channel.ca_file.empty()) return;
  set(CURLOPT_CAINFO, channel.ca_file.c_str());
  set(CURLOPT_PROXY_CAINFO, channel.ca_file.c_str());
}

notify::Outcome Transfer::post(const Request& request) {
  std::vector<std::string> lines = request.headers;
  lines.insert(lines.end(), {"Content-Type: application/json; charset=utf-8", "Expect:"});
  const List headers = list_of(lines);
  Response response;
  set(CURLOPT_USERAGENT, "oomcast/" OOMCAST_VERSION);
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_POSTFIELDS, request.body.c_str());
  set(CURLOPT_WRITEFUNCTION, keep_response);
  set(CURLOPT_WRITEDATA, &response.body);
  if (const auto failure = perform(request.url)) return *failure;

  curl_off_t retry_after = 0;
  curl_easy_getinfo(handle_.get(), CURLINFO_RETRY_AFTER, &retry_after);
  response.status = status();
  response.retry_after = std::chrono::seconds(retry_after);
  return outcome_of(channel_->service, response);
}

notify::Outcome Transfer::send_mail(const std::string& email, const std::vector<std::string>& recipients) {
  const List envelope = list_of(recipients);
  std::string_view rest = email;
  set(CURLOPT_USE_SSL, static_cast<long>(channel_->starttls ? CURLUSESSL_ALL : CURLUSESSL_NONE));
  set(CURLOPT_HTTPPROXYTUNNEL, 1L);
  if (!channel_->username.empty()) {
    set(CURLOPT_USERNAME, channel_->username.c_str());
    set(CURLOPT_PASSWORD, channel_->secret.c_str());
  }
  set(CURLOPT_MAIL_FROM, channel_->from.c_str());
  set(CURLOPT_MAIL_RCPT, envelope.get());
  set(CURLOPT_UPLOAD, 1L);
  set(CURLOPT_READFUNCTION, give_email);
  set(CURLOPT_READDATA, &rest);

  auto failure = perform(channel_->url);
  if (!failure) return {};
  // SMTP's own code knows best whether the trouble will pass.
  if (const long code = status(); code >= 400) {
    failure->result = code >= 500 ? notify::Outcome::Result::refused : notify::Outcome::Result::failed;
    failure->problem = fmt::format("SMTP {}: {}", code, failure->problem);
  }
  return *failure;
}

Transfer::List Transfer::list_of(const std::vector<std::string>& entries) {
  curl_slist* list = nullptr;
  for (const std::string& entry : entries) list = curl_slist_append(list, entry.c_str());
  return {list, curl_slist_free_all};
}

std::optional<notify::Outcome> Transfer::perform(const std::string& url) {
  set(CURLOPT_URL, url.c_str());
  const CURLcode code = curl_easy_perform(handle_.get());
  if (code == CURLE_OK) return std::nullopt;
  std::string problem = error_.front() != '\0' ? error_.data() : curl_easy_strerror(code);
  if (problem.ends_with('.')) problem.pop_back();
  const std::string_view remedy = remedy_for(code);
  if (remedy.empty()) return notify::Outcome{notify::Outcome::Result::failed, problem};
  return notify::Outcome{notify::Outcome::Result::refused, fmt::format("{}; {}", problem, remedy)};
}

long Transfer::status() const {
  long code = 0;
  curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &code);
  return code;
}

}  // namespace oomcast::courier
