#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace oomcast::ingest {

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

}  // namespace oomcast::ingest
