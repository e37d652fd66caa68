#include "notify/locks.hpp"

#include <fcntl.h>

#include <system_error>
#include <thread>

#include "core/digest.hpp"
#include "core/folders.hpp"
#include "core/text.hpp"

namespace oomcast::notify {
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

bool Locks::take(std::string_view name, Seconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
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

}  // namespace oomcast::notify
