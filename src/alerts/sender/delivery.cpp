#include "alerts/sender/delivery.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

#include "alerts/sender/services.hpp"
#include "base/command_line.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/url.hpp"

namespace oomcast::alerts {
namespace {

constexpr std::size_t longest_response = 1U << 16U;
constexpr std::size_t longest_problem = 300;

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

/// What the user can do about a failure. Empty if the failure may be temporary.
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

/// One exchange with a channel's server, through libcurl. It follows no redirect, verifies certificates, obeys the
/// proxy variables and ends within the channel's timeout.
class Transfer {
 public:
  explicit Transfer(const Channel& channel) : channel_(&channel), handle_(curl_easy_init(), curl_easy_cleanup) {
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(channel.timeout / 1ms));
    if (channel.ca_file.empty()) return;
    set(CURLOPT_CAINFO, channel.ca_file.c_str());
    set(CURLOPT_PROXY_CAINFO, channel.ca_file.c_str());
  }

  SendResult post(const ServiceRequest& request) {
    std::vector<std::string> lines = request.headers;
    lines.insert(lines.end(), {"Content-Type: application/json; charset=utf-8", "Expect:"});
    const List headers = list_of(lines);
    ServiceResponse response;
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
    return result_of(channel_->service, response);
  }

  /// Sends to all of `recipients`, or to none.
  SendResult send_mail(const std::string& email, const std::vector<std::string>& recipients) {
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
    // SMTP's own code says whether the failure is temporary.
    if (const long code = status(); code >= 400) {
      failure->status = code >= 500 ? SendResult::Status::refused : SendResult::Status::failed;
      failure->problem = fmt::format("SMTP {}: {}", code, failure->problem);
    }
    return *failure;
  }

 private:
  using List = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

  static List list_of(const std::vector<std::string>& entries) {
    curl_slist* list = nullptr;
    for (const std::string& entry : entries) list = curl_slist_append(list, entry.c_str());
    return {list, curl_slist_free_all};
  }

  /// Throws if libcurl lacks the option, since it may be one that protects the message.
  void set(CURLoption option, auto value) {
    if (const CURLcode code = curl_easy_setopt(handle_.get(), option, value); code != CURLE_OK) {
      throw std::runtime_error(
          fmt::format("libcurl, option {}: {}", static_cast<int>(option), curl_easy_strerror(code)));
    }
  }

  /// Empty if the exchange was completed.
  std::optional<SendResult> perform(const std::string& url) {
    set(CURLOPT_URL, url.c_str());
    const CURLcode code = curl_easy_perform(handle_.get());
    if (code == CURLE_OK) return std::nullopt;
    std::string problem = error_.front() != '\0' ? error_.data() : curl_easy_strerror(code);
    if (problem.ends_with('.')) problem.pop_back();
    const std::string_view remedy = remedy_for(code);
    if (remedy.empty()) return SendResult{SendResult::Status::failed, problem};
    return SendResult{SendResult::Status::refused, fmt::format("{}; {}", problem, remedy)};
  }

  [[nodiscard]] long status() const {
    long code = 0;
    curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &code);
    return code;
  }

  const Channel* channel_;
  std::unique_ptr<CURL, void (*)(CURL*)> handle_;
  std::array<char, CURL_ERROR_SIZE> error_{};
};

/// If the server refuses one address, the others still get this mail, and their next mail is not delayed.
SendResult send_mail(const QueuedMessage& queued, const Channel& channel, Moment now) {
  const std::string email = email_of(queued.message, channel, now);
  std::vector<std::string> recipients = channel.to;
  for (const std::string& address : queued.reached) std::erase(recipients, address);
  SendResult result = Transfer(channel).send_mail(email, recipients);
  if (channel.to.size() == 1 || result.problem.find("RCPT") == std::string::npos) return result;

  result = {};
  for (const std::string& address : recipients) {
    const SendResult own = Transfer(channel).send_mail(email, {address});
    if (own.status == SendResult::Status::delivered) {
      result.reached.push_back(address);
    } else {
      result.status = own.status;
      result.problem = address + ": " + own.problem;
    }
  }
  const bool is_partial = !result.reached.empty() || !queued.reached.empty();
  if (is_partial && !result.problem.empty()) result.status = SendResult::Status::refused;
  return result;
}

SendResult attempt(const QueuedMessage& queued, const Channel& channel) {
  const Moment now = std::chrono::system_clock::now();
  if (channel.service == Service::email) return send_mail(queued, channel, now);
  return Transfer(channel).post(request_for(queued.message, channel, now));
}

/// An earlier version, which knew fewer secrets, may have left the message in the outbox.
QueuedMessage masked_again(QueuedMessage queued) {
  const Masker masker;
  AlertMessage& message = queued.message;
  const std::string job = std::exchange(message.job, masked_command(message.job, masker));
  const auto mask = [&](std::string& line) {
    line = !job.empty() && contains(line, job) ? replaced(line, job, message.job) : masker.text(line);
  };
  for (MessageText* const text : {&message.english, &message.chinese}) {
    mask(text->headline);
    std::ranges::for_each(text->lines, mask);
  }
  return queued;
}

/// `problem` as one short line, without the secrets of the channel or of a proxy. A server may quote the request in
/// its error.
std::string shown_problem(std::string_view problem, const Channel& channel) {
  Masker masker;
  for (const char* const name : {"http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"})
    masker.add_secret(environment_variable(name).value_or(""));
  if (const auto url = Url::parse(channel.url); url && !url->login.empty())
    masker.add_secret(base64(url->user() + ":" + url->password()));
  for (const std::string& secret : channel.secrets()) masker.add_secret(secret);

  const std::string masked = masker.text(problem);
  std::string line;
  for (const std::string_view word : words(masked)) line.append(line.empty() ? "" : " ").append(word);
  return shortened(printable(line), longest_problem);
}

}  // namespace

SendResult deliver(const QueuedMessage& queued, const Channel& channel) {
  SendResult result;
  try {
    result = attempt(masked_again(queued), channel);
  } catch (const std::exception& error) {
    result = {SendResult::Status::refused, error.what()};
  }
  result.problem = shown_problem(result.problem, channel);
  return result;
}

}  // namespace oomcast::alerts
