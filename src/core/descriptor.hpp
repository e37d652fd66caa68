#pragma once

#include <unistd.h>

#include <string_view>
#include <utility>

namespace oomcast {

/// Owns a file descriptor. A negative number is no descriptor, so the result of `open` can be handed in unchecked.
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

}  // namespace oomcast
