#pragma once

#include <deque>
#include <string>
#include <vector>

#include "collect/local_socket.hpp"
#include "collect/probe/probe_tables.hpp"

namespace oomcast::collect {

/// The socket over which each probe hands in its tables. Anyone can connect, so it only says who sent what.
class ProbeListener {
 public:
  struct Delivery {
    int pid = 0;  ///< The kernel's word, not the sender's.
    ProbeTables tables;
  };

  explicit ProbeListener(Descriptor socket) : socket_(std::move(socket)) {}

  /// Can be read when `admit` has work.
  [[nodiscard]] int descriptor() const { return socket_.get(); }

  /// Empties the kernel's queue of connections, in which a probe never waits for room.
  void admit();

  /// What has arrived, in order of connection.
  std::vector<Delivery> take();

 private:
  void receive();

  Descriptor socket_;
  std::deque<Caller> callers_;
  std::vector<Delivery> deliveries_;
};

}  // namespace oomcast::collect
