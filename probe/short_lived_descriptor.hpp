#pragma once

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <span>

namespace oomcast::probe {

/// A descriptor that is closed again before control returns to the job. It makes its system calls directly, because
/// libc's wrappers are cancellation points and may be hooked by others.
class ShortLivedDescriptor {
 public:
  explicit ShortLivedDescriptor(long number) : number_(static_cast<int>(number)) {}
  ShortLivedDescriptor(const ShortLivedDescriptor&) = delete;
  ShortLivedDescriptor& operator=(const ShortLivedDescriptor&) = delete;
  ~ShortLivedDescriptor() {
    if (number_ >= 0) ::syscall(SYS_close, number_);
  }

  static ShortLivedDescriptor for_reading(const char* path, int folder = AT_FDCWD) {
    return ShortLivedDescriptor(::syscall(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC));
  }

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

/// Returns how many bytes of `buffer` were filled, which is 0 after an error.
inline std::size_t read_at(int file, std::span<std::byte> buffer, std::size_t offset = 0) {
  const long size = ::syscall(SYS_pread64, file, buffer.data(), buffer.size(), offset);
  return size > 0 ? static_cast<std::size_t>(size) : 0;
}

}  // namespace oomcast::probe
