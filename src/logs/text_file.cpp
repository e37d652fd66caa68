#include "logs/text_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <iconv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstring>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace oomcast::logs {
namespace {

using namespace std::string_view_literals;

constexpr unsigned chunk_size = 1U << 16U;

/// The log of an idle GPU is about 200 times its gzip. Only one string repeated without end comes near deflate's
/// highest ratio, 1032.
constexpr std::int64_t most_expansion = 500;
/// This much is read quickly whatever the ratio.
constexpr std::int64_t always_unpacked = 32U << 20U;

constexpr std::string_view gzip_mark = "\x1f\x8b";
constexpr std::string_view utf8_mark = "\xef\xbb\xbf";

/// The mark of UTF-32LE begins with that of UTF-16LE, so it comes first.
constexpr auto byte_order_marks = std::to_array<std::pair<std::string_view, const char*>>({
    {utf8_mark, "UTF-8"},
    {"\xff\xfe\0\0"sv, "UTF-32LE"},
    {"\0\0\xfe\xff"sv, "UTF-32BE"},
    {"\xff\xfe", "UTF-16LE"},
    {"\xfe\xff", "UTF-16BE"},
});

/// The first bytes of files that are not text, and what to tell the user about each.
constexpr auto binary_marks = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"PK\x03\x04", "is a zip archive or a spreadsheet; unpack it, or save it as CSV"},
    {"\xd0\xcf\x11\xe0", "is an Excel workbook; save it as CSV"},
    {gzip_mark, "is a gzip within a gzip; unpack it with zcat"},
    {"\x28\xb5\x2f\xfd", "is compressed; pipe it in through zstdcat, and give - as the file"},
    {"\xfd\x37zXZ", "is compressed; pipe it in through xzcat, and give - as the file"},
    {"BZh9", "is compressed; pipe it in through bzcat, and give - as the file"},
    {"SQLite format 3\0"sv, "is a database; for a recording, name the file itself to `oomcast report`"},
});

/// Checks eight bytes at a time, since every byte of every log passes through here.
bool is_ascii(std::string_view text) {
  std::uint64_t bits = 0;
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    bits |= word;
  }
  for (const char c : text) bits |= static_cast<unsigned char>(c);
  return (bits & 0x8080'8080'8080'8080U) == 0;
}

/// The number of characters in UTF-8 `text`, not counting NUL.
std::ptrdiff_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char c) { return c != 0 && (c & 0xc0U) != 0x80; });
}

/// Terminals use some control characters, and a log that was rotated or lost a write has runs of NUL. Any other control
/// character is rare in text: more than one in twenty means binary data.
bool has_many_control_characters(std::string_view head) {
  const auto count =
      std::ranges::count_if(head, [](char c) { return c > 0 && c < ' ' && (c < '\a' || c > '\r') && c != '\x1b'; });
  return count > 4 && count * 20 > count_characters(head);
}

/// UTF-16 and UTF-32 pass for valid UTF-8 with a NUL beside most characters. A file whose first line is plain ASCII is
/// not one of these, although PowerShell's `>>` may have added UTF-16 to it.
bool has_nul_between_characters(std::string_view head) {
  const std::string_view first_line = head.substr(0, std::min(head.find('\n'), head.size()) + 2);
  if (is_ascii(first_line) && !contains(first_line, "\0"sv)) return false;
  const auto pieces = std::ssize(words(head, "\0"sv));
  return pieces > 4 && pieces * 2 > count_characters(head);
}

}  // namespace

/// A file that is read through zlib, which unpacks a gzip and passes anything else through.
class Input::File {
 public:
  /// Takes over `descriptor`. If that is negative, `errno` says why the file could not be opened.
  File(int descriptor, InputStatus& status) : status_(&status), file_(::gzdopen(descriptor, "rb"), ::gzclose) {
    struct stat info{};
    if (!file_ || ::fstat(descriptor, &info) != 0)
      throw UserError(fmt::format("cannot open {}: {}; check the path", status.name, describe_errno(errno)));
    if (S_ISDIR(info.st_mode)) throw UserError(fmt::format("{} is a folder; name a log file in it", status.name));
    size_ = S_ISREG(info.st_mode) ? info.st_size : 0;
  }

  /// Appends the next chunk to `bytes`. Returns false at the end of the file.
  bool read(std::string& bytes) {
    const std::size_t kept = bytes.size();
    bytes.resize(kept + chunk_size);
    const int count = ::gzread(file_.get(), &bytes[kept], chunk_size);
    bytes.resize(kept + static_cast<std::size_t>(std::max(count, 0)));
    check_error();
    unpacked_ += count;
    if (size_ > 0) check_progress();
    return count > 0;
  }

 private:
  void check_error() {
    int code = Z_OK;
    const std::string_view message = ::gzerror(file_.get(), &code);
    status_->is_cut_archive = code == Z_BUF_ERROR;
    if (code == Z_OK || code == Z_BUF_ERROR) return;
    // zlib puts `<fd:3>: ` before the cause.
    const std::string_view cause = trim(message.substr(message.rfind(':') + 1));
    if (code == Z_ERRNO) throw UserError(fmt::format("cannot read {}: {}; check the file", status_->name, cause));
    throw UserError(
        fmt::format("{} is a damaged gzip ({}); zcat gives the part before the damage", status_->name, cause));
  }

  void check_progress() {
    const std::int64_t offset = ::gzoffset(file_.get());
    status_->progress = static_cast<double>(offset) / static_cast<double>(size_);
    if (unpacked_ <= always_unpacked || unpacked_ <= most_expansion * offset) return;
    throw UserError(fmt::format(
        "{} unpacks to more than {} times its size; if it really is a log, pipe it in through zcat, and give - as the "
        "file",
        status_->name, most_expansion));
  }

  InputStatus* status_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::int64_t size_ = 0;  ///< 0 for a pipe.
  std::int64_t unpacked_ = 0;
};

/// Converts to UTF-8 with iconv. An invalid byte is replaced, and the first one is reported in the `InputStatus`.
class Input::Decoder {
 public:
  std::string pending;  ///< Bytes to convert. A character that is incomplete waits here for the next chunk.

  /// iconv would take an empty name for the locale's encoding, so that is refused too.
  Decoder(const std::string& encoding, bool is_from_mark)
      : handle_(::iconv_open("UTF-8", encoding.empty() ? "none" : encoding.c_str())),
        encoding_(encoding),
        is_from_mark_(is_from_mark) {
    if (std::bit_cast<std::intptr_t>(handle_) == -1) {
      throw UserError(
          fmt::format("this system does not know the encoding {}; give --encoding a name that `iconv -l` lists, such "
                      "as GBK, CP1252 or UTF-16LE, or save the file as UTF-8",
                      excerpt(encoding)));
    }
    // Four zero bytes are four characters in most encodings, two in UTF-16 and one in UTF-32.
    std::string_view zeros = "\0\0\0\0"sv;
    code_unit_ = 4 / std::max<std::size_t>(convert_front(zeros).size(), 1);
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { ::iconv_close(handle_); }

  /// Converts `pending`, and appends the result to `text`.
  void convert(std::string& text, InputStatus& status) {
    std::string_view rest = pending;
    // iconv would only copy this, and more slowly.
    if (encoding_ == "UTF-8" && is_ascii(rest)) append(std::exchange(rest, {}), text);
    while (!rest.empty()) {
      append(convert_front(rest), text);
      if (stopped_by_ == EINVAL) break;
      if (stopped_by_ != EILSEQ) continue;
      text += replacement_character;
      rest.remove_prefix(std::min(code_unit_, rest.size()));
      if (!status.encoding_problem) status.encoding_problem = describe_problem();
    }
    pending.erase(0, pending.size() - rest.size());
  }

 private:
  /// Converts as much as it can, and removes that from `bytes`.
  std::string_view convert_front(std::string_view& bytes) {
    converted_.resize(std::max(converted_.size(), 4 * bytes.size()));
    char* in = const_cast<char*>(bytes.data());  // iconv does not write there.
    char* out = converted_.data();
    std::size_t in_left = bytes.size();
    std::size_t out_left = converted_.size();
    stopped_by_ = ::iconv(handle_, &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1) ? errno : 0;
    bytes.remove_prefix(bytes.size() - in_left);
    return {converted_.data(), out};
  }

  void append(std::string_view part, std::string& text) {
    text += part;
    for (std::size_t at = part.find('\n'); at != std::string_view::npos; at = part.find('\n', at + 1)) ++line_;
  }

  [[nodiscard]] std::string describe_problem() const {
    return fmt::format("line {} is not valid {}{}", line_, printable(encoding_),
                       is_from_mark_
                           ? ", although the file's byte-order mark says so; remove the mark to use --encoding"
                           : "; if the file has another encoding, name it with --encoding, such as GBK or CP1252");
  }

  iconv_t handle_;
  std::string encoding_;
  bool is_from_mark_;
  std::size_t code_unit_ = 1;  ///< How many bytes to skip at an invalid character.
  std::string converted_;
  int stopped_by_ = 0;  ///< The `errno` of the last conversion.
  std::int64_t line_ = 1;
};

Input::Input(std::shared_ptr<InputStatus> status, std::unique_ptr<File> file, std::string content)
    : status_(std::move(status)), file_(std::move(file)), buffer_(std::move(content)) {
  const std::string_view head = peek(4);
  const auto* const marked =
      std::ranges::find_if(byte_order_marks, [&](const auto& each) { return head.starts_with(each.first); });
  if (marked == byte_order_marks.end()) return;
  drop(marked->first.size());
  start_decoding(marked->second, true);
}

Input::Input(Input&& other) noexcept = default;
Input& Input::operator=(Input&& other) noexcept = default;
Input::~Input() = default;

Input Input::open(const std::filesystem::path& path) {
  const bool is_piped = path == "-";
  auto status = std::make_shared<InputStatus>(InputStatus{is_piped ? "standard input" : printable(path.string())});
  const int descriptor =
      is_piped ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  auto file = std::make_unique<File>(descriptor, *status);
  return {std::move(status), std::move(file), ""};
}

Input Input::of(std::string name, std::string content) {
  auto status = std::make_shared<InputStatus>(InputStatus{std::move(name), 1.0});
  if (!content.starts_with(gzip_mark)) return {std::move(status), nullptr, std::move(content)};
  // `gzread` needs a descriptor.
  const Descriptor memory(::memfd_create("oomcast-log", MFD_CLOEXEC));
  const bool is_written = write_all(memory.get(), content) && ::lseek(memory.get(), 0, SEEK_SET) == 0;
  auto file = std::make_unique<File>(is_written ? ::fcntl(memory.get(), F_DUPFD_CLOEXEC, 0) : -1, *status);
  return {std::move(status), std::move(file), ""};
}

void Input::decode(const std::string& encoding) {
  if (!decoder_) start_decoding(encoding, false);
}

void Input::start_decoding(const std::string& encoding, bool is_from_mark) {
  decoder_ = std::make_unique<Decoder>(encoding, is_from_mark);
  decoder_->pending = held();
  buffer_.clear();
  position_ = 0;
  decoder_->convert(buffer_, *status_);
}

bool Input::grow() {
  if (!file_) return false;
  buffer_.erase(0, std::exchange(position_, 0));
  const std::size_t kept = buffer_.size();
  while (file_ && buffer_.size() == kept) {
    if (!file_->read(decoder_ ? decoder_->pending : buffer_)) file_.reset();
    if (decoder_) decoder_->convert(buffer_, *status_);
  }
  return buffer_.size() > kept;
}

std::string_view Input::peek(std::size_t count) {
  while (held().size() < count && grow()) {
  }
  return held().substr(0, count);
}

void require_known_encoding(const std::string& encoding) { Input::of("", "").decode(encoding); }

void require_text(Input& input, const std::string& encoding) {
  constexpr std::size_t bytes_checked = 4096;
  constexpr std::size_t tar_mark_at = 257;
  const auto refuse = [&](std::string_view why) { throw UserError(fmt::format("{} {}", input.name(), why)); };
  const std::string_view bytes = input.peek(bytes_checked);
  for (const auto& [mark, advice] : binary_marks) {
    if (bytes.starts_with(mark)) refuse(advice);
  }
  if (contains(bytes.substr(0, 64), "brain.Event"))
    refuse("is a TensorBoard event file; download the scalar as CSV from TensorBoard");
  if (bytes.size() > tar_mark_at && bytes.substr(tar_mark_at).starts_with("ustar"))
    refuse("is a tar archive; unpack it, and name a file in it");

  input.decode(encoding);
  const std::string_view text = input.peek(bytes_checked);
  if (has_many_control_characters(text) || has_nul_between_characters(text)) {
    refuse(fmt::format("is not text in {}; if it is a log, name its encoding, as in --encoding UTF-16LE",
                       printable(encoding)));
  }
}

std::optional<Line> LineReader::next() {
  const std::size_t end = find_ending();
  if (end > longest_piece) return piece_of_long_line();
  // A CR at the end of the held bytes may be half of a CRLF.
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
  if (line.text.starts_with(utf8_mark)) line.text.remove_prefix(utf8_mark.size());
  return line;
}

/// The offset of the line's ending in the held bytes, or their size if there is no ending.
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
