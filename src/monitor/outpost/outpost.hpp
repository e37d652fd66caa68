#pragma once

#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "monitor/fleet_settings.hpp"
#include "monitor/outpost/lookout.hpp"
#include "monitor/outpost/site.hpp"
#include "net/local_server.hpp"
#include "prometheus/pusher.hpp"
#include "prometheus/write_requests.hpp"

namespace oomcast::monitor {

/// A watcher's link to the cluster: it serves and pushes the board, and hears of other jobs. Only `finish` waits.
class Outpost {
 public:
  /// `interval` is the watcher's own pace. Throws `std::runtime_error` if the network library cannot be loaded.
  Outpost(const FleetSettings& settings, const std::filesystem::path& home, std::optional<net::Listener> listener,
          Watcher watcher, Seconds interval);
  Outpost(const Outpost&) = delete;
  Outpost& operator=(const Outpost&) = delete;
  ~Outpost();

  /// Takes all but the address and the node's name.
  void configure(const FleetSettings& settings);

  /// Adds its own errors to the board. It is pushed if that is due, or at once if `is_news`.
  void publish(Board board, bool is_news);

  fleet::Knowledge ask(fleet::Questions questions) {
    return lookout_ ? lookout_->ask(std::move(questions)) : fleet::Knowledge();
  }

  std::vector<std::string> take_notices();

  /// Pushes the last board, ends its series, and waits for that for two seconds at most.
  void finish();

 private:
  void announce(const net::Listener& listener, const std::filesystem::path& home);
  void push();

  Watcher watcher_;
  Seconds interval_;
  std::optional<net::Listener> listener_;
  std::string token_;
  std::optional<net::TokenFile> token_file_;
  std::vector<std::string> notices_;
  std::shared_ptr<const Board> board_;

  prometheus::Endpoint queried_;
  std::optional<Lookout> lookout_;

  prometheus::Endpoint written_;
  Seconds push_interval_{};
  std::optional<Site::Instant> pushed_at_;
  prometheus::WriteRequests requests_;
  std::optional<prometheus::Pusher> pusher_;

  Site site_;
  Descriptor stop_server_;
  std::jthread server_;
};

}  // namespace oomcast::monitor
