// Where messages go.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "alerts/message.hpp"
#include "base/masker/masker.hpp"

namespace oomcast::alerts {

enum class Service : std::uint8_t { email, wecom, dingtalk, feishu, slack, webhook, alertmanager };

struct Channel {
  Service service = Service::webhook;
  std::string name;  ///< The only part that may be shown.
  std::string url;
  std::string secret;  ///< A signing key, a password or a bearer token, as the service wants.
  Level min_level = Level::warning;
  Language language = Language::en;
  std::string keyword;
  std::string ca_file;
  Seconds timeout = 20s;
  Seconds settle_time = 2min;      ///< For how long a level must have fallen before that is said.
  Seconds resend_interval = 1min;  ///< For Alertmanager, which forgets what it is not reminded of.

  std::vector<std::string> to;
  std::string from;
  std::string username;
  bool starttls = true;

  /// Names the destination without giving it away. A new secret or password leaves it the same.
  [[nodiscard]] std::string id() const;

  /// With nothing counted yet.
  [[nodiscard]] DeliveryStatus remainder() const;

  /// Every piece of text that must not be shown.
  [[nodiscard]] std::vector<std::string> secrets() const;

  friend bool operator==(const Channel&, const Channel&) = default;
};

/// At most `count` messages in any `window`.
struct Rate {
  std::size_t count = 0;
  Seconds window{};
};

std::span<const Rate> rates_of(Service service);

/// Knows the channels' secrets, but for those as short as a word, which would garble a job's text.
Masker masker_for(std::span<const Channel> channels);

/// The service whose URLs look like this one. Any other is a webhook.
Service guess_service(std::string_view url);

/// Checks `channel`, and moves what its URL says of mail into the fields. Throws `UserError`, which names `place` and
/// quotes no secret.
void complete(Channel& channel, std::string_view place);

/// Adds a completed channel, under a name that no other has. Returns false if another has the same destination. Throws
/// `UserError` if there are too many.
bool add_channel(std::vector<Channel>& channels, Channel channel, std::string_view place);

}  // namespace oomcast::alerts

template <>
inline constexpr auto oomcast::names<oomcast::alerts::Service> =
    name_list("email", "wecom", "dingtalk", "feishu", "slack", "webhook", "alertmanager");
