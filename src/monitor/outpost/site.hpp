#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>

#include "core/board.hpp"
#include "net/gate.hpp"

namespace oomcast::monitor {

/// The pages of the HTTP server. They are made from the latest board, so a request never holds up the watching.
class Site {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  /// These two may be called from any thread.
  void guard(net::Gate gate);
  void show(std::shared_ptr<const Board> board, Instant now);

  /// From one thread only.
  net::Page page_for(const net::Request& request, Instant now);

 private:
  std::mutex mutex_;  ///< Guards the next three.
  net::Gate gate_;
  std::shared_ptr<const Board> board_ = std::make_shared<Board>();
  Instant shown_at_;

  /// However often a page is asked for, it is made once for each board.
  std::weak_ptr<const Board> rendered_;
  std::map<std::string, std::shared_ptr<const std::string>> pages_;
};

}  // namespace oomcast::monitor
