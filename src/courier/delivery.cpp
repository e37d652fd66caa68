#include "courier/delivery.hpp"

#include "core/environment.hpp"
#include "core/text.hpp"
#include "courier/signing.hpp"
#include "courier/transfer.hpp"
#include "notify/url.hpp"

namespace oomcast::courier {
namespace {

constexpr std::size_t longest_problem = 300;

/// One address that is mistyped or greylisted must neither keep the mail from the others, nor hold up their next.
notify::Outcome send_mail(const notify::Letter& letter, const notify::Channel& channel, Moment now) {
  const std::string email = email_of(letter.bulletin, channel, now);
  std::vector<std::string> recipients = channel.to;
  for (const std::string& address : letter.reached) std::erase(recipients, address);
  notify::Outcome outcome = Transfer(channel).send_mail(email, recipients);
  if (channel.to.size() == 1 || outcome.problem.find("RCPT") == std::string::npos) return outcome;

  outcome = {};
  for (const std::string& address : recipients) {
    const notify::Outcome own = Transfer(channel).send_mail(email, {address});
    if (own.result == notify::Outcome::Result::delivered) {
      outcome.reached.push_back(address);
    } else {
      outcome.result = own.result;
      outcome.problem = address + ": " + own.problem;
    }
  }
  const bool is_partial = !outcome.reached.empty() || !letter.reached.empty();
  if (is_partial && !outcome.problem.empty()) outcome.result = notify::Outcome::Result::refused;
  return outcome;
}

notify::Outcome attempt(const notify::Letter& letter, const notify::Channel& channel) {
  const Moment now = std::chrono::system_clock::now();
  if (channel.service == notify::Service::email) return send_mail(letter, channel, now);
  const Bulletin& bulletin = letter.bulletin;
  Transfer transfer(channel);
  switch (channel.service) {
    case notify::Service::webhook: return transfer.post(webhook_request(bulletin, channel, now));
    case notify::Service::alertmanager: return transfer.post(alertmanager_request(bulletin, channel, now));
    default: return transfer.post(chat_request(bulletin, channel, now));
  }
}

}  // namespace

notify::Outcome deliver(const notify::Letter& letter, const notify::Channel& channel) {
  notify::Outcome outcome;
  try {
    outcome = attempt(letter, channel);
  } catch (const std::exception& error) {
    outcome = {notify::Outcome::Result::refused, error.what()};
  }
  outcome.problem = scrubbed(outcome.problem, channel);
  return outcome;
}

std::string scrubbed(std::string problem, const notify::Channel& channel) {
  const auto hide = [&](const std::string& secret) { problem = replaced(problem, secret, "***"); };
  for (const char* const name : {"http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"}) {
    if (const auto proxy = environment_variable(name)) hide(*proxy);
  }
  if (const auto url = notify::Url::parse(channel.url); url && !url->login.empty())
    hide(base64(url->user() + ":" + url->password()));
  for (const std::string& secret : channel.secrets()) hide(secret);

  std::string line;
  for (const std::string_view word : words(problem)) line.append(line.empty() ? "" : " ").append(word);
  return shortened(printable(line), longest_problem);
}

}  // namespace oomcast::courier
