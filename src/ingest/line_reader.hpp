#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "core/descriptor.hpp"

namespace oomcast::ingest {

/// Streams the lines of a text file in constant memory, whatever system saved it: UTF-8 or UTF-16, with or without a
/// byte-order mark, with LF, CRLF or CR.
class LineReader {
 public:
  static constexpr std::size_t longest_line = 1U << 20U;

  /// `-` is standard input. Throws `UserError` if the file cannot be read or is not text.
  explicit LineReader(const std::filesystem::path& path);

  /// The next line without its ending, valid until the next call. Empty at the end of the file.
  std::optional<std::string_view> next();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::int64_t line_number() const { return line_number_; }

  /// Whether the file ended within the line that `next` gave last.
  [[nodiscard]] bool unterminated() const { return unterminated_; }

  /// The share of the file that has been read, if its size is known.
  [[nodiscard]] std::optional<double> progress() const;

 private:
  enum class Encoding : std::uint8_t { undecided, utf8, utf16_little, utf16_big };

  bool fill();
  void choose_encoding();
  void decode();

  std::string name_;
  Descriptor file_;
  std::int64_t size_ = 0;
  std::int64_t bytes_read_ = 0;
  Encoding encoding_ = Encoding::undecided;
  std::string raw_;
  std::string text_;  ///< Decoded, with every line ending turned into LF.
  std::size_t position_ = 0;
  std::int64_t line_number_ = 0;
  bool after_carriage_return_ = false;
  bool unterminated_ = false;
};

}  // namespace oomcast::ingest
