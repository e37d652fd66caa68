#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace oomcast {

/// An FNV-1a hash, for naming things and detecting damage. It is not secure. Stored names depend on it, so it must not
/// change.
class Digest {
 public:
  Digest& add(std::span<const std::byte> bytes) {
    for (const std::byte byte : bytes) value_ = (value_ ^ std::to_integer<std::uint64_t>(byte)) * prime;
    return *this;
  }

  Digest& add(std::string_view text) { return add(std::as_bytes(std::span(text))); }

  /// The high bits are mixed best, so they are folded into the low bits.
  [[nodiscard]] std::uint64_t value() const { return value_ ^ (value_ >> 32U); }

  /// Twelve hexadecimal digits.
  [[nodiscard]] std::string text() const {
    std::string digits;
    for (std::uint64_t rest = value(); digits.size() < 12; rest /= 16) digits += "0123456789abcdef"[rest % 16];
    return digits;
  }

 private:
  static constexpr std::uint64_t prime = 0x100000001b3;

  std::uint64_t value_ = 0xcbf29ce484222325;
};

}  // namespace oomcast
