#include "cli/notify_flag.hpp"

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace oomcast::cli {
namespace {

/// `slack+https://...` names the service, for a URL that does not give it away.
notify::Channel channel_at(const std::string& url) {
  const std::size_t plus = url.find('+');
  if (const auto service = plus == std::string::npos ? std::nullopt : from_name<notify::Service>(url.substr(0, plus)))
    return {.service = *service, .url = url.substr(plus + 1)};
  return {.service = notify::guess_service(url), .url = url};
}

}  // namespace

void add_notify_urls(std::vector<std::string> urls, monitor::Settings& settings) {
  const std::string place = urls.empty() ? "OOMCAST_NOTIFY" : "--notify";
  if (const auto listed = urls.empty() ? environment_variable("OOMCAST_NOTIFY") : std::nullopt) {
    for (const std::string_view url : words(*listed)) urls.emplace_back(url);
  }
  const std::string secret(trim(environment_variable("OOMCAST_NOTIFY_SECRET").value_or("")));
  if (!secret.empty() && urls.size() > 1)
    throw UserError("OOMCAST_NOTIFY_SECRET is for one URL; put the others in the config, as [[channel]]");
  for (const std::string& url : urls) {
    notify::Channel channel = channel_at(url);
    channel.secret = secret;
    channel.language = settings.language;
    complete(channel, secret.empty() ? place : place + " with OOMCAST_NOTIFY_SECRET");
    add_channel(settings.channels, std::move(channel), place);
  }
}

}  // namespace oomcast::cli
