// Reads a file or a pipe in constant memory: as bytes, as UTF-8 text, or as lines.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace oomcast::logs {

/// Stands in the text for each byte that is not valid in the file's encoding.
inline constexpr std::string_view replacement_character = "\ufffd";

/// What has been found out about a file so far. It can outlive the `Input` that fills it in.
struct InputStatus {
  std::string name;
  std::optional<double> progress;  ///< The share of the file that has been read. Empty for a pipe.
  bool is_cut_archive = false;     ///< The file is a gzip that ends early.
  /// Names the first line that is not valid in the file's encoding, and says what to do about it.
  std::optional<std::string> encoding_problem;
};

/// A buffered reader. It unpacks a gzip, and converts a file with a byte-order mark to UTF-8.
class Input {
 public:
  /// `-` is standard input. Throws `UserError` if the file cannot be read, as `grow` and `peek` do later.
  static Input open(const std::filesystem::path& path);

  /// Reads `content` as if it were a file.
  static Input of(std::string name, std::string content);

  Input(Input&& other) noexcept;
  Input& operator=(Input&& other) noexcept;
  ~Input();

  /// Converts the rest of the file from `encoding` to UTF-8. Does nothing if a byte-order mark or an earlier call has
  /// chosen the encoding. Throws `UserError` if the encoding is unknown.
  void decode(const std::string& encoding);

  /// The bytes that have been read and not dropped. The view is valid until more is read.
  [[nodiscard]] std::string_view held() const { return std::string_view(buffer_).substr(position_); }
  void drop(std::size_t count) { position_ += count; }

  /// Reads more. Returns false at the end of the file.
  bool grow();

  /// The next `count` bytes, or all that are left.
  std::string_view peek(std::size_t count);

  [[nodiscard]] std::shared_ptr<const InputStatus> status() const { return status_; }
  [[nodiscard]] const std::string& name() const { return status_->name; }

 private:
  class File;
  class Decoder;

  Input(std::shared_ptr<InputStatus> status, std::unique_ptr<File> file, std::string content);
  void start_decoding(const std::string& encoding, bool is_from_mark);

  std::shared_ptr<InputStatus> status_;
  std::unique_ptr<File> file_;        ///< Null once the file has ended.
  std::unique_ptr<Decoder> decoder_;  ///< Null until the encoding is chosen.
  std::string buffer_;
  std::size_t position_ = 0;
};

/// Throws `UserError` if iconv cannot convert from `encoding`.
void require_known_encoding(const std::string& encoding);

/// Decodes `input` from `encoding`. Throws `UserError` if it begins like an archive, a spreadsheet or other binary
/// data.
void require_text(Input& input, const std::string& encoding = "UTF-8");

struct Line {
  std::string_view text;       ///< Without its line ending or a byte-order mark.
  std::int64_t number = 0;     ///< From 1, counting LF, CRLF and CR alike.
  std::int64_t lf_number = 0;  ///< From 1, counting only LF, so a progress bar that redraws itself stays on one line.
  bool is_cut = false;         ///< The file ended before the line did.
};

/// Splits an `Input` into lines.
class LineReader {
 public:
  static constexpr std::size_t longest_piece = 1U << 20U;

  /// A line that is longer than `longest_piece` is returned in pieces that overlap. `next` throws `UserError` for a
  /// line of more than `most_pieces`.
  explicit LineReader(Input input, std::size_t most_pieces = 1) : input_(std::move(input)), most_pieces_(most_pieces) {}

  /// The line is valid until the next call. Empty at the end of the file.
  std::optional<Line> next();

 private:
  std::size_t find_ending();
  Line piece_of_long_line();

  Input input_;
  std::size_t most_pieces_;
  std::size_t pieces_ = 1;
  std::size_t before_lf_ = 0;  ///< How many of the held bytes are known to contain no LF.
  Line place_{.number = 1, .lf_number = 1};
};

}  // namespace oomcast::logs
