#include "courier/delivery.hpp"

#include <algorithm>
#include <utility>

#include "core/command_line.hpp"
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

/// An earlier version, which knew fewer secrets, may have left the letter in the outbox.
notify::Letter masked_again(notify::Letter letter) {
  const Masker masker;
  Bulletin& bulletin = letter.bulletin;
  const std::string job = std::exchange(bulletin.job, masked_command(bulletin.job, masker));
  const auto mask = [&](std::string& line) {
    line = !job.empty() && contains(line, job) ? replaced(line, job, bulletin.job) : masker.text(line);
  };
  for (Wording* const wording : {&bulletin.english, &bulletin.chinese}) {
    mask(wording->headline);
    std::ranges::for_each(wording->lines, mask);
  }
  return letter;
}

/// `problem` as one short line, without the secrets of the channel or of a proxy. Servers quote requests in their
/// errors.
std::string shown_problem(std::string_view problem, const notify::Channel& channel) {
  Masker masker;
  for (const char* const name : {"http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"})
    masker.add_secret(environment_variable(name).value_or(""));
  if (const auto url = notify::Url::parse(channel.url); url && !url->login.empty())
    masker.add_secret(base64(url->user() + ":" + url->password()));
  for (const std::string& secret : channel.secrets()) masker.add_secret(secret);

  const std::string masked = masker.text(problem);
  std::string line;
  for (const std::string_view word : words(masked)) line.append(line.empty() ? "" : " ").append(word);
  return shortened(printable(line), longest_problem);
}

}  // namespace

notify::Outcome deliver(const notify::Letter& letter, const notify::Channel& channel) {
  notify::Outcome outcome;
  try {
    outcome = attempt(masked_again(letter), channel);
  } catch (const std::exception& error) {
    outcome = {notify::Outcome::Result::refused, error.what()};
  }
  outcome.problem = shown_problem(outcome.problem, channel);
  return outcome;
}

}  // namespace oomcast::courier
