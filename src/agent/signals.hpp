#pragma once

#include "core/descriptor.hpp"

namespace oomcast::agent {

/// SIGTERM, SIGINT and SIGHUP as something to read. It must be made before any thread.
class Signals {
 public:
  Signals();

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

  bool wants_stop();
  bool take_reload();

 private:
  void read();

  Descriptor descriptor_;
  bool wants_stop_ = false;
  bool wants_reload_ = false;
};

}  // namespace oomcast::agent
