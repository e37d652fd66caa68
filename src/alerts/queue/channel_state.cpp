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

/// Old NFS servers count offsets in 31 bits.
constexpr std::uint64_t lock_bytes = (1U << 31U) - 1;

struct flock byte_for(std::string_view name, short type) {
  const auto place = static_cast<off_t>(Digest().add(name).value() % lock_bytes);
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = place, .l_len = 1};
}

std::system_error lock_failure(const std::filesystem::path& path) {
  return {errno, std::generic_category(), "cannot lock " + printable(path.string())};
}

}  // namespace

bool Locks::take(std::string_view name, Seconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!set(name, F_WRLCK)) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(3ms);
  }
  return true;
}

bool Locks::share(std::string_view name) { return set(name, F_RDLCK); }

void Locks::release(std::string_view name) noexcept {
  const struct flock lock = byte_for(name, F_UNLCK);
  if (file_) ::fcntl(file_.get(), F_OFD_SETLK, &lock);
}

bool Locks::is_held_by_others(std::string_view name) {
  struct flock lock = byte_for(name, F_WRLCK);
  if (::fcntl(file(), F_OFD_GETLK, &lock) != 0) throw lock_failure(path_);
  return lock.l_type != F_UNLCK;
}

int Locks::file() {
  if (!file_ && create_private_folders(path_.parent_path()))
    file_ = Descriptor(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file_) throw lock_failure(path_);
  return file_.get();
}

bool Locks::set(std::string_view name, short type) {
  const struct flock lock = byte_for(name, type);
  if (::fcntl(file(), F_OFD_SETLK, &lock) == 0) return true;
  if (errno != EAGAIN && errno != EACCES) throw lock_failure(path_);
  return false;
}

namespace {

namespace fs = std::filesystem;

constexpr store::JsonFormat mail_format{"oomcast-outbox", 1, "move it away to start afresh"};

/// Another courier that holds a file for longer has been stopped.
constexpr Seconds lock_timeout = 2s;
constexpr Seconds beat_period = 30s;
constexpr Seconds beat_timeout = 3min;

fs::path mail_folder(const fs::path& home) { return home / "outbox"; }

std::string lock_name(const fs::path& path, std::string_view purpose) {
  return fmt::format("{} {}", path.filename().string(), purpose);
}

}  // namespace

void ChannelState::absorb(const ChannelState& other) {
  outbox.absorb(other.outbox);
  for (const auto& [name, topic] : other.incidents.topics) {
    const auto [ours, is_new] = incidents.topics.emplace(name, topic);
    if (!is_new) ours->second.voices.insert(topic.voices.begin(), topic.voices.end());
  }
  incidents.events.insert(other.incidents.events.begin(), other.incidents.events.end());
}

ChannelState read_mail(const fs::path& path) {
  ChannelState mail;
  store::read_json(path, mail_format, [&](const Json& content) { decode(content, mail); });
  return mail;
}

std::vector<fs::path> mail_files(const fs::path& home, const std::string& channel_id) {
  auto paths = store::files_in(mail_folder(home), ".json");
  std::erase_if(paths, [&](const fs::path& path) { return !path.filename().string().starts_with(channel_id); });
  return paths;
}

ChannelStateFile::ChannelStateFile(const fs::path& home, const std::string& channel_id, const std::string& host,
                                   std::string run)
    : home_(home),
      channel_id_(channel_id),
      path_(mail_folder(home) / fmt::format("{}-{}.json", channel_id, Digest().add(host).text())),
      run_(std::move(run)),
      locks_(mail_folder(home) / "locks") {}

void ChannelStateFile::change(const std::function<void(ChannelState&)>& edit) {
  if (!is_on_disk_) return_to_disk();
  bool is_edited = false;
  if (is_on_disk_) {
    const auto problem = with_lock(path_, lock_timeout, [&] {
      locks_.share(lock_name(path_, "present"));
      locks_.share(lock_name(path_, run_));
      mail_ = read_mail(path_);
      const Json before = encode(mail_);
      edit(mail_);
      is_edited = true;
      const Moment now = std::chrono::system_clock::now();
      if (mail_.incidents.any_watched() && std::chrono::abs(now - mail_.beat) > beat_period) mail_.beat = now;
      if (const Json after = encode(mail_); after != before) store::write_json(path_, mail_format, after);
    });
    if (!problem) return;
    is_on_disk_ = false;
    note(*problem + "; alerts are still sent, but those that wait would be lost at the end");
  }
  // Nothing more will be heard of the other watchers.
  for (auto& [name, topic] : mail_.incidents.topics)
    std::erase_if(topic.voices, [&](const auto& voice) { return watcher_of(voice.first) != run_; });
  if (!is_edited) edit(mail_);
}

void ChannelStateFile::return_to_disk() {
  is_on_disk_ = !with_lock(path_, 0s, [&] {
    ChannelState joined = mail_;
    joined.absorb(read_mail(path_));
    store::write_json(path_, mail_format, encode(joined));
  });
}

bool ChannelStateFile::is_watched(const std::string& run) {
  return run == run_ || (is_on_disk_ && locks_.is_held_by_others(lock_name(path_, run)));
}

bool ChannelStateFile::adopt_orphans(Moment now) {
  std::vector<fs::path> paths;
  try {
    if (is_on_disk_) paths = mail_files(home_, channel_id_);
  } catch (const UserError& error) {
    note(error.what());
  }
  std::erase(paths, path_);
  bool has_all = true;
  for (const fs::path& path : paths) {
    const auto problem = with_lock(path, lock_timeout, [&] {
      if (locks_.is_held_by_others(lock_name(path, "present"))) return;
      ChannelState orphan = read_mail(path);
      if (orphan.incidents.any_watched() && now - orphan.beat < beat_timeout) {
        has_all = false;
        if (orphan.outbox.undelivered() > 0)
          note("alerts wait in another host's outbox; they are taken over once it has been silent for 3 minutes");
        return;
      }
      orphan.outbox.try_afresh();
      change([&](ChannelState& mail) { mail.absorb(orphan); });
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
