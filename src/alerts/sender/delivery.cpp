#include "alerts/sender/delivery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "alerts/sender/services.hpp"
#include "base/command_line.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/url.hpp"

namespace oomcast::sender {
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

Transfer::Transfer(const alerts::Channel& channel) : channel_(&channel), handle_(curl_easy_init(), curl_easy_cleanup) {
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_ERRORBUFFER, error_.data());
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(channel.timeout / 1ms));
  if (channel.ca_file.empty()) return;
  set(CURLOPT_CAINFO, channel.ca_file.c_str());
  set(CURLOPT_PROXY_CAINFO, channel.ca_file.c_str());
}

alerts::Outcome Transfer::post(const Request& request) {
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

alerts::Outcome Transfer::send_mail(const std::string& email, const std::vector<std::string>& recipients) {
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
    failure->result = code >= 500 ? alerts::Outcome::Result::refused : alerts::Outcome::Result::failed;
    failure->problem = fmt::format("SMTP {}: {}", code, failure->problem);
  }
  return *failure;
}

Transfer::List Transfer::list_of(const std::vector<std::string>& entries) {
  curl_slist* list = nullptr;
  for (const std::string& entry : entries) list = curl_slist_append(list, entry.c_str());
  return {list, curl_slist_free_all};
}

std::optional<alerts::Outcome> Transfer::perform(const std::string& url) {
  set(CURLOPT_URL, url.c_str());
  const CURLcode code = curl_easy_perform(handle_.get());
  if (code == CURLE_OK) return std::nullopt;
  std::string problem = error_.front() != '\0' ? error_.data() : curl_easy_strerror(code);
  if (problem.ends_with('.')) problem.pop_back();
  const std::string_view remedy = remedy_for(code);
  if (remedy.empty()) return alerts::Outcome{alerts::Outcome::Result::failed, problem};
  return alerts::Outcome{alerts::Outcome::Result::refused, fmt::format("{}; {}", problem, remedy)};
}

long Transfer::status() const {
  long code = 0;
  curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &code);
  return code;
}

namespace {

constexpr std::size_t longest_problem = 300;

/// One address that is mistyped or greylisted must neither keep the mail from the others, nor hold up their next.
alerts::Outcome send_mail(const alerts::QueuedMessage& letter, const alerts::Channel& channel, Moment now) {
  const std::string email = email_of(letter.bulletin, channel, now);
  std::vector<std::string> recipients = channel.to;
  for (const std::string& address : letter.reached) std::erase(recipients, address);
  alerts::Outcome outcome = Transfer(channel).send_mail(email, recipients);
  if (channel.to.size() == 1 || outcome.problem.find("RCPT") == std::string::npos) return outcome;

  outcome = {};
  for (const std::string& address : recipients) {
    const alerts::Outcome own = Transfer(channel).send_mail(email, {address});
    if (own.result == alerts::Outcome::Result::delivered) {
      outcome.reached.push_back(address);
    } else {
      outcome.result = own.result;
      outcome.problem = address + ": " + own.problem;
    }
  }
  const bool is_partial = !outcome.reached.empty() || !letter.reached.empty();
  if (is_partial && !outcome.problem.empty()) outcome.result = alerts::Outcome::Result::refused;
  return outcome;
}

alerts::Outcome attempt(const alerts::QueuedMessage& letter, const alerts::Channel& channel) {
  const Moment now = std::chrono::system_clock::now();
  if (channel.service == alerts::Service::email) return send_mail(letter, channel, now);
  const alerts::AlertMessage& bulletin = letter.bulletin;
  Transfer transfer(channel);
  switch (channel.service) {
    case alerts::Service::webhook: return transfer.post(webhook_request(bulletin, channel, now));
    case alerts::Service::alertmanager: return transfer.post(alertmanager_request(bulletin, channel, now));
    default: return transfer.post(chat_request(bulletin, channel, now));
  }
}

/// An earlier version, which knew fewer secrets, may have left the letter in the outbox.
alerts::QueuedMessage masked_again(alerts::QueuedMessage letter) {
  const Masker masker;
  alerts::AlertMessage& bulletin = letter.bulletin;
  const std::string job = std::exchange(bulletin.job, masked_command(bulletin.job, masker));
  const auto mask = [&](std::string& line) {
    line = !job.empty() && contains(line, job) ? replaced(line, job, bulletin.job) : masker.text(line);
  };
  for (alerts::Wording* const wording : {&bulletin.english, &bulletin.chinese}) {
    mask(wording->headline);
    std::ranges::for_each(wording->lines, mask);
  }
  return letter;
}

/// `problem` as one short line, without the secrets of the channel or of a proxy. Servers quote requests in their
/// errors.
std::string shown_problem(std::string_view problem, const alerts::Channel& channel) {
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

alerts::Outcome deliver(const alerts::QueuedMessage& letter, const alerts::Channel& channel) {
  alerts::Outcome outcome;
  try {
    outcome = attempt(masked_again(letter), channel);
  } catch (const std::exception& error) {
    outcome = {alerts::Outcome::Result::refused, error.what()};
  }
  outcome.problem = shown_problem(outcome.problem, channel);
  return outcome;
}

}  // namespace oomcast::sender
