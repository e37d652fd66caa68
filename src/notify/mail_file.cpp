#include "notify/mail_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/digest.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "notify/codec.hpp"
#include "store/listing.hpp"

namespace oomcast::notify {
namespace {

namespace fs = std::filesystem;

constexpr store::JsonFormat mail_format{"oomcast-outbox", 1, "move it away to start afresh"};

/// Another courier that holds a file for longer has been stopped.
constexpr Seconds lock_patience = 2s;
constexpr Seconds beat_period = 30s;
constexpr Seconds beat_patience = 3min;

fs::path mail_folder(const fs::path& home) { return home / "outbox"; }

std::string lock_name(const fs::path& path, std::string_view purpose) {
  return fmt::format("{} {}", path.filename().string(), purpose);
}

}  // namespace

void Mail::absorb(const Mail& other) {
  outbox.absorb(other.outbox);
  for (const auto& [name, topic] : other.incidents.topics) {
    const auto [ours, is_new] = incidents.topics.emplace(name, topic);
    if (!is_new) ours->second.voices.insert(topic.voices.begin(), topic.voices.end());
  }
  incidents.events.insert(other.incidents.events.begin(), other.incidents.events.end());
}

Mail read_mail(const fs::path& path) {
  Mail mail;
  store::read_json(path, mail_format, [&](const Json& content) { decode(content, mail); });
  return mail;
}

std::vector<fs::path> mail_files(const fs::path& home, const std::string& channel_id) {
  auto paths = store::files_in(mail_folder(home), ".json");
  std::erase_if(paths, [&](const fs::path& path) { return !path.filename().string().starts_with(channel_id); });
  return paths;
}

MailFile::MailFile(const fs::path& home, const std::string& channel_id, const std::string& host, std::string run)
    : home_(home),
      channel_id_(channel_id),
      path_(mail_folder(home) / fmt::format("{}-{}.json", channel_id, Digest().add(host).text())),
      run_(std::move(run)),
      locks_(mail_folder(home) / "locks") {}

void MailFile::change(const std::function<void(Mail&)>& edit) {
  if (!is_on_disk_) return_to_disk();
  bool is_edited = false;
  if (is_on_disk_) {
    const auto problem = with_lock(path_, lock_patience, [&] {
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

void MailFile::return_to_disk() {
  is_on_disk_ = !with_lock(path_, 0s, [&] {
    Mail joined = mail_;
    joined.absorb(read_mail(path_));
    store::write_json(path_, mail_format, encode(joined));
  });
}

bool MailFile::is_watched(const std::string& run) {
  return run == run_ || (is_on_disk_ && locks_.is_held_by_others(lock_name(path_, run)));
}

bool MailFile::adopt_orphans(Moment now) {
  std::vector<fs::path> paths;
  try {
    if (is_on_disk_) paths = mail_files(home_, channel_id_);
  } catch (const UserError& error) {
    note(error.what());
  }
  std::erase(paths, path_);
  bool has_all = true;
  for (const fs::path& path : paths) {
    const auto problem = with_lock(path, lock_patience, [&] {
      if (locks_.is_held_by_others(lock_name(path, "present"))) return;
      Mail orphan = read_mail(path);
      if (orphan.incidents.any_watched() && now - orphan.beat < beat_patience) {
        has_all = false;
        if (orphan.outbox.undelivered() > 0)
          note("alerts wait in another host's outbox; they are taken over once it has been silent for 3 minutes");
        return;
      }
      orphan.outbox.try_afresh();
      change([&](Mail& mail) { mail.absorb(orphan); });
      if (is_on_disk_) fs::remove(path);
    });
    if (problem) note(*problem);
  }
  return has_all;
}

std::optional<std::string> MailFile::with_lock(const fs::path& path, Seconds patience,
                                               const std::function<void()>& work) {
  const std::string name = lock_name(path, "changing");
  std::optional<std::string> problem;
  try {
    if (!locks_.take(name, patience)) return fmt::format("another oomcast keeps {} locked", printable(path.string()));
    work();
  } catch (const std::runtime_error& error) {
    problem = error.what();
  }
  locks_.release(name);
  return problem;
}

void MailFile::note(std::string problem) {
  if (std::ranges::count(noted_, problem) > 0) return;
  noted_.push_back(problem);
  problems_.push_back(std::move(problem));
}

}  // namespace oomcast::notify
