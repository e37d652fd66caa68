#include "ingest/line_reader.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>

#include "core/error.hpp"
#include "core/text.hpp"

namespace oomcast::ingest {
namespace {

constexpr std::size_t chunk_size = 1U << 16U;
constexpr std::size_t longest_mark = 4;

}  // namespace

LineReader::LineReader(const std::filesystem::path& path)
    : name_(path == "-" ? "standard input" : printable(path.string())),
      file_(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status{};
  if (!file_ || ::fstat(file_.get(), &status) != 0) {
    throw UserError(fmt::format("cannot open {}: {}; check the path", name_, describe_errno(errno)));
  }
  if (S_ISDIR(status.st_mode)) throw UserError(fmt::format("{} is a folder; name a log file in it", name_));
  size_ = S_ISREG(status.st_mode) ? status.st_size : 0;
}

std::optional<std::string_view> LineReader::next() {
  std::size_t end = text_.find('\n', position_);
  while (end == std::string::npos) {
    if (text_.size() - position_ > longest_line) {
      throw UserError(
          fmt::format("{} line {} is longer than 1 MiB; give a log with one sample a line", name_, line_number_ + 1));
    }
    if (!fill()) {
      if (position_ >= text_.size()) return std::nullopt;
      unterminated_ = true;
      text_ += '\n';
    }
    end = text_.find('\n', position_);
  }
  std::string_view line = std::string_view(text_).substr(position_, end - position_);
  position_ = end + 1;
  ++line_number_;
  // Files that were joined have a byte-order mark at the start of each.
  if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
  return line;
}

std::optional<double> LineReader::progress() const {
  if (size_ == 0) return std::nullopt;
  return static_cast<double>(bytes_read_) / static_cast<double>(size_);
}

bool LineReader::fill() {
  text_.erase(0, position_);
  position_ = 0;
  const std::size_t kept = raw_.size();
  raw_.resize(kept + chunk_size);
  const ssize_t count = TEMP_FAILURE_RETRY(::read(file_.get(), &raw_[kept], chunk_size));
  if (count < 0) throw UserError(fmt::format("cannot read {}: {}; check the file", name_, describe_errno(errno)));
  raw_.resize(kept + static_cast<std::size_t>(count));
  bytes_read_ += count;
  if (encoding_ == Encoding::undecided) {
    if (count > 0 && raw_.size() < longest_mark) return true;
    choose_encoding();
  }
  decode();
  return count > 0;
}

void LineReader::choose_encoding() {
  if (raw_.starts_with("\x1f\x8b")) {
    throw UserError(fmt::format("{0} is compressed; unpack it, as in: zcat {0} | oomcast analyze -", name_));
  }
  const bool wide = raw_.size() >= longest_mark;
  if (raw_.starts_with("\xff\xfe") || (wide && raw_[0] != 0 && raw_[1] == 0 && raw_[3] == 0)) {
    encoding_ = Encoding::utf16_little;
  } else if (raw_.starts_with("\xfe\xff") || (wide && raw_[0] == 0 && raw_[1] != 0 && raw_[2] == 0)) {
    encoding_ = Encoding::utf16_big;
  } else {
    encoding_ = Encoding::utf8;
  }
}

void LineReader::decode() {
  const auto put = [this](char c) {
    if (c != '\n' || !after_carriage_return_) text_ += c == '\r' ? '\n' : c;
    after_carriage_return_ = c == '\r';
  };
  if (encoding_ == Encoding::utf8) {
    if (after_carriage_return_ || raw_.find('\r') != std::string::npos) {
      for (const char c : raw_) put(c);
    } else {
      text_ += raw_;
    }
    raw_.clear();
    return;
  }
  // All that is read from a log is ASCII, so other characters need only keep their place.
  const std::size_t low = encoding_ == Encoding::utf16_little ? 0 : 1;
  std::size_t i = 0;
  for (; i + 1 < raw_.size(); i += 2) {
    const unsigned unit =
        static_cast<unsigned char>(raw_[i + low]) + 256U * static_cast<unsigned char>(raw_[i + 1 - low]);
    if (unit == 0xa0) {
      put(' ');
    } else if (unit != 0xfeff) {
      put(unit < 0x80 ? static_cast<char>(unit) : '?');
    }
  }
  raw_.erase(0, i);
}

}  // namespace oomcast::ingest
