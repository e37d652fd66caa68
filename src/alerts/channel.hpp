// Where messages go: the services that oomcast supports, and the channels that the user has configured.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "alerts/message.hpp"
#include "base/masker/masker.hpp"

namespace oomcast::alerts {

/// To add a service, add it here and to `services` below. Then give it a row in `web_apis` in sender/services.cpp,
/// which is a separate table because only the sender program links OpenSSL.
enum class Service : std::uint8_t { email, wecom, dingtalk, feishu, slack, webhook, alertmanager };

/// At most `count` messages in any `window`. A count of zero is no limit.
struct RateLimit {
  std::size_t count = 0;
  Seconds window{};
};

struct ServiceTraits {
  std::string_view name;
  /// A URL belongs to the service if its host and path contain one of these. Most are paths, so that a company's own
  /// gateway or installation is recognised too.
  std::array<std::string_view, 2> url_marks;
  /// Each window is a little longer than the service's own, since messages take different times to arrive.
  std::array<RateLimit, 2> rate_limits;
  bool takes_secret = true;
  std::string_view api_path;  ///< Added to a URL that does not end with it.
};

/// In the order of `Service`.
inline constexpr std::array services{
    ServiceTraits{.name = "email"},
    ServiceTraits{
        .name = "wecom", .url_marks = {"/cgi-bin/webhook/send"}, .rate_limits = {{{20, 62s}}}, .takes_secret = false},
    ServiceTraits{.name = "dingtalk", .url_marks = {"/robot/send"}, .rate_limits = {{{20, 62s}}}},
    ServiceTraits{
        .name = "feishu", .url_marks = {"/open-apis/bot/v2/hook/"}, .rate_limits = {{{5, 1200ms}, {100, 62s}}}},
    ServiceTraits{.name = "slack",
                  .url_marks = {"hooks.slack.com/", "/services/T"},
                  .rate_limits = {{{1, 1100ms}}},
                  .takes_secret = false},
    ServiceTraits{.name = "webhook"},
    ServiceTraits{.name = "alertmanager", .url_marks = {"/api/v2/alerts"}, .api_path = "/api/v2/alerts"},
};

/// The limits that the service really has.
std::span<const RateLimit> rate_limits_of(Service service);

/// Recognises the service from its URL. An unknown URL is a webhook.
Service guess_service(std::string_view url);

/// How a channel's deliveries stand when the sending stops.
struct DeliveryStatus {
  std::string channel;
  std::string service;
  std::size_t delivered = 0;
  std::size_t undelivered = 0;
  std::string problem;   ///< Empty exactly when everything was delivered.
  bool is_kept = false;  ///< The undelivered messages are on disk, for another attempt.

  [[nodiscard]] bool is_clear() const { return problem.empty(); }
};

struct Channel {
  Service service = Service::webhook;
  std::string name;  ///< The only part that may be shown.
  std::string url;
  std::string secret;  ///< A signing key, a password or a bearer token, depending on the service.
  Level min_level = Level::warning;
  Language language = Language::en;
  std::string keyword;
  std::string ca_file;
  Seconds timeout = 20s;
  Seconds settle_time = 2min;      ///< How long a level must stay lower before the fall is reported.
  Seconds resend_interval = 1min;  ///< For Alertmanager, which forgets an alert that is not repeated.

  // For email.
  std::vector<std::string> to;
  std::string from;
  std::string username;
  bool starttls = true;

  /// Identifies the destination without revealing it. A new secret or password does not change the id.
  [[nodiscard]] std::string id() const;

  [[nodiscard]] DeliveryStatus empty_status() const;

  /// Every piece of text that must not be shown.
  [[nodiscard]] std::vector<std::string> secrets() const;

  friend bool operator==(const Channel&, const Channel&) = default;
};

/// A masker that knows the channels' secrets, except those as short as a word, which would garble a job's text.
Masker masker_for(std::span<const Channel> channels);

/// Checks `channel`, and moves the login and the addresses of a mail URL into the fields. Throws `UserError`, which
/// names `place` and quotes no secret.
void complete(Channel& channel, std::string_view place);

/// Adds a completed channel, under a unique name. Returns false if another channel has the same destination. Throws
/// `UserError` if there are too many channels.
bool add_channel(std::vector<Channel>& channels, Channel channel, std::string_view place);

}  // namespace oomcast::alerts

template <>
inline constexpr auto oomcast::names<oomcast::alerts::Service> = [] {
  std::array<std::string_view, alerts::services.size()> all;
  std::ranges::transform(alerts::services, all.begin(), &alerts::ServiceTraits::name);
  return all;
}();
