// The outbox's file, which the senders of one host share.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "alerts/queue/incidents.hpp"
#include "alerts/queue/outbox.hpp"
#include "base/files.hpp"
#include "base/units.hpp"

namespace oomcast::alerts {

/// Named locks among processes, as bytes of one file that stays empty. The kernel drops them however their holder ends.
/// `take`, `share` and `is_held_by_others` throw `std::system_error` if the file cannot be made or locked.
class NamedLocks {
 public:
  explicit NamedLocks(std::filesystem::path path) : path_(std::move(path)) {}

  /// Returns false if someone else still holds it after `timeout`.
  bool take(std::string_view name, Seconds timeout = 0s);

  /// Any number of holders may share a lock. Returns false if someone has taken it.
  bool share(std::string_view name);

  void release(std::string_view name) noexcept;

  [[nodiscard]] bool is_held_by_others(std::string_view name);

 private:
  int file();
  bool set(std::string_view name, short type);

  std::filesystem::path path_;
  Descriptor file_;
};

/// Everything that the senders of one host know about one channel.
struct ChannelState {
  Outbox outbox;
  Incidents incidents;
  Moment heartbeat;  ///< Renewed while any topic is watched, for other hosts, which cannot see the locks.

  /// Adds what `other` has and this state lacks.
  void merge(const ChannelState& other);
};

/// An empty `ChannelState` if there is no such file. Throws `UserError` if it is unreadable, damaged or of a later
/// version.
ChannelState read_channel_state(const std::filesystem::path& path);

/// A `ChannelState` on disk, which the senders of a host change in turn. Each host has its own file, since the locks of
/// a cluster's file system often work within one host only. While the disk fails, the state is kept in memory. Not
/// thread-safe.
class ChannelStateFile {
 public:
  ChannelStateFile(const std::filesystem::path& home, const std::string& channel_id, const std::string& host,
                   std::string run);

  /// Lets `edit` change the latest state, and stores the result.
  void change(const std::function<void(ChannelState&)>& edit);

  /// The state after the last `change`.
  [[nodiscard]] const ChannelState& state() const { return state_; }
  [[nodiscard]] bool is_on_disk() const { return is_on_disk_; }

  /// Whether the run's sender is alive. Call it only within `change`.
  bool is_watched(const std::string& run);

  /// Takes over the files of hosts on which no sender is left, such as a pod that has been replaced. Returns false if
  /// a file was skipped because its sender may be alive.
  bool adopt_orphans(Moment now);

  /// What has gone wrong with the disk since the last call.
  std::vector<std::string> take_problems() { return std::exchange(problems_, {}); }

 private:
  /// Runs `work` with the lock on `path`. Returns what went wrong, if anything.
  std::optional<std::string> with_lock(const std::filesystem::path& path, Seconds timeout,
                                       const std::function<void()>& work);
  void return_to_disk();
  void note(std::string problem);

  std::filesystem::path home_;
  std::string channel_id_;
  std::filesystem::path path_;
  std::string run_;
  NamedLocks locks_;
  ChannelState state_;
  bool is_on_disk_ = true;
  std::vector<std::string> problems_;
  std::vector<std::string> noted_;
};

}  // namespace oomcast::alerts
