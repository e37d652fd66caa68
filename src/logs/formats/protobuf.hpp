#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace oomcast::logs {

/// Walks the fields of a protobuf message. protozero does the same, but conda-forge, which builds the wheel, lacks it.
class ProtobufFields {
 public:
  struct Field {
    std::uint64_t number = 0;
    std::uint64_t integer = 0;
    std::string_view bytes;
  };

  explicit ProtobufFields(std::string_view message) : rest_(message) {}

  /// Empty at the end, and at anything malformed.
  std::optional<Field> next() {
    const auto tag = take_varint();
    if (!tag) return std::nullopt;
    const std::uint64_t type = *tag & 7U;
    std::optional<std::uint64_t> value;
    if (type == 0 || type == 2) value = take_varint();
    if (type == 1 || type == 5) value = type == 1 ? 8 : 4;
    if (!value || (type != 0 && *value > rest_.size())) return std::nullopt;
    if (type == 0) return Field{.number = *tag >> 3U, .integer = *value};
    const std::string_view bytes = rest_.substr(0, *value);
    rest_.remove_prefix(bytes.size());
    return Field{.number = *tag >> 3U, .bytes = bytes};
  }

 private:
  std::optional<std::uint64_t> take_varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    return std::nullopt;
  }

  std::string_view rest_;
};

}  // namespace oomcast::logs
