#pragma once

#include <curl/curl.h>

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "alerts/channel.hpp"
#include "alerts/queue/outbox.hpp"
#include "alerts/sender/services.hpp"

namespace oomcast::sender {

/// One exchange with a channel's server, through libcurl. It follows no redirect, verifies certificates, heeds the
/// proxy variables and ends within the channel's timeout.
class Transfer {
 public:
  explicit Transfer(const alerts::Channel& channel);

  alerts::Outcome post(const Request& request);

  /// To all of `recipients`, or to none.
  alerts::Outcome send_mail(const std::string& email, const std::vector<std::string>& recipients);

 private:
  using List = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

  static List list_of(const std::vector<std::string>& entries);

  /// Throws if libcurl lacks the option, since it may be one that protects the message.
  void set(CURLoption option, auto value);

  /// Empty if the exchange was completed.
  std::optional<alerts::Outcome> perform(const std::string& url);
  [[nodiscard]] long status() const;

  const alerts::Channel* channel_;
  std::unique_ptr<CURL, void (*)(CURL*)> handle_;
  std::array<char, CURL_ERROR_SIZE> error_{};
};

/// One attempt. The outcome's problem may be shown.
alerts::Outcome deliver(const alerts::QueuedMessage& letter, const alerts::Channel& channel);

}  // namespace oomcast::sender
