#include "logs/text_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <iconv.h>
#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstring>
#include <new>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace oomcast::logs {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t chunk_size = 1U << 16U;

class FileStream final : public Stream {
 public:
  FileStream(Descriptor file, std::shared_ptr<Origin> origin) : file_(std::move(file)), origin_(std::move(origin)) {}

  std::size_t read(std::span<char> buffer) override {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(file_.get(), buffer.data(), buffer.size()));
    if (count < 0)
      throw UserError(fmt::format("cannot read {}: {}; check the file", origin_->name, describe_errno(errno)));
    origin_->bytes_read += count;
    return static_cast<std::size_t>(count);
  }

 private:
  Descriptor file_;
  std::shared_ptr<Origin> origin_;
};

struct BinaryForm {
  std::string_view mark;
  std::string_view advice;
};

constexpr std::array binary_forms{
    BinaryForm{"PK\x03\x04", "is a zip archive or a spreadsheet; unpack it, or save it as CSV"},
    BinaryForm{"\xd0\xcf\x11\xe0", "is an Excel workbook; save it as CSV"},
    BinaryForm{"\x1f\x8b", "is a gzip within a gzip; unpack it with zcat"},
    BinaryForm{"\x28\xb5\x2f\xfd", "is compressed; pipe it in through zstdcat, and give - as the file"},
    BinaryForm{"\xfd\x37zXZ", "is compressed; pipe it in through xzcat, and give - as the file"},
    BinaryForm{"BZh9", "is compressed; pipe it in through bzcat, and give - as the file"},
    BinaryForm{"SQLite format 3\0"sv, "is a database; for a recording, name the file itself to `oomcast report`"}};

}  // namespace

Input Input::open(const std::filesystem::path& path) {
  const bool is_piped = path == "-";
  auto origin = std::make_shared<Origin>(Origin{.name = is_piped ? "standard input" : printable(path.string())});
  Descriptor file(is_piped ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0)
    throw UserError(fmt::format("cannot open {}: {}; check the path", origin->name, describe_errno(errno)));
  if (S_ISDIR(status.st_mode)) throw UserError(fmt::format("{} is a folder; name a log file in it", origin->name));
  origin->size = S_ISREG(status.st_mode) ? status.st_size : 0;
  return decoded(Input(std::make_unique<FileStream>(std::move(file), origin), origin));
}

Input Input::of(std::string name, std::string content) {
  const auto size = std::ssize(content);
  Input input(nullptr, std::make_shared<Origin>(Origin{.name = std::move(name), .size = size, .bytes_read = size}));
  input.buffer_ = std::move(content);
  return decoded(std::move(input));
}

Input Input::decoded(Input raw) {
  const auto origin = raw.origin_;
  Input unpacked = is_gzip(raw) ? Input(gunzip(std::move(raw)), origin) : std::move(raw);
  const char* const encoding = wide_encoding_of(unpacked);
  return encoding != nullptr ? Input(recode(std::move(unpacked), encoding), origin) : std::move(unpacked);
}

bool Input::grow() {
  if (!stream_) return false;
  buffer_.erase(0, std::exchange(position_, 0));
  const std::size_t kept = buffer_.size();
  buffer_.resize(kept + chunk_size);
  const std::size_t count = stream_->read(std::span(buffer_).subspan(kept));
  buffer_.resize(kept + count);
  if (count == 0) stream_.reset();
  return count > 0;
}

std::string_view Input::peek(std::size_t count) {
  while (held().size() < count && grow()) {
  }
  return held().substr(0, count);
}

void require_text(Input& input) {
  const std::string_view head = input.peek(4096);
  const auto refuse = [&](std::string_view why) { throw UserError(fmt::format("{} {}", input.name(), why)); };
  for (const auto& [mark, advice] : binary_forms) {
    if (head.starts_with(mark)) refuse(advice);
  }
  if (head.substr(0, 64).find("brain.Event") != std::string_view::npos)
    refuse("is a TensorBoard event file; download the scalar as CSV from TensorBoard");
  constexpr std::size_t tar_mark_at = 257;
  if (head.size() > tar_mark_at && head.substr(tar_mark_at).starts_with("ustar"))
    refuse("is a tar archive; unpack it, and name a file in it");
  // Terminals use some control characters, and a log that was rotated or lost a write has runs of NUL.
  const auto odd =
      std::ranges::count_if(head, [](char c) { return c > 0 && c < ' ' && (c < '\a' || c > '\r') && c != '\x1b'; });
  if (odd > 4 && odd * 20 > std::ssize(head) - std::ranges::count(head, '\0')) refuse("is not text; name a log");
}

namespace {

using namespace std::string_view_literals;

class Converter {
 public:
  explicit Converter(const char* from) : handle_(::iconv_open("UTF-8", from)) {}
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  ~Converter() {
    if (exists()) ::iconv_close(handle_);
  }

  /// A slim system may lack the C library's table for an encoding.
  [[nodiscard]] bool exists() const { return std::bit_cast<std::intptr_t>(handle_) != -1; }

  /// Advances both. Returns false if it has stopped at something that the encoding does not allow.
  bool convert(std::string_view& from, std::span<char>& to) {
    char* in = const_cast<char*>(from.data());  // iconv does not write there.
    char* out = to.data();
    std::size_t in_left = from.size();
    std::size_t out_left = to.size();
    errno = 0;
    ::iconv(handle_, &in, &in_left, &out, &out_left);
    from.remove_prefix(from.size() - in_left);
    to = to.last(out_left);
    return errno != EILSEQ;
  }

  std::optional<std::string> whole(std::string_view from) {
    std::string text(3 * from.size(), '\0');
    std::span<char> room(text);
    if (!exists() || !convert(from, room) || !from.empty()) return std::nullopt;
    text.resize(text.size() - room.size());
    return text;
  }

 private:
  iconv_t handle_;
};

class Recode final : public Stream {
 public:
  Recode(Input input, const char* encoding)
      : input_(std::move(input)), converter_(encoding), width_(std::strstr(encoding, "32") != nullptr ? 4 : 2) {
    if (!converter_.exists()) {
      throw UserError(
          fmt::format("{} is {}, which this system cannot convert; save it as UTF-8", input_.name(), encoding));
    }
  }

  std::size_t read(std::span<char> buffer) override {
    // A quarter always fits, whatever it grows to.
    const std::string_view wide = input_.peek(buffer.size() / 4);
    std::string_view left = wide;
    std::span<char> room = buffer;
    while (!converter_.convert(left, room)) {
      left.remove_prefix(std::min(width_, left.size()));
      room.front() = '?';
      room = room.subspan(1);
    }
    input_.drop(wide.size() - left.size());
    return buffer.size() - room.size();
  }

 private:
  Input input_;
  Converter converter_;
  std::size_t width_;
};

}  // namespace

const char* wide_encoding_of(Input& input) {
  const std::string_view head = input.peek(6);
  if (head.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (head.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  std::string shape(head);
  std::ranges::transform(shape, shape.begin(), [](char c) { return c == '\0' ? '0' : 'x'; });
  if (head.starts_with("\xff\xfe") || shape == "x0x0x0") return "UTF-16LE";
  if (head.starts_with("\xfe\xff") || shape == "0x0x0x") return "UTF-16BE";
  return nullptr;
}

std::unique_ptr<Stream> recode(Input input, const char* encoding) {
  return std::make_unique<Recode>(std::move(input), encoding);
}

std::string as_utf8(std::string_view line) {
  if (std::ranges::all_of(line, [](char c) { return static_cast<unsigned char>(c) < 0x80; })) return std::string(line);
  static thread_local std::array converters{Converter("UTF-8"), Converter("GB18030"), Converter("CP1252")};
  for (Converter& converter : converters) {
    if (auto text = converter.whole(line)) return std::move(*text);
  }
  return std::string(line);
}

namespace {

/// A log of an idle GPU shrinks about 200-fold. Only one thing repeated without end comes near deflate's best, 1032.
constexpr std::uint64_t most_expansion = 500;
constexpr std::uint64_t always_unpacked = 32U << 20U;

class Gunzip final : public Stream {
 public:
  explicit Gunzip(Input packed) : packed_(std::move(packed)) {
    constexpr int gzip_wrapper = 16;
    if (::inflateInit2(&zlib_, gzip_wrapper + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~Gunzip() override { ::inflateEnd(&zlib_); }

  std::size_t read(std::span<char> buffer) override {
    zlib_.next_out = std::bit_cast<Bytef*>(buffer.data());
    zlib_.avail_out = static_cast<uInt>(buffer.size());
    while (zlib_.avail_out == buffer.size() && !has_ended_) unpack_some();
    const std::size_t count = buffer.size() - zlib_.avail_out;
    given_ += count;
    if (given_ > always_unpacked && given_ > most_expansion * taken_) {
      throw UserError(
          fmt::format("{} unpacks to more than {} times its size; if it really is a log, pipe it in "
                      "through zcat, and give - as the file",
                      packed_.name(), most_expansion));
    }
    return count;
  }

 private:
  void unpack_some() {
    const std::string_view packed = packed_.peek(1U << 14U);
    zlib_.next_in = std::bit_cast<const Bytef*>(packed.data());
    zlib_.avail_in = static_cast<uInt>(packed.size());
    const int result = ::inflate(&zlib_, Z_NO_FLUSH);
    packed_.drop(packed.size() - zlib_.avail_in);
    taken_ += packed.size() - zlib_.avail_in;
    if (result == Z_STREAM_END) {
      has_ended_ = !is_gzip(packed_);
      ::inflateReset(&zlib_);
    } else if (result == Z_BUF_ERROR) {
      has_ended_ = packed_.origin()->is_cut_archive = true;
    } else if (result != Z_OK) {
      throw UserError(fmt::format("{} is a damaged gzip ({}); zcat gives the part before the damage", packed_.name(),
                                  zlib_.msg != nullptr ? zlib_.msg : ::zError(result)));
    }
  }

  Input packed_;
  z_stream zlib_{};
  std::uint64_t taken_ = 0;
  std::uint64_t given_ = 0;
  bool has_ended_ = false;
};

}  // namespace

bool is_gzip(Input& input) { return input.peek(2) == "\x1f\x8b"; }

std::unique_ptr<Stream> gunzip(Input packed) { return std::make_unique<Gunzip>(std::move(packed)); }

std::optional<Line> LineReader::next() {
  const std::size_t end = find_ending();
  if (end > longest_piece) return piece_of_long_line();
  // A CR at the end of the window may be half of a CRLF.
  const std::string_view held = input_.peek(end + 2);
  if (held.empty()) return std::nullopt;

  Line line = place_;
  line.text = held.substr(0, end);
  line.is_cut = end == held.size();
  const std::size_t length = held.substr(end) == "\r\n" ? end + 2 : std::min(end + 1, held.size());
  ++place_.number;
  if (held[length - 1] == '\n') ++place_.lf_number;
  input_.drop(length);
  before_lf_ -= std::min(before_lf_, length);
  pieces_ = 1;
  // Files that were joined have a byte-order mark at the start of each.
  if (line.text.starts_with("\xef\xbb\xbf")) line.text.remove_prefix(3);
  return line;
}

/// Where the line ends in the window, or the window's size.
std::size_t LineReader::find_ending() {
  for (std::size_t searched = 0;;) {
    const std::string_view held = input_.held();
    before_lf_ = std::min(held.find('\n', before_lf_), held.size());
    searched = std::min(held.substr(0, before_lf_).find('\r', searched), before_lf_);
    if (searched < held.size() || searched > longest_piece || !input_.grow()) return searched;
  }
}

Line LineReader::piece_of_long_line() {
  constexpr std::size_t overlap = 4096;
  if (++pieces_ > most_pieces_) {
    throw UserError(fmt::format("{} line {} is longer than {} MiB; check that the file is a log", input_.name(),
                                place_.number, most_pieces_ * longest_piece >> 20U));
  }
  Line line = place_;
  line.text = input_.peek(longest_piece);
  input_.drop(longest_piece - overlap);
  before_lf_ -= longest_piece - overlap;
  return line;
}

}  // namespace oomcast::logs
