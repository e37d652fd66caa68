#include "ingest/text/encoding.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstring>

#include "core/error.hpp"

namespace oomcast::ingest {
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

}  // namespace oomcast::ingest
