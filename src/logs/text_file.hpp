#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace oomcast::logs {

/// Where bytes come from: a file, or a decoder on top of another stream.
class Stream {
 public:
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  /// Fills the front of `buffer`, and returns 0 only at the end. Throws `UserError`.
  virtual std::size_t read(std::span<char> buffer) = 0;
};

/// What is known of the file beneath all decoders.
struct Origin {
  std::string name;
  std::int64_t size = 0;  ///< 0 for a pipe.
  std::int64_t bytes_read = 0;
  bool is_cut_archive = false;  ///< The gzip ended early.

  [[nodiscard]] std::optional<double> progress() const {
    return size > 0 ? std::optional(static_cast<double>(bytes_read) / static_cast<double>(size)) : std::nullopt;
  }
};

/// A window on a stream.
class Input {
 public:
  /// The content of a file, unpacked if it is a gzip, and as UTF-8 if it is UTF-16 or UTF-32. `-` is standard input.
  /// Throws `UserError` if it cannot be read.
  static Input open(const std::filesystem::path& path);

  /// The same for content that is at hand.
  static Input of(std::string name, std::string content);

  /// What has been read and not dropped. It is valid until the window grows.
  [[nodiscard]] std::string_view held() const { return std::string_view(buffer_).substr(position_); }
  void drop(std::size_t count) { position_ += count; }

  /// Reads more. Returns false at the end.
  bool grow();

  /// The next `count` bytes, or all that are left.
  std::string_view peek(std::size_t count);

  [[nodiscard]] const std::shared_ptr<Origin>& origin() const { return origin_; }
  [[nodiscard]] const std::string& name() const { return origin_->name; }

 private:
  Input(std::unique_ptr<Stream> stream, std::shared_ptr<Origin> origin)
      : stream_(std::move(stream)), origin_(std::move(origin)) {}
  static Input decoded(Input raw);

  std::unique_ptr<Stream> stream_;  ///< Null at the end.
  std::shared_ptr<Origin> origin_;
  std::string buffer_;
  std::size_t position_ = 0;
};

/// Throws `UserError` if `input` begins like an archive, a spreadsheet or other binary data.
void require_text(Input& input);

// Text as other systems save it, into UTF-8.

/// iconv's name for the UTF-16 or UTF-32 that `input` begins in, with or without a byte-order mark. Null if neither.
const char* wide_encoding_of(Input& input);

std::unique_ptr<Stream> recode(Input input, const char* encoding);

/// `line` itself if it is UTF-8, and otherwise read as GBK or, failing that, as Windows-1252. This goes by the line,
/// since a job's log mixes what Python and the system's own programs write.
std::string as_utf8(std::string_view line);

bool is_gzip(Input& input);

/// The content of one or more gzips in a row. One that ends early gives what it has, and marks its `Origin`.
std::unique_ptr<Stream> gunzip(Input packed);

struct Line {
  std::string_view text;       ///< Without its ending or a byte-order mark.
  std::int64_t number = 0;     ///< From 1, counting LF, CRLF and CR alike.
  std::int64_t lf_number = 0;  ///< From 1, counting LF alone: a progress bar that redraws itself stays on one line.
  bool is_cut = false;         ///< The file ended within it.
};

/// Streams the lines of a text in constant memory.
class LineReader {
 public:
  static constexpr std::size_t longest_piece = 1U << 20U;

  /// A line that is longer than `longest_piece` is given in pieces that overlap. One of more than `most_pieces` is
  /// refused with a `UserError`.
  explicit LineReader(Input input, std::size_t most_pieces = 1) : input_(std::move(input)), most_pieces_(most_pieces) {}

  /// Valid until the next call. Empty at the end.
  std::optional<Line> next();

 private:
  std::size_t find_ending();
  Line piece_of_long_line();

  Input input_;
  std::size_t most_pieces_;
  std::size_t pieces_ = 1;
  std::size_t before_lf_ = 0;  ///< So many of the bytes held are known to hold no LF.
  Line place_{.number = 1, .lf_number = 1};
};

}  // namespace oomcast::logs
