// File descriptors, messages over sockets, and small files.
#pragma once

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/units.hpp"

namespace oomcast {

/// Owns a file descriptor. A negative number means none, so the result of `open` can be passed in unchecked.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(const Descriptor&) = delete;
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { reset(); }

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  void reset() {
    if (number_ >= 0) ::close(std::exchange(number_, -1));
  }

 private:
  int number_ = -1;
};

/// Two connected sockets that keep message boundaries and close on exec.
std::pair<Descriptor, Descriptor> message_pair();

/// Returns false, with `errno` set, if not all of `data` could be written.
bool write_all(int descriptor, std::string_view data);

// Messages between oomcast's own processes are plain structs. That is safe because they all run the same executable.

/// Returns false if the other end is gone.
template <typename Message>
  requires std::is_trivially_copyable_v<Message>
bool send_message(const Descriptor& socket, const Message& message) {
  return socket && ::send(socket.get(), &message, sizeof message, MSG_NOSIGNAL) == sizeof message;
}

/// `poll`'s timeout for a wait of at least `time`.
inline int poll_timeout(Seconds time) { return static_cast<int>(std::ceil(std::clamp<Seconds>(time, 0s, 24h) / 1ms)); }

/// Waits up to `timeout` for a message. If the other end is gone, `socket` is closed.
template <typename Message>
  requires std::is_trivially_copyable_v<Message>
std::optional<Message> receive_message(Descriptor& socket, Seconds timeout = 0s) {
  pollfd wanted{.fd = socket.get(), .events = POLLIN};
  if (!socket || ::poll(&wanted, 1, poll_timeout(timeout)) <= 0) return std::nullopt;
  Message message{};
  if (::recv(socket.get(), &message, sizeof message, 0) == sizeof message) return message;
  socket.reset();
  return std::nullopt;
}

// Small files, which are read and written whole.

/// Throws `std::system_error`, with `file_too_large` if there are more than `most` bytes.
std::string read_file(const std::filesystem::path& path, std::size_t most);

/// Like `read_file`, but returns nothing instead of throwing.
std::optional<std::string> try_read_file(const std::filesystem::path& path, std::size_t most);

/// Writes a private file atomically, and creates its folder if needed. A reader sees either the old content or the new,
/// even after a crash. Throws `std::system_error`.
void replace_file(const std::filesystem::path& path, std::string_view content);

/// The path of an installed file, which is in ../lib relative to the running program.
std::filesystem::path installed_file(const std::filesystem::path& name);

/// Unlike `create_directories`, this never leaves a new folder open to others, even for a moment. Returns false, with
/// `errno` set, if it fails.
bool create_private_folders(const std::filesystem::path& folder);

}  // namespace oomcast
