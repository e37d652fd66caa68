// Files and environment entries, handled without the libc functions that a job or a shell may replace with its own.
#pragma once

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <span>
#include <string_view>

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

/// Whether the word at `address` can be read without a fault. It changes `errno`.
inline bool is_readable(std::uintptr_t address) {
  // The kernel reads the signal set before it rejects the unknown operation, and changes nothing.
  return address != 0 && ::syscall(SYS_rt_sigprocmask, -1, address, nullptr, sizeof address) != 0 && errno == EINVAL;
}

/// The entries of a list like `environ`, which may be null.
template <typename Entry>
std::span<Entry> entries_of(Entry* environment) {
  std::size_t count = 0;
  while (environment != nullptr && environment[count] != nullptr) ++count;
  return {environment, count};
}

/// The value in `entry` if its name is `name`, and otherwise null.
inline char* value_in(char* entry, std::string_view name) {
  return std::strncmp(entry, name.data(), name.size()) == 0 && entry[name.size()] == '=' ? &entry[name.size() + 1]
                                                                                         : nullptr;
}

/// The value of the first entry with this name, which is the one that getenv returns.
inline char* find_variable(char* const* environment, std::string_view name) {
  for (char* const entry : entries_of(environment)) {
    if (char* const value = value_in(entry, name)) return value;
  }
  return nullptr;
}

/// The last entry with this name, which is the one that the loader uses. Null if there is none.
template <typename Entry>
Entry* find_last_entry(std::span<Entry> entries, std::string_view name) {
  Entry* last = nullptr;
  for (Entry& entry : entries) {
    if (value_in(entry, name) != nullptr) last = &entry;
  }
  return last;
}

/// Writes `parts` one after another, as a C string. False if they do not fit.
inline bool join(std::span<char> buffer, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (part.size() >= buffer.size()) return false;
    std::ranges::copy(part, buffer.begin());
    buffer = buffer.subspan(part.size());
  }
  buffer.front() = '\0';
  return true;
}

}  // namespace oomcast::probe
