#include "collect/proc/system_files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <memory>

#include "base/files.hpp"
#include "base/text.hpp"

namespace oomcast::collect {
namespace {

/// A job may have megabytes of arguments.
constexpr std::size_t longest_guarded_read = 256U << 10U;

std::optional<std::string> read_up_to(std::size_t most, const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string text;
  for (std::array<char, 4096> chunk{}; text.size() < most;) {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(file.get(), chunk.data(), chunk.size()));
    if (count < 0) return std::nullopt;
    if (count == 0) break;
    text.append(chunk.data(), static_cast<std::size_t>(count));
  }
  return text;
}

}  // namespace

std::optional<std::string> GuardedReader::operator()(const Target& target, Read read) {
  std::erase_if(stuck_, [](const auto& entry) { return entry.second.expired(); });
  const auto of_owner =
      std::ranges::count_if(stuck_, [&](const auto& entry) { return entry.first.owner == target.owner; });
  Seconds& waited = waited_[target.owner];
  if (waited >= timeout_ || stuck_.contains(target) || of_owner >= most_stuck_for_owner || stuck_.size() >= most_stuck)
    return std::nullopt;

  Worker& worker = worker_ ? *worker_ : worker_.emplace(Worker::AtExit::abandon);
  const auto result = std::make_shared<std::optional<std::string>>();
  worker.post([read = std::move(read), result](const std::stop_token&) { *result = read(); });
  const auto began = std::chrono::steady_clock::now();
  const bool is_done = worker.wait(timeout_);
  waited += std::chrono::steady_clock::now() - began;
  if (is_done) return std::move(*result);

  ++timeouts_;
  stuck_[target] = result;
  worker_.reset();
  return std::nullopt;
}

std::optional<std::string> SystemFiles::read(std::string_view absolute) const {
  if (!cache_) return read_up_to(SIZE_MAX, path(absolute));
  auto known = cache_->find(absolute);
  if (known == cache_->end()) known = cache_->emplace(absolute, read_up_to(SIZE_MAX, path(absolute))).first;
  return known->second;
}

std::optional<std::string> SystemFiles::read_from_memory_of(int pid, std::string_view name) const {
  if (!guard_) return read(proc_path(pid, name));
  struct stat folder{};
  if (::stat(path(proc_path(pid, "")).c_str(), &folder) != 0) return std::nullopt;
  return (*guard_)({std::to_string(folder.st_uid), pid},
                   [file = path(proc_path(pid, name))] { return read_up_to(longest_guarded_read, file); });
}

SystemFiles SystemFiles::guarded_by(std::shared_ptr<GuardedReader> guard) const {
  SystemFiles copy = *this;
  copy.guard_ = std::move(guard);
  return copy;
}

SystemFiles SystemFiles::with_cache() const {
  SystemFiles copy = *this;
  copy.cache_ = std::make_shared<Cache>();
  return copy;
}

void SystemFiles::clear_cache() const {
  if (cache_) cache_->clear();
}

std::optional<std::string> SystemFiles::read_link(std::string_view absolute) const {
  std::array<char, PATH_MAX> target{};
  const ssize_t length = ::readlink(path(absolute).c_str(), target.data(), target.size());
  if (length < 0) return std::nullopt;
  return std::string(target.data(), static_cast<std::size_t>(length));
}

std::vector<SystemFiles::Entry> SystemFiles::list(std::string_view absolute) const {
  const auto close = [](DIR* open) { ::closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> folder(::opendir(path(absolute).c_str()));
  std::vector<Entry> entries;
  if (!folder) return entries;
  while (const dirent* entry = ::readdir(folder.get())) {
    const std::string_view name = std::data(entry->d_name);
    if (name != "." && name != "..") entries.push_back({std::string(name), entry->d_ino});
  }
  return entries;
}

std::optional<double> SystemFiles::read_number(std::string_view absolute) const {
  return to_number<double>(trim(read(absolute).value_or("")));
}

std::string proc_path(int pid, std::string_view name) { return fmt::format("/proc/{}/{}", pid, name); }

std::string_view rest_of_line(std::string_view text, std::string_view key) {
  for (std::size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    const std::string_view rest = text.substr(at + key.size());
    if ((at == 0 || text[at - 1] == '\n') && (rest.starts_with(':') || rest.starts_with(' '))) {
      return rest.substr(1, rest.find('\n') - 1);
    }
  }
  return {};
}

std::optional<double> field(std::string_view text, std::string_view key) {
  std::string_view rest = rest_of_line(text, key);
  return to_number<double>(next_word(rest));
}

std::optional<Bytes> size_field(std::string_view text, std::string_view key) {
  std::string_view rest = rest_of_line(text, key);
  const auto number = to_number<double>(next_word(rest));
  if (!number) return std::nullopt;
  return *number * (next_word(rest) == "kB" ? 1_KiB : Bytes(1));
}

}  // namespace oomcast::collect
