#include "alerts/queue/channel_state.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <system_error>
#include <thread>

#include "alerts/queue/codec.hpp"
#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "store/json_file.hpp"

namespace oomcast::alerts {
namespace {

namespace fs = std::filesystem;

constexpr store::JsonFormat outbox_format{"oomcast-outbox", 1, "move it away to start with an empty outbox"};

/// A sender that holds a file for longer has been suspended.
constexpr Seconds lock_timeout = 2s;
/// An idle sender wakes once a minute, so a host whose heartbeat is older than the timeout has no sender left.
constexpr Seconds heartbeat_period = 30s;
constexpr Seconds heartbeat_timeout = 3min;
/// Old NFS servers count offsets in 31 bits.
constexpr std::uint64_t lock_bytes = (1U << 31U) - 1;

struct flock byte_for(std::string_view name, short type) {
  const auto place = static_cast<off_t>(Digest().add(name).value() % lock_bytes);
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = place, .l_len = 1};
}

std::system_error lock_failure(const std::filesystem::path& path) {
  return {errno, std::generic_category(), "cannot lock " + printable(path.string())};
}

fs::path outbox_folder(const fs::path& home) { return home / "outbox"; }

std::string lock_name(const fs::path& path, std::string_view purpose) {
  return fmt::format("{} {}", path.filename().string(), purpose);
}

/// The files of a channel: one for each host that has used it.
std::vector<fs::path> channel_state_files(const fs::path& home, const std::string& channel_id) {
  auto paths = store::files_in(outbox_folder(home), ".json");
  std::erase_if(paths, [&](const fs::path& path) { return !path.filename().string().starts_with(channel_id); });
  return paths;
}

}  // namespace

bool NamedLocks::take(std::string_view name, Seconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!set(name, F_WRLCK)) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(3ms);
  }
  return true;
}

bool NamedLocks::share(std::string_view name) { return set(name, F_RDLCK); }

void NamedLocks::release(std::string_view name) noexcept {
  const struct flock lock = byte_for(name, F_UNLCK);
  if (file_) ::fcntl(file_.get(), F_OFD_SETLK, &lock);
}

bool NamedLocks::is_held_by_others(std::string_view name) {
  struct flock lock = byte_for(name, F_WRLCK);
  if (::fcntl(file(), F_OFD_GETLK, &lock) != 0) throw lock_failure(path_);
  return lock.l_type != F_UNLCK;
}

int NamedLocks::file() {
  if (!file_ && create_private_folders(path_.parent_path()))
    file_ = Descriptor(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file_) throw lock_failure(path_);
  return file_.get();
}

bool NamedLocks::set(std::string_view name, short type) {
  const struct flock lock = byte_for(name, type);
  if (::fcntl(file(), F_OFD_SETLK, &lock) == 0) return true;
  if (errno != EAGAIN && errno != EACCES) throw lock_failure(path_);
  return false;
}

void ChannelState::merge(const ChannelState& other) {
  outbox.merge(other.outbox);
  for (const auto& [name, topic] : other.incidents.topics) {
    const auto [ours, is_new] = incidents.topics.emplace(name, topic);
    if (!is_new) ours->second.watchers.insert(topic.watchers.begin(), topic.watchers.end());
  }
  incidents.events.insert(other.incidents.events.begin(), other.incidents.events.end());
}

ChannelState read_channel_state(const fs::path& path) {
  ChannelState state;
  store::read_json(path, outbox_format, [&](const Json& content) { decode(content, state); });
  return state;
}

ChannelStateFile::ChannelStateFile(const fs::path& home, const std::string& channel_id, const std::string& host,
                                   std::string run)
    : home_(home),
      channel_id_(channel_id),
      path_(outbox_folder(home) / fmt::format("{}-{}.json", channel_id, Digest().add(host).text())),
      run_(std::move(run)),
      locks_(outbox_folder(home) / "locks") {}

void ChannelStateFile::change(const std::function<void(ChannelState&)>& edit) {
  if (!is_on_disk_) return_to_disk();
  bool is_edited = false;
  if (is_on_disk_) {
    const auto problem = with_lock(path_, lock_timeout, [&] {
      locks_.share(lock_name(path_, "present"));
      locks_.share(lock_name(path_, run_));
      state_ = read_channel_state(path_);
      const Json before = encode(state_);
      edit(state_);
      is_edited = true;
      const Moment now = std::chrono::system_clock::now();
      if (state_.incidents.any_watched() && std::chrono::abs(now - state_.heartbeat) > heartbeat_period)
        state_.heartbeat = now;
      if (const Json after = encode(state_); after != before) store::write_json(path_, outbox_format, after);
    });
    if (!problem) return;
    is_on_disk_ = false;
    note(*problem + "; alerts are still sent, but any that are undelivered at the end will be lost");
  }
  // Without the file, no more updates will come from the other watchers.
  for (auto& [name, topic] : state_.incidents.topics)
    std::erase_if(topic.watchers, [&](const auto& watcher) { return watcher_of(watcher.first) != run_; });
  if (!is_edited) edit(state_);
}

void ChannelStateFile::return_to_disk() {
  is_on_disk_ = !with_lock(path_, 0s, [&] {
    ChannelState joined = state_;
    joined.merge(read_channel_state(path_));
    store::write_json(path_, outbox_format, encode(joined));
  });
}

bool ChannelStateFile::is_watched(const std::string& run) {
  return run == run_ || (is_on_disk_ && locks_.is_held_by_others(lock_name(path_, run)));
}

bool ChannelStateFile::adopt_orphans(Moment now) {
  std::vector<fs::path> paths;
  try {
    if (is_on_disk_) paths = channel_state_files(home_, channel_id_);
  } catch (const UserError& error) {
    note(error.what());
  }
  std::erase(paths, path_);
  bool has_all = true;
  for (const fs::path& path : paths) {
    const auto problem = with_lock(path, lock_timeout, [&] {
      if (locks_.is_held_by_others(lock_name(path, "present"))) return;
      ChannelState orphan = read_channel_state(path);
      if (orphan.incidents.any_watched() && now - orphan.heartbeat < heartbeat_timeout) {
        has_all = false;
        if (orphan.outbox.undelivered() > 0)
          note("alerts wait in another host's outbox; they are taken over once it has been silent for 3 minutes");
        return;
      }
      orphan.outbox.reset_retries();
      change([&](ChannelState& state) { state.merge(orphan); });
      if (is_on_disk_) fs::remove(path);
    });
    if (problem) note(*problem);
  }
  return has_all;
}

std::optional<std::string> ChannelStateFile::with_lock(const fs::path& path, Seconds timeout,
                                                       const std::function<void()>& work) {
  const std::string name = lock_name(path, "changing");
  std::optional<std::string> problem;
  try {
    if (!locks_.take(name, timeout)) return fmt::format("another oomcast keeps {} locked", printable(path.string()));
    work();
  } catch (const std::runtime_error& error) {
    problem = error.what();
  }
  locks_.release(name);
  return problem;
}

void ChannelStateFile::note(std::string problem) {
  if (std::ranges::count(noted_, problem) > 0) return;
  noted_.push_back(problem);
  problems_.push_back(std::move(problem));
}

}  // namespace oomcast::alerts
