#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "alerts/queue/incidents.hpp"
#include "alerts/queue/outbox.hpp"
#include "base/descriptor.hpp"
#include "base/units.hpp"

namespace oomcast::alerts {

/// Named locks among processes, as bytes of one file that stays empty. The kernel drops them however their holder ends.
/// All but the constructor throw `std::system_error` if the file cannot be made or locked.
class Locks {
 public:
  explicit Locks(std::filesystem::path path) : path_(std::move(path)) {}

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

/// All that the couriers of one host know of one channel.
struct ChannelState {
  Outbox outbox;
  Incidents incidents;
  Moment beat;  ///< Renewed every minute or so while any topic is watched, for hosts that cannot see this one's locks.

  /// Takes in what `other` has and this lacks.
  void absorb(const ChannelState& other);
};

/// An empty `ChannelState` if there is no such file. Throws `UserError` if it is unreadable, damaged or of a later
/// version.
ChannelState read_mail(const std::filesystem::path& path);

/// The files of a channel, one for each host that has used it. With an empty id, those of all channels.
std::vector<std::filesystem::path> mail_files(const std::filesystem::path& home, const std::string& channel_id);

/// A `ChannelState` on the disk, which the couriers of a host change in turn. Hosts have a file each, since the locks
/// of a cluster's file system often hold on one host only. While the disk fails, the work goes on in memory. For one
/// thread at a time.
class ChannelStateFile {
 public:
  ChannelStateFile(const std::filesystem::path& home, const std::string& channel_id, const std::string& host,
                   std::string run);

  /// Lets `edit` change the latest state, and stores the result.
  void change(const std::function<void(ChannelState&)>& edit);

  /// As of the last change.
  [[nodiscard]] const ChannelState& mail() const { return mail_; }
  [[nodiscard]] bool is_on_disk() const { return is_on_disk_; }

  /// Whether the run's courier is alive. Only within `change`.
  bool is_watched(const std::string& run);

  /// Takes over the files of hosts on which no courier is left, such as a pod that has been replaced. Returns false if
  /// one has been left for now, because its courier may be alive.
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
  Locks locks_;
  ChannelState mail_;
  bool is_on_disk_ = true;
  std::vector<std::string> problems_;
  std::vector<std::string> noted_;
};

}  // namespace oomcast::alerts
