// Polls the NVIDIA driver through a helper process, because a call into a hung driver cannot be interrupted.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/files.hpp"
#include "base/units.hpp"
#include "collect/gpu/nvml_abi.hpp"
#include "data/series.hpp"
#include "data/tick.hpp"

namespace oomcast::collect {

/// A string of bounded length, since messages are plain structs.
struct ShortText {
  std::array<char, nvml::text_size> characters{};

  [[nodiscard]] std::string_view view() const { return {characters.begin(), std::ranges::find(characters, '\0')}; }
};

struct GpuProcess {
  int pid = 0;
  std::optional<Bytes> used;
};

struct ComputeCapability {
  int major = 0;
  int minor = 0;
};

/// A GPU, or one MIG instance of it.
struct GpuState {
  unsigned index = 0;
  std::optional<unsigned> mig_slot;
  ShortText uuid;
  ShortText model;
  ShortText driver_version;
  std::optional<ComputeCapability> capability;
  bool lost = false;
  bool unified = false;  ///< It shares the host's memory, and so has no `used` and `free` of its own.
  std::optional<Bytes> used;
  std::optional<Bytes> free;
  std::optional<unsigned> utilization_percent;
  std::optional<unsigned> temperature_c;
  bool lists_processes = false;
  std::size_t process_count = 0;
  std::array<GpuProcess, 256> process_slots{};

  [[nodiscard]] std::span<const GpuProcess> processes() const { return std::span(process_slots).first(process_count); }
};

struct GpuFault {
  unsigned index = 0;
  EventKind kind = EventKind::gpu_xid;
  std::uint64_t xid = 0;
};

/// Ends a poll, after the state of every GPU has been sent.
struct GpuPollEnd {
  std::chrono::steady_clock::time_point at;
};

/// NVML cannot be used. No further message follows.
struct GpuUnavailable {
  nvml::Status status = nvml::driver_not_loaded;
};

using GpuMessage = std::variant<GpuPollEnd, GpuState, GpuFault, GpuUnavailable>;

/// The hidden command with which the executable becomes the helper. Its argument is the period in seconds.
inline constexpr std::string_view nvml_helper_command = "--nvml-helper";

/// The helper's main loop. It sends `GpuMessage`s to standard input, which is a socket, until the other end is closed.
void serve_nvml(Seconds period);

/// A running helper process. The destructor kills it, and does not wait if it is stuck.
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

/// Receives the helper's polls, and restarts a helper that hangs or dies. It never waits for the helper.
class GpuDriver {
 public:
  struct Options {
    Seconds period{};
    Seconds timeout{};                             ///< A driver that is silent for this long has hung.
    std::chrono::steady_clock::time_point origin;  ///< Time zero.
    bool awaits_driver = false;                    ///< A driver that is absent or refuses is tried again, for ever.
  };

  /// One reading of every GPU.
  struct Poll {
    Seconds time{};
    std::vector<GpuState> states;
    std::vector<GpuFault> faults;
  };

  explicit GpuDriver(const Options& options) : options_(options) { start_helper(0s); }

  /// Becomes readable when there is something to collect. Negative if nothing more will come by itself.
  [[nodiscard]] int descriptor() const { return helper_ ? helper_->socket().get() : -1; }

  /// Returns the polls that the helper has sent since the last call. Call it at least once a second. Failures of the
  /// helper or the driver are added to `problems`.
  std::vector<Poll> collect(Seconds now, Tick& problems);

  /// Why no poll has arrived. Empty if one has, or if the first one is not overdue yet.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  void start_helper(Seconds now);
  void note_unavailable(Seconds now, nvml::Status status, Tick& problems);
  void drop_helper(Seconds now, bool hung, Tick& problems);

  Options options_;
  std::optional<NvmlHelper> helper_;
  Poll poll_;
  std::string problem_;
  bool has_answered_ = false;
  bool is_unavailable_ = false;  ///< The driver has been absent or has refused since the last poll.
  Seconds started_at_{};
  Seconds last_call_{};
  Seconds deadline_{};
  std::optional<Seconds> restart_at_;
  int failures_ = 0;
};

}  // namespace oomcast::collect
