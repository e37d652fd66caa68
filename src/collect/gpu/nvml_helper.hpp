// NVML is polled from a process of its own, because a call into a wedged driver cannot be interrupted or killed.
#pragma once

#include <string>
#include <string_view>

#include "core/descriptor.hpp"
#include "core/units.hpp"

namespace oomcast::collect {

/// The hidden command with which the executable becomes the helper. Its argument is the period in seconds.
inline constexpr std::string_view nvml_helper_command = "--nvml-helper";

/// The helper's whole life: sends `GpuMessage`s to standard input, a socket, until the other end is closed.
void serve_nvml(Seconds period);

/// The watcher's hold on a helper. Letting go kills the helper without waiting for it.
class NvmlHelper {
 public:
  /// If it cannot be started, `socket()` is closed.
  NvmlHelper(const std::string& executable, Seconds period);
  NvmlHelper(const NvmlHelper&) = delete;
  NvmlHelper& operator=(const NvmlHelper&) = delete;
  ~NvmlHelper();

  Descriptor& socket() { return socket_; }
  [[nodiscard]] const Descriptor& socket() const { return socket_; }

 private:
  int pid_ = 0;
  Descriptor socket_;
};

}  // namespace oomcast::collect
