#include "alerts/channel.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/url.hpp"

namespace oomcast::alerts {
namespace {

/// A shorter part of a URL is probably a word such as `robot`, and not a token.
constexpr std::size_t shortest_token = 8;
/// For masking a job's text, where a word such as `services` must stay readable too.
constexpr std::size_t shortest_sure_token = 12;
/// All channels go to the sender in one packet.
constexpr std::size_t most_channels = 16;

const ServiceTraits& traits_of(Service service) { return services.at(static_cast<std::size_t>(service)); }

bool is_mail(const Url& url) { return url.scheme == "smtp" || url.scheme == "smtps"; }

/// An address goes into headers and SMTP commands unescaped, so only plain ones are accepted.
bool is_address(std::string_view text) {
  const bool is_plain = std::ranges::all_of(text, [](char c) {
    return c > ' ' && c < '\x7f' && std::string_view("<>(),;:\"\\").find(c) == std::string_view::npos;
  });
  return is_plain && std::ranges::count(text, '@') == 1 && words(text, "@").size() == 2;
}

/// Returns what is wrong with the channel, or an empty text.
std::string_view complete_mail(Channel& channel, const Url& url) {
  if (!is_mail(url)) return "the URL of a mail server begins with smtp:// or smtps://";
  if (!url.user().empty()) channel.username = url.user();
  if (!url.password().empty()) channel.secret = url.password();
  for (const auto& [name, value] : url.parameters()) {
    if (name == "to") {
      for (const std::string_view address : words(value, ",")) channel.to.emplace_back(address);
    } else if (name == "from") {
      channel.from = value;
    } else {
      return "the URL of a mail server takes only ?to= and &from=";
    }
  }
  channel.url = Url{.scheme = url.scheme, .host = url.host}.text();

  if (channel.to.empty()) return "no recipient; set `to`, or end the URL with ?to=you@example.com";
  if (channel.from.empty()) channel.from = is_address(channel.username) ? channel.username : channel.to.front();
  if (!is_address(channel.from) || !std::ranges::all_of(channel.to, is_address))
    return "`to` and `from` take plain addresses, such as you@example.com";
  if (channel.username.empty() && !channel.secret.empty()) channel.username = channel.from;
  if (printable(channel.username) != channel.username) return "the username must be one line of text";
  if (!channel.username.empty() && channel.secret.empty()) return "a login needs its password; give it as the secret";
  if (!channel.starttls && url.scheme == "smtp" && !channel.secret.empty())
    return "the password would be sent unencrypted; remove `starttls = false`, or remove the login";
  return {};
}

std::string_view complete_web(Channel& channel, Url url) {
  if (url.scheme != "https" && url.scheme != "http") return "the URL must begin with https:// or http://";
  if (!channel.to.empty() || !channel.from.empty() || !channel.username.empty() || !channel.starttls)
    return "`to`, `from`, `username` and `starttls` are only for email";
  const ServiceTraits& service = traits_of(channel.service);
  if (!channel.secret.empty() && !service.takes_secret)
    return "this service signs nothing, and its URL is the secret; leave the secret out";
  if (!service.api_path.empty()) {
    while (url.path.ends_with('/')) url.path.pop_back();
    if (!url.path.ends_with(service.api_path)) url.path += service.api_path;
  }
  channel.url = url.text();
  return {};
}

}  // namespace

std::string Channel::id() const {
  Url place = Url::parse(url).value_or(Url());
  place.login.clear();
  Digest digest;
  digest.add(place.text());
  for (const std::string& address : to) digest.add(" ").add(address);
  return fmt::format("{}-{}", name_of(service), digest.text());
}

DeliveryStatus Channel::empty_status() const { return {.channel = name, .service = std::string(name_of(service))}; }

std::vector<std::string> Channel::secrets() const {
  const Url parts = Url::parse(url).value_or(Url());
  std::vector<std::string> found{secret, parts.login, parts.password(), parts.query};
  for (const auto& [key, value] : parts.parameters()) {
    if (value.size() >= shortest_token) found.insert(found.end(), {value, percent_encoded(value)});
  }
  for (const std::string_view segment : words(parts.path, "/")) {
    if (segment.size() >= shortest_token) found.emplace_back(segment);
  }
  std::erase(found, "");
  return found;
}

std::span<const RateLimit> rate_limits_of(Service service) {
  const auto& limits = traits_of(service).rate_limits;
  return {limits.begin(), std::ranges::find(limits, std::size_t{0}, &RateLimit::count)};
}

Masker masker_for(std::span<const Channel> channels) {
  Masker masker;
  for (const Channel& channel : channels) {
    for (const std::string& secret : channel.secrets()) {
      if (secret.size() >= (secret == channel.secret ? shortest_token : shortest_sure_token)) masker.add_secret(secret);
    }
  }
  return masker;
}

Service guess_service(std::string_view url) {
  const Url parts = Url::parse(url).value_or(Url());
  if (is_mail(parts)) return Service::email;
  const std::string place = parts.host + parts.path;
  const auto is_in_url = [&](std::string_view mark) { return !mark.empty() && contains(place, mark); };
  for (std::size_t i = 0; i < services.size(); ++i) {
    if (std::ranges::any_of(services.at(i).url_marks, is_in_url)) return static_cast<Service>(i);
  }
  return Service::webhook;
}

void complete(Channel& channel, std::string_view place) {
  std::string_view problem =
      "that is not a valid URL; write https://HOST/..., with %XX for a space, and for / ? # in a password";
  if (const auto url = Url::parse(channel.url))
    problem = channel.service == Service::email ? complete_mail(channel, *url) : complete_web(channel, *url);
  if (problem.empty() && printable(channel.secret) != channel.secret) problem = "the secret must be one line of text";
  if (!problem.empty()) throw UserError(fmt::format("{}: {}", place, problem));
}

bool add_channel(std::vector<Channel>& channels, Channel channel, std::string_view place) {
  if (std::ranges::count(channels, channel.id(), &Channel::id) > 0) return false;
  if (channels.size() >= most_channels) throw UserError(fmt::format("{}: at most {} channels", place, most_channels));
  const std::string name = channel.name.empty() ? std::string(name_of(channel.service)) : channel.name;
  channel.name = name;
  for (int number = 2; std::ranges::count(channels, channel.name, &Channel::name) > 0; ++number)
    channel.name = fmt::format("{}-{}", name, number);
  channels.push_back(std::move(channel));
  return true;
}

}  // namespace oomcast::alerts
