#include "store/history_shelf.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "core/digest.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/folders.hpp"
#include "core/text.hpp"
#include "core/unit_text.hpp"
#include "store/history_file.hpp"
#include "store/live_mark.hpp"

namespace oomcast::store {
namespace {

constexpr std::size_t largest_history_file = 128U << 20U;

/// A job's name never becomes a path.
std::string history_name(const std::string& job) { return Digest().add(job).text() + ".history"; }

}  // namespace

HistoryShelf::HistoryShelf(const std::filesystem::path& home, const std::string& node)
    : folder_(home / "agent" / Digest().add(node).text()) {
  const std::string shown = printable(folder_.string());
  if (create_private_folders(folder_)) {
    lock_ =
        Descriptor(::open((folder_ / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR));
  }
  if (!lock_) throw std::runtime_error(fmt::format("cannot write to {}: {}", shown, describe_errno(errno)));
  if (!take_live_mark(lock_) && test_live_mark(lock_) == LiveMark::held)
    throw std::runtime_error(fmt::format("another agent uses {}", shown));
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    // Among them may be drafts that a crash has left, which belong to no job and so are removed.
    if (const std::string name = entry.path().filename(); contains(name, ".history") && entry.is_regular_file())
      sizes_[name] = bytes(entry.file_size());
  }
}

std::optional<JobMemento> HistoryShelf::read(const std::filesystem::path& folder, const std::string& job) {
  try {
    return decode_history(read_file(folder / history_name(job), largest_history_file));
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

void HistoryShelf::write(const std::string& job, const JobMemento& memento, Bytes most) {
  const std::string content = encode_history(memento);
  const std::string name = history_name(job);
  const auto old = sizes_.find(name);
  if (size() - (old != sizes_.end() ? old->second : Bytes()) + bytes(content.size()) > most) {
    remove(job);
    throw std::runtime_error(fmt::format("the histories would take more than agent.disk, {}", format_size(most)));
  }
  replace_file(folder_ / name, content);
  sizes_[name] = bytes(content.size());
}

void HistoryShelf::remove(const std::string& job) {
  if (const std::string name = history_name(job); sizes_.erase(name) > 0) ::unlink((folder_ / name).c_str());
}

void HistoryShelf::keep_only(const std::set<std::string>& jobs) {
  std::set<std::string> names;
  for (const std::string& job : jobs) names.insert(history_name(job));
  std::erase_if(sizes_, [&](const auto& file) {
    return !names.contains(file.first) && ::unlink((folder_ / file.first).c_str()) == 0;
  });
}

Bytes HistoryShelf::size() const {
  Bytes total;
  for (const auto& [name, size] : sizes_) total += size;
  return total;
}

}  // namespace oomcast::store
