#pragma once

#include <zlib.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace oomcast::test {

/// Writes a `.wandb` file.
class WandbWriter {
 public:
  WandbWriter& stats(std::uint64_t seconds, const std::map<std::string, std::string>& items) {
    std::string message = field(2, "\x08" + varint(seconds));
    for (const auto& [key, json] : items) message += field(3, field(1, key) + field(16, json));
    return record(field(1, "info") + field(7, message));
  }

  WandbWriter& exit(std::uint64_t code) { return record(field(18, "\x08" + varint(code))); }

  /// A record that is not system metrics, such as the job's output.
  WandbWriter& other(std::size_t size) { return record(field(13, std::string(size, 'x'))); }

  WandbWriter& record(std::string_view message) {
    for (bool is_first = true; is_first || !message.empty(); is_first = false) {
      if (room() < header_size) file_.append(room(), '\0');
      const std::string_view data = message.substr(0, room() - header_size);
      message.remove_prefix(data.size());
      const std::string_view types = is_first ? "\1\2" : "\4\3";  // Whole or first, and last or middle.
      const std::string typed = types[message.empty() ? 0 : 1] + std::string(data);
      const std::vector<Bytef> bytes(typed.begin(), typed.end());
      file_ += little_endian(::crc32_z(0, bytes.data(), bytes.size()), 4) + little_endian(data.size(), 2) + typed;
    }
    return *this;
  }

  [[nodiscard]] const std::string& file() const { return file_; }

 private:
  static constexpr std::size_t block_size = 32768;
  static constexpr std::size_t header_size = 7;

  static std::string varint(std::uint64_t value) {
    std::string bytes;
    for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
    return bytes + static_cast<char>(value);
  }

  static std::string field(std::uint64_t number, const std::string& bytes) {
    return varint(number << 3U | 2U) + varint(bytes.size()) + bytes;
  }

  static std::string little_endian(std::uint64_t value, int size) {
    std::string bytes;
    for (; size > 0; --size, value >>= 8U) bytes += static_cast<char>(value);
    return bytes;
  }

  [[nodiscard]] std::size_t room() const { return block_size - file_.size() % block_size; }

  std::string file_{":W&B\xe1\xbe\0", header_size};
};

}  // namespace oomcast::test
