#pragma once

#include <chrono>
#include <functional>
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
  void configure(net::Gate gate, Language language);
  void show(std::shared_ptr<const Board> board, Instant now);

  /// From one thread only.
  net::Page page_for(const net::Request& request, Instant now);

 private:
  using Body = std::shared_ptr<const std::string>;

  Body kept(const std::string& name, const std::function<std::string()>& render);
  net::Page view_page(const Board& board, std::string_view key, bool shows_code);

  std::mutex mutex_;  ///< Guards the next four.
  net::Gate gate_;
  Language language_ = Language::en;
  std::shared_ptr<const Board> board_ = std::make_shared<Board>();
  Instant shown_at_;

  /// However often a page is asked for, it is made once for each board.
  std::weak_ptr<const Board> rendered_;
  std::map<std::string, Body> pages_;
};

}  // namespace oomcast::monitor
