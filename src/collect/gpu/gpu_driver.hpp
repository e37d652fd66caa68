// NVML is polled from a process of its own, because a call into a wedged driver cannot be interrupted or killed.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"
#include "base/units.hpp"
#include "collect/gpu/messages.hpp"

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

/// Hears the driver through the helper process, and keeps watch on the helper. It never waits for it.
class GpuDriver {
 public:
  struct Options {
    Seconds period{};
    Seconds timeout{};                             ///< A driver that is silent for this long has hung.
    std::chrono::steady_clock::time_point origin;  ///< Time zero.
    bool awaits_driver = false;                    ///< A driver that is absent or refuses is tried again, for ever.
  };

  /// Every GPU, once.
  struct Round {
    Seconds time{};
    std::vector<GpuState> states;
    std::vector<GpuFault> faults;
  };

  explicit GpuDriver(const Options& options) : options_(options) { start_helper(0s); }

  /// Becomes readable when there is something to collect. Negative if nothing more will come by itself.
  [[nodiscard]] int descriptor() const { return helper_ ? helper_->socket().get() : -1; }

  /// What the helper has sent since the last call, which should be no more than a second ago. What has befallen it
  /// goes into `mishaps`.
  std::vector<Round> collect(Seconds now, Observation& mishaps);

  /// Why there has never been a round. Empty if there has, or may yet be in time.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  void start_helper(Seconds now);
  void note_unavailable(Seconds now, nvml::Status status, Observation& mishaps);
  void give_up_on_helper(Seconds now, bool hung, Observation& mishaps);

  Options options_;
  std::optional<NvmlHelper> helper_;
  Round round_;
  std::string problem_;
  bool has_answered_ = false;
  bool is_unavailable_ = false;  ///< The driver has been absent or has refused since the last round.
  Seconds started_at_{};
  Seconds last_call_{};
  Seconds deadline_{};
  std::optional<Seconds> restart_at_;
  int failures_ = 0;
};

}  // namespace oomcast::collect
