#include "courier/delivery.hpp"

#include "core/environment.hpp"
#include "core/text.hpp"
#include "courier/signing.hpp"
#include "courier/transfer.hpp"
#include "notify/url.hpp"

namespace oomcast::courier {
namespace {

constexpr std::size_t longest_problem = 300;

notify::Outcome attempt(const Bulletin& bulletin, const notify::Channel& channel) {
  const Moment now = std::chrono::system_clock::now();
  Transfer transfer(channel);
  switch (channel.service) {
    case notify::Service::email:
      return transfer.send_mail(email_of(bulletin, channel, now), bulletin.stage == Stage::test);
    case notify::Service::webhook: return transfer.post(webhook_request(bulletin, channel, now));
    case notify::Service::alertmanager: return transfer.post(alertmanager_request(bulletin, channel, now));
    default: return transfer.post(chat_request(bulletin, channel, now));
  }
}

}  // namespace

notify::Outcome deliver(const Bulletin& bulletin, const notify::Channel& channel) {
  notify::Outcome outcome;
  try {
    outcome = attempt(bulletin, channel);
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
