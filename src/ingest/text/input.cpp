#include "ingest/text/input.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "core/descriptor.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "ingest/text/encoding.hpp"
#include "ingest/text/gunzip.hpp"

namespace oomcast::ingest {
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

}  // namespace oomcast::ingest
